#include "cli/verify_display.hpp"

#include <unistd.h>

#include <array>

#include "base/host/files.hpp"
#include "base/host/log.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "cli/output.hpp"
#include "cli/style.hpp"
#include "environment/fetch/snapshots.hpp"
#include "verify/verdict.hpp"
#include "verify/words.hpp"

namespace cordon::cli {
namespace {

constexpr const char* cannot_show = "cannot show the progress";

void copy_from_start(int file, int to) {
  ::lseek(file, 0, SEEK_SET);
  std::array<char, 65536> buffer;
  while (const std::size_t count = os::read_some(file, buffer).value_or(0))
    os::write_all(to, {buffer.data(), count}, cannot_show);
}

std::string coloured_status(const Verdict& verdict) {
  const Colour colour = std::array{Colour::green, Colour::red, Colour::yellow}.at(
      static_cast<std::size_t>(verdict.status));
  return cat(coloured(colour, to_string(verdict.status)),
             verdict.basis ? cat(" (", to_string(*verdict.basis), ")") : "");
}

std::string failed_tests(const Verdict& verdict, const std::string& again) {
  constexpr std::size_t most = 20;
  if (!verdict.tests || verdict.tests->failed == 0) return "";
  const auto failures = verification::worth_showing(*verdict.tests);
  const std::string cell =
      is_one_of(verdict.cell, {"", "default"}) ? "" : ' ' + shell_word(verdict.cell);
  std::string text = "\n";
  for (const TestFailure* one : std::span(failures).first(std::min(most, failures.size())))
    text += cat(coloured(Colour::red, "failed"), ' ',
                test_text(*one, "", verification::gist_of(one->test.message), again + cell), '\n');
  return failures.size() > most ? cat(text, "and ", verdict.tests->failed - most, " more\n\n")
                                : text;
}

std::string verdict_text(const Verdict& verdict, const std::string& again) {
  std::string text = failed_tests(verdict, again);
  // A snapshot's name tells a person nothing.
  if (!verdict.image.empty() && verdict.status != Verdict::Status::pass &&
      !verdict.image.starts_with(environment::snapshot_prefix))
    text += paragraph(cat("image: ", verdict.image, " (", verdict.image_reason, ")"));
  if (const auto& changes = verdict.changes) {
    for (const auto& [label, paths] : {std::pair("modified tests: ", &changes->modified_tests),
                                       {"deleted tests: ", &changes->deleted_tests},
                                       {"changed how tests run: ", &changes->runner_files}})
      text += paths->empty() ? "" : printable(label + join(*paths, ", ")) + '\n';
  }
  if (const auto& cache = verdict.cache)
    text += paragraph(cat("cache: ",
                          cache->restored ? cat("restored", cache->commit.empty() ? "" : " from ",
                                                cache->commit.substr(0, 12))
                                          : "not restored, since " + cache->detail,
                          cache->saved ? "; saved" : ""));
  if (!verdict.artifacts.empty()) text += cat("artifacts: ", verdict.artifacts.size(), " copied\n");
  const std::string versions =
      verdict.tools.empty() ? "" : cat(" (", verification::versions_of(verdict.tools), ")");
  const bool counts = verdict.tests && verdict.tests->failed > 0;
  const std::string detail =
      verdict.status == Verdict::Status::pass ? paragraph(verdict.detail + versions)
      : counts ? cat(printable(verification::tally(*verdict.tests) + versions), "\n",
                     paragraph("cause: " + verification::short_detail(verdict)))
               : paragraph(verdict.detail);
  return cat(text, coloured_status(verdict), ": ", detail,
             verdict.control ? paragraph("control: " + verdict.control->detail) : "");
}

}  // namespace

VerifyDisplay::Cell::Cell(std::string its_name, bool shows_output)
    : name(std::move(its_name)),
      progress([this](const std::string& text) { keep(text); }, shows_output) {}

void VerifyDisplay::Cell::keep(const std::string& text) {
  try {
    if (!spool) spool = host::unnamed_file();
    os::write_all(spool.get(), text, cannot_show);
  } catch (const std::exception&) {
    lost_text = true;
  }
}

VerifyDisplay::VerifyDisplay(VerifyAllOptions& options, int fd, bool shows_output,
                             std::string again)
    : again_(std::move(again)),
      single_(
          [this](const std::string& text) {
            live_.above([&](int to) { os::write_all(to, text, cannot_show); });
          },
          shows_output),
      live_(fd, [this] { return current_lines(); }) {
  single_.attach(options.each);
  options.on_cells = [this, shows_output](const std::vector<std::string>& names) {
    for (const std::string& name : names) cells_.emplace_back(name, shows_output);
    count_ = names.size();
  };
  options.on_start = [this](std::size_t index, VerifyOptions& own) { start(cells_[index], own); };
  options.on_verdict = [this](std::size_t index, const Verdict& verdict) {
    finish(cells_[index], verdict);
  };
}

void VerifyDisplay::start(Cell& cell, VerifyOptions& own) {
  cell.progress.attach(own);
  cell.is_running = true;
  log::divert_progress([&cell](std::string_view text) { cell.progress.note(text); });
}

void VerifyDisplay::finish(Cell& cell, const Verdict& verdict) {
  log::divert_progress({});
  cell.is_running = false;
  ++done_;
  // One that Ctrl-C kept from starting has only its line in the summary.
  if (verdict.basis == Basis::cancelled && !cell.spool) return;
  live_.above([&](int to) {
    os::write_all(to, cat(coloured(Colour::cyan, "== " + printable(cell.name)), '\n'), cannot_show);
    if (cell.spool) copy_from_start(cell.spool.get(), to);
    if (cell.lost_text) log::warn("some of this cell's output could not be kept on the disk");
    for (const std::string& warning : verdict.warnings) {
      if (warned_.insert(warning).second) log::warn(warning);
    }
    os::write_all(to, verdict_text(verdict, again_) + '\n', cannot_show);
  });
  cell.spool.reset();
}

std::vector<std::string> VerifyDisplay::current_lines() const {
  const std::size_t count = count_;
  if (count == 0) {
    const std::string line = single_.live_line();
    return line.empty() ? std::vector<std::string>() : std::vector{"cordon: " + line};
  }
  std::vector lines{cat("cordon: ", done_.load(), " of ", counted(count, "cell"), " done")};
  for (const Cell& cell : cells_) {
    if (cell.is_running) lines.push_back(cat("  ", cell.name, "  ", cell.progress.live_line()));
  }
  return lines;
}

std::string command_to_run_again(const Arguments& arguments) {
  return cat(arguments.text("patch") == "-" ? "... | " : "", "cordon verify") +
         arguments.repeated_without({"all", "artifacts", "build", "build-host", "build-network",
                                     "ca-file", "cache", "control", "job", "jobs", "json", "junit",
                                     "keep", "matrix", "mirror", "profile", "refresh", "summary"});
}

std::string test_text(const TestFailure& test, std::string_view remark, std::string_view message,
                      const std::string& again) {
  return cat(printable(verification::full_name(test.test)),
             remark.empty() ? "" : cat(" (", remark, ")"), '\n',
             test.file.empty() || (message.empty() && again.empty())
                 ? ""
                 : cat("  at ", printable(verification::place_of(test)), '\n'),
             quoted_lines(message),
             again.empty() ? ""
                           : cat("  again: ",
                                 printable(cat(again, test.arguments.empty() ? "" : " -- ",
                                               shell_words(test.arguments))),
                                 '\n'));
}

void print_rest(const Verdicts& verdicts, bool cells_were_shown, const std::string& again, int fd) {
  if (!cells_were_shown) {
    for (const std::string& warning : verdicts.runs.at(0).warnings) log::warn(warning);
    return print(verdict_text(verdicts.runs[0], again), fd);
  }
  std::string text;
  for (const Verdict& verdict : verdicts.runs)
    text += cat("  ", printable(verdict.cell), ": ", coloured_status(verdict), '\n');
  print(cat(text, coloured_status({.status = verdicts.status}), ": ", verification::tally(verdicts),
            '\n'),
        fd);
}

}  // namespace cordon::cli
