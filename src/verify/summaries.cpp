#include "verify/summaries.hpp"

#include <algorithm>

#include "base/text/colour.hpp"
#include "base/text/strings.hpp"

namespace cordon::verification {
namespace {

using Role = Saying::Role;
constexpr std::size_t longest_saying = 500;
constexpr std::size_t most_summaries = 10'000;
constexpr std::size_t most_sources = 200;
constexpr std::uint64_t lines_of_a_summary = 8;

/// As a terminal would show it, with each run of blanks as one.
std::string comparable(std::string_view raw) {
  raw = raw.substr(0, raw.find_last_not_of(" \r") + 1);
  std::string line = without_colour(raw.substr(raw.rfind('\r') + 1));
  const auto both_blank = [](char a, char b) { return a == ' ' && b == ' '; };
  line.erase(std::unique(line.begin(), line.end(), both_blank), line.end());
  if (line.ends_with(' ')) line.pop_back();
  return line;
}

/// As "packages/a test: " or "a:test: ". Empty if there is none.
std::string_view source_of(std::string_view line) {
  const auto end = line.find(": ");
  const auto source = line.substr(0, end == std::string_view::npos ? 0 : end + 2);
  const bool is_one = std::count(source.begin(), source.end(), ' ') <= 2 &&
                      !source.starts_with(' ') && contains_any(source, {" test", ":test"});
  return is_one ? source : std::string_view();
}

}  // namespace

std::optional<std::string> Said::no_test_ran(const Ending& ending) const {
  const auto* exited = std::get_if<Exited>(&ending);
  if (exited == nullptr || ran_tests || !failure.empty() || !no_tests.contains(exited->code))
    return std::nullopt;
  return no_tests.at(exited->code);
}

void RunnerOutput::add(Stream stream, std::string_view bytes) {
  std::string& line = unfinished_.at(static_cast<std::size_t>(stream));
  for (;;) {
    const auto end = bytes.find('\n');
    if (line.size() <= longest_saying) line += bytes.substr(0, std::min(end, longest_saying + 1));
    if (end == std::string_view::npos) return;
    if (!line.empty() && line.size() <= longest_saying) take_line(stream, line);
    line.clear();
    bytes.remove_prefix(end + 1);
  }
}

void RunnerOutput::take_line(Stream stream, std::string_view raw) {
  const std::string whole = comparable(raw);
  const auto source = by_source_.size() < most_sources ? source_of(whole) : std::string_view();
  const auto line = std::string_view(whole).substr(source.size());
  Runs& runs = by_source_[std::string(source)];
  ++runs.lines;
  if (runs.summaries.size() + runs.starts.size() > most_summaries ||
      (runs.starts.empty() && separates_runs(line)))
    conclude(runs);
  said_.ran_tests = said_.ran_tests || hints_at_a_test(line);
  for (const Runner& runner : known_runners()) take(runs, runner, stream, line);
}

void RunnerOutput::take(Runs& runs, const Runner& runner, Stream stream, std::string_view line) {
  const auto is_own = [&](const Summary& one) { return one.runner == &runner; };
  const auto open_summary = [&]() -> Summary* {
    Summary* last = runs.summaries.empty() ? nullptr : &runs.summaries.back();
    const bool is_open = last != nullptr && is_own(*last) && last->stream == stream &&
                         last->open_until >= runs.lines;
    return is_open ? last : nullptr;
  };
  bool has_summed_up = false;
  for (const Saying& saying : runner.sayings) {
    const bool adds =
        saying.role == Role::follows || saying.role == Role::corrects || saying.role == Role::ends;
    if (adds ? open_summary() == nullptr : has_summed_up) continue;
    const auto counts = saying.match(line);
    if (!counts) continue;
    if (saying.role == Role::starts) return runs.starts.push_back({&runner, runs.summaries.size()});
    if (saying.role == Role::sums_up) {
      sum_up(runs, {&runner, stream, *counts, std::string(line), saying.no_tests_code,
                    runs.lines + lines_of_a_summary});
      has_summed_up = true;
      continue;
    }
    if (saying.role == Role::recalls) {
      const auto failed = std::find_if(runs.summaries.begin(), runs.summaries.end(),
                                       [&](auto& one) { return is_own(one) && one.counts.failed; });
      if (failed != runs.summaries.end()) std::rotate(failed, failed + 1, runs.summaries.end());
      return;
    }
    Summary& summary = adds ? *open_summary() : runs.pending[&runner];
    if (saying.role == Role::corrects) summary.counts.passed.reset();
    if (saying.role == Role::ends) summary.open_until = runs.lines;
    if (counts->failed > 0 && (adds || summary.counts.failed == 0)) summary.line = line;
    summary.counts.add(*counts);
    if (!adds) return;
  }
}

void RunnerOutput::sum_up(Runs& runs, Summary summary) const {
  if (const auto before = runs.pending.extract(summary.runner)) {
    if (summary.counts.failed == 0 && before.mapped().counts.failed > 0)
      summary.line = before.mapped().line;
    summary.counts.add(before.mapped().counts);
  }
  const auto is_own = [&](const auto& one) { return one.runner == summary.runner; };
  const auto start = std::find_if(runs.starts.rbegin(), runs.starts.rend(), is_own);
  if (summary.runner->escapes_output) {
    summary.has_start = true;
  } else if (start != runs.starts.rend()) {
    runs.summaries.resize(std::min(start->first_summary, runs.summaries.size()));
    runs.starts.erase(std::prev(start.base()), runs.starts.end());
    summary.has_start = true;
  } else if (!may_go_on_) {
    // What took this run's start for its own was a quotation.
    const auto taker = std::find_if(runs.summaries.rbegin(), runs.summaries.rend(), is_own);
    summary.has_start = taker != runs.summaries.rend() && taker->has_start;
    if (summary.has_start) runs.summaries.erase(std::prev(taker.base()), runs.summaries.end());
  }
  runs.summaries.push_back(std::move(summary));
}

void RunnerOutput::conclude(Runs& runs) {
  std::vector<Summary>& all = runs.summaries;
  // TAP may give its plan first, and a run may be cut off before its summary.
  for (auto& [runner, rest] : runs.pending) {
    const auto is_own = [own = runner](const auto& one) { return one.runner == own; };
    const auto last = std::find_if(all.rbegin(), all.rend(), is_own);
    const bool is_open = any_of(runs.starts, is_own);
    if (is_open && rest.counts.failed > 0) {
      rest.runner = runner;
      all.push_back(rest);
    } else if (last != all.rend() && !last->counts.passed && last->counts.failed == 0) {
      if (rest.counts.failed > 0) last->line = rest.line;
      last->counts.add(rest.counts);
    }
  }
  const auto says_more = [this](const Summary& one) {
    return one.runner->has_a_terse_form || (!may_go_on_ && !one.runner->is_terse);
  };
  if (any_of(all, says_more))
    std::erase_if(all, [](const Summary& one) { return one.runner->is_terse; });
  for (const Summary& summary : all) {
    if (summary.counts.ran_any()) continue;
    for (const int code : {0, summary.no_tests_code})
      said_.no_tests.emplace(code, trim(summary.line));
  }
  std::erase_if(all, [](const Summary& one) { return !one.counts.ran_any(); });
  // The two streams do not keep their order, so what its tests printed may have come later.
  const auto is_on_stderr = [](const Summary& one) {
    return one.runner->writes_to_stderr && one.stream == Stream::err;
  };
  if (!may_go_on_ && any_of(all, is_on_stderr))
    std::erase_if(all, [](const Summary& one) { return one.stream == Stream::out; });
  for (const Summary& summary : all) {
    if (!summary.counts.did_not_build) said_.has_summary = said_.ran_tests = true;
    const bool is_a_run = may_go_on_ || (summary.has_start && all.back().has_start);
    const bool counts = &summary == &all.back() || (is_a_run && !reruns_);
    if (counts && summary.counts.failed > 0 && said_.failure.empty())
      said_.failure = trim(summary.line);
  }
  runs = {};
}

Said RunnerOutput::finish() && {
  for (const Stream stream : {Stream::out, Stream::err}) add(stream, "\n");
  for (auto& entry : by_source_) conclude(entry.second);
  return std::move(said_);
}

}  // namespace cordon::verification
