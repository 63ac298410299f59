#include "verify/names/collector.hpp"

#include <unordered_map>
#include <unordered_set>

#include "sandbox/fetch.hpp"
#include "verify/names/runners.hpp"
#include "verify/verdict.hpp"
#include "verify/words.hpp"

namespace cordon::verification {
namespace {

/// Tells the tests that a second source only repeats, in its own spelling.
class Known {
 public:
  void add(const Cases& cases) {
    cases.for_each([this](const Case& test) {
      for (const auto name : {test.name, last_part(test.name)}) keys_.insert(key(name, test));
    });
  }

  bool has(const Case& test) const {
    return keys_.contains(key(test.name, test)) || keys_.contains(key(last_part(test.name), test));
  }

 private:
  static std::size_t key(std::string_view name, const Case& test) {
    std::string letters = test.has_failed() ? "!" : "";
    std::copy_if(name.begin(), name.end(), std::back_inserter(letters),
                 [](unsigned char c) { return c > 127 || std::isalnum(c) != 0; });
    return std::hash<std::string>()(letters);
  }

  std::unordered_set<std::size_t> keys_;
};

bool is_printed(Source source) {
  return source >= Source::go;
}

/// Takes out what only repeats another list.
void drop_repeats(std::vector<Cases>& all) {
  const auto seen = [&](Source source) {
    return any_of(all, [&](const Cases& one) { return one.has(source); });
  };
  // CTest starts such a program once for each of its tests, and their files may clash.
  if (seen(Source::ctest))
    std::erase_if(all, [](auto& one) { return one.has(Source::googletest) && one.size() == 1; });
  if (seen(Source::node) || seen(Source::vitest) || seen(Source::meson) || seen(Source::automake))
    std::erase_if(all, [](const Cases& one) { return one.has(Source::tap); });
  if (!seen(Source::tap) || all.size() == 1) return;
  Known known;
  for (const Cases& one : all) {
    if (!one.has(Source::tap)) known.add(one);
  }
  for (Cases& one : all) {
    if (!one.has(Source::tap)) continue;
    std::exchange(one, {}).for_each([&](const Case& test) {
      if (!known.has(test)) one.add(test);
    });
  }
}

/// For a command that runs its failed tests once more.
Cases last_tries(const Cases& tries) {
  std::unordered_map<std::string, std::size_t> last;
  for (std::size_t i = 0; i < tries.size(); ++i) last[cat(tries[i].suite, '\0', tries[i].name)] = i;
  Cases kept{.started = tries.started, .is_cut_short = tries.is_cut_short};
  for (std::size_t i = 0; i < tries.size(); ++i) {
    if (last.at(cat(tries[i].suite, '\0', tries[i].name)) == i) kept.add(tries[i]);
  }
  return kept;
}

/// Automake keeps what each test prints in a file of its own.
Cases with_logs(const Cases& tests, sandbox::Session& session, const std::stop_token& stop) {
  const auto log_of = [](const Case& test) {
    return cat(std::filesystem::path(test.name).replace_extension(".log").filename());
  };
  protocol::Fetch wanted{.max_bytes = largest_report.count, .max_files = 1000};
  tests.for_each([&](const Case& test) {
    if (test.has_failed() && wanted.patterns.size() < 20)
      wanted.patterns.push_back("**/" + Glob::literal(log_of(test)));
  });
  std::map<std::string, std::string> logs;
  std::string* log = nullptr;
  if (!wanted.patterns.empty())
    succeeds([&] {
      sandbox::fetch_tree(
          session, wanted,
          {[&](const protocol::TreeEntry& entry) { log = &logs[cat(base_name(entry.path))]; },
           [&](std::string_view bytes) {
             if (log != nullptr) *log = last_characters(cat(*log, bytes), 1500);
           }},
          stop);
    });
  Cases told{.started = tests.started};
  tests.for_each([&](Case test) {
    if (test.has_failed()) test.message = logs[log_of(test)];
    told.add(test);
  });
  return told;
}

}  // namespace

TestCase to_test_case(const Case& test) {
  return {cat(test.suite), cat(test.name), test.outcome, cat(test.message), test.duration};
}

TestFailure to_failure(const Case& test) {
  const auto colon = test.trace.rfind(':');
  if (colon == std::string_view::npos) return {to_test_case(test)};
  return {to_test_case(test), cat(test.trace.substr(0, colon)),
          to_number<std::size_t>(test.trace.substr(colon + 1)).value_or(0)};
}

void Collector::begin(Request& request, const preflight::Step& step) {
  ++commands_;
  printed_ = {};
  hooks_.add_to(request, step);
}

std::vector<Cases> Collector::gather(const preflight::Step& step, const Result& result) {
  std::vector<Cases> all = std::move(printed_).finish();
  try {
    for (Cases& one : hooks_.read(versions)) {
      if (one.started != 0) all.push_back(std::move(one));
    }
  } catch (const std::exception& error) {
    sandbox_.warnings.push_back(cat("not all tests' names were read: ", error.what()));
  }
  for (const UsualReport& usual : usual_reports) {
    const ecosystems::Ecosystem& ecosystem = *ecosystems::named(usual.ecosystem);
    const auto is_its = [&](const auto& component) {
      return component.ecosystem == ecosystem.name;
    };
    if (!is_called_by(step, usual.source) && none_of(sandbox_.plan.components, is_its)) continue;
    const bool is_trusted = result.succeeded() && !step.loses_a_status;
    Reports found = reports_.read({usual.pattern}, usual.source,
                                  is_trusted ? SameName::is_a_retry : SameName::is_another_test);
    if (found.cases.size() > 0) all.push_back(std::move(found.cases));
  }
  drop_repeats(all);
  for (Cases& one : all) {
    if (step.reruns) one = last_tries(one);
    if (one.has(Source::automake)) one = with_logs(one, sandbox_.session, stop_);
  }
  return all;
}

void Collector::keep(Case test, const preflight::Step* last_step) {
  std::string place;
  if (test.has_failed() && cases.problems.size() < Cases::most_problems) {
    if (!places_) places_.emplace(sandbox_.plan.files());
    place = places_->find(cat(test.trace, '\n', test.message), test.suite);
    if (place.empty()) place = places_->of_title(test.name, cat(test.suite));
  }
  test.trace = place;
  cases.add(test);
  if (!test.has_failed() || failures_.size() >= most_failures) return;
  failures_.push_back(to_failure(test));
  if (last_step != nullptr) failures_.back().arguments = arguments_for(test, *last_step);
}

Named Collector::end(const preflight::Step& step, const Result& result, const Said& said) {
  std::vector<Cases> all = gather(step, result);
  Cases seen;
  for (const Cases& one : all) seen.started |= one.started;
  Named named;
  bool has_outer_runner = false;
  for (auto source = Source::pytest; source <= Source::deno;
       source = static_cast<Source>(static_cast<int>(source) + 1)) {
    if (!seen.has(source)) continue;
    named.codes_for_no_tests.insert({0, code_for_no_tests(source)});
    has_outer_runner = has_outer_runner || starts_other_runners(source);
  }
  // A test may print another run's output, or start a runner that is meant to fail.
  const auto is_believed = [&](Source source) {
    if (!result.succeeded() || !said.failure.empty()) return true;
    if (is_printed(source)) return false;
    return is_called_by(step, source) ||
           (step.loses_a_status && (!has_outer_runner || starts_other_runners(source)));
  };
  const bool is_last = commands_ == sandbox_.plan.profile().commands.size();
  for (Cases& one : all) {
    cases.is_cut_short = cases.is_cut_short || one.is_cut_short;
    // Growing step by step would hold two copies at a time. The steps' own names come later.
    if (one.size() > cases.size()) {
      cases.text.reserve(cases.text.size() + one.text.size() + 65536);
      cases.rows.reserve(cases.size() + one.size() + 1024);
    }
    std::exchange(one, {}).for_each([&](Case test) {
      // Node fails each file that it had not finished when it was stopped.
      if (test.is_whole_suite() && std::holds_alternative<TimedOut>(result.ending)) return;
      if (test.has_failed() && !is_believed(test.source)) {
        if (is_printed(test.source)) return;
        test.outcome = TestCase::Outcome::skipped;
      }
      if (test.has_failed() && named.failed++ == 0)
        named.first_failure = full_name(to_test_case(test));
      if (test.outcome != TestCase::Outcome::skipped) {
        ++named.ran;
        named.has_single_tests = named.has_single_tests || !test.is_whole_suite();
      }
      // Only its filter would not reach a program that CTest starts.
      const bool is_inner = has_outer_runner && !starts_other_runners(test.source);
      keep(test, is_last && !is_inner ? &step : nullptr);
    });
  }
  cases.started |= seen.started;
  return named;
}

std::string Collector::read_reports(SameName same_name) {
  const std::vector<std::string>& patterns = sandbox_.plan.profile().reports;
  if (patterns.empty()) return "";
  const Reports found = reports_.read(patterns, Source::report, same_name);
  for (const std::string& warning : found.warnings)
    sandbox_.warnings.push_back("reports: " + warning);
  Known known;
  if (found.cases.size() > 0) known.add(cases);
  found.cases.for_each([&](const Case& test) {
    if (!known.has(test)) keep(test, nullptr);
  });
  cases.started |= found.cases.started;
  return found.unread_failure;
}

std::optional<Tests> Collector::tests() const {
  if (cases.size() == 0 && !cases.has(Source::report)) return std::nullopt;
  using enum TestCase::Outcome;
  return Tests{.total = cases.size(),
               .failed = cases.count(failed),
               .skipped = cases.count(skipped),
               .passed = cases.count(passed),
               .failures = failures_};
}

}  // namespace cordon::verification
