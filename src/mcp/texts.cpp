#include "mcp/texts.hpp"

#include <utility>

#include "base/model/names.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "check/report.hpp"
#include "policy/denial.hpp"
#include "verify/kept_output.hpp"
#include "verify/review/report.hpp"
#include "verify/verdict.hpp"
#include "verify/words.hpp"

namespace cordon::mcp {
namespace {

constexpr std::size_t most_failures = 20;

}  // namespace

std::string notes(const std::vector<std::string>& warnings) {
  std::string text;
  for (const std::string& warning : warnings) text += cat("Note: ", warning, ".\n");
  return text;
}

std::string section(const char* name, const Captured& stream) {
  if (stream.bytes() == 0) return "";
  const std::string gap =
      stream.dropped == 0 ? "" : cat("\n[... ", stream.dropped, " bytes dropped ...]\n");
  const std::string body = stream.head + gap + stream.tail;
  return cat("--- ", name, " ---\n", body, body.ends_with('\n') ? "" : "\n");
}

Text text_for(const Result& result) {
  if (const auto* refused = std::get_if<NotStarted>(&result.ending)) {
    return {cat("Nothing was executed: ", refused->reason.message, "; ", refused->reason.remedy,
                ".\n", notes(result.warnings))};
  }
  std::string text =
      cat("The command ", describe(result.ending), " (", format_duration(result.duration), ").\n");
  if (std::holds_alternative<Lost>(result.ending)) text += "It may have run in part or in whole.\n";
  if (const auto dropped = result.out.dropped + result.err.dropped; dropped > 0) {
    text += cat("Its output was truncated: ", dropped, " bytes were dropped from the middle.\n");
  }
  if (result.sandbox.denied)
    text += cat("It seems that ", policy::explain(*result.sandbox.denied), ".\n");
  if (may_be_left(result.sandbox))
    text += "Cleanup is unconfirmed: its processes may still be running.\n";
  return {text + notes(result.warnings),
          section("stdout", result.out) + section("stderr", result.err)};
}

Text text_for(const Verdict& verdict) {
  Text text{cat("Verdict: ", verification::status_text(verdict), "."), verdict.detail + '\n'};
  if (verdict.status == Verdict::Status::not_run) {
    text.summary += verification::steps_of(verdict).empty() ? " Nothing was executed." : "";
    text.summary +=
        " This says nothing about the code. Only the operator can pass a flag to Cordon.";
  }
  text.summary += '\n' + notes(verdict.warnings);
  if (verdict.control) text.rest += cat("Control: ", verdict.control->detail, '\n');
  if (!verdict.tests) return text;
  for (const TestFailure& failure : verdict.tests->failures)
    text.rest += cat("Failed test: ", verification::full_name(failure.test),
                     failure.file.empty() ? "" : " at ", verification::place_of(failure), '\n');
  return text;
}

Text text_for(const Review& review) {
  Text text{cat("Review: ", verification::status_text(review), ".\n", notes(review.warnings)),
            review.detail + '\n'};
  for (const verification::Section& part : verification::sections_of(review)) {
    text.rest += cat(part.title, ":\n");
    for (const auto& [result, remark, message] : part.items)
      text.rest +=
          cat("- ", verification::full_name(result->test), result->file.empty() ? "" : " at ",
              verification::place_of(*result), remark.empty() ? "" : ": ", remark, '\n', message,
              message.empty() ? "" : "\n");
    if (part.more > 0) text.rest += cat("- and ", part.more, " more\n");
  }
  if (!review.runner_files.empty())
    text.rest += cat("Changed how tests run: ", join(review.runner_files, ", "), '\n');
  return text;
}

void shorten(Review& review) {
  std::map<ReviewedTest::Finding, std::size_t> kept;
  std::erase_if(review.tests,
                [&](const ReviewedTest& test) { return ++kept[test.finding] > most_failures; });
  review.warnings.resize(std::min<std::size_t>(review.warnings.size(), 30));
}

Text text_for(const CheckReport& report) {
  constexpr std::size_t most_shown = 200;
  Text text{cat("Status: ", to_string(report.status), ".\n", notes(report.warnings)),
            report.detail + '\n'};
  for (std::size_t i = 0; i < std::min(most_shown, report.diagnostics.size()); ++i)
    text.rest += checking::one_line(report.diagnostics[i]) + '\n';
  if (report.diagnostics.size() > most_shown)
    text.rest += cat("The list was truncated: ", report.diagnostics.size() - most_shown,
                     " more are in the structured result.\n");
  return text;
}

void shorten(Verdict& verdict, bool keeps_all_output) {
  constexpr std::size_t most_warnings = 30;
  if (const std::size_t count = verdict.warnings.size(); count > most_warnings) {
    verdict.warnings.resize(most_warnings);
    verdict.warnings.push_back(cat(count - most_warnings, " more warnings are left out"));
  }
  for (ServiceReport& service : verdict.services) service.log = last_characters(service.log, 1000);
  if (verdict.tests)
    verdict.tests->failures.resize(std::min(verdict.tests->failures.size(), most_failures));
  if (keeps_all_output) return;
  verification::KeptOutput earlier(16_KiB);
  bool is_last = true;
  for (auto* list : {&verdict.commands, &verdict.compile, &verdict.setup}) {
    for (auto done = list->rbegin(); done != list->rend(); ++done) {
      if (!std::exchange(is_last, false)) earlier.fit(done->result);
    }
  }
}

void shorten(CheckReport& report) {
  constexpr std::size_t longest_detail = 16U << 10U;
  const std::size_t count = report.diagnostics.size();
  checking::keep_most_severe(report.diagnostics, 1000, 128_KiB);
  if (report.diagnostics.size() < count)
    report.warnings.push_back(cat("this reply has the ", report.diagnostics.size(),
                                  " most severe of ", count, " diagnostics"));
  if (report.detail.size() > longest_detail)
    report.detail = valid_utf8(report.detail.substr(0, longest_detail)) + "\n[truncated]";
}

void withhold_remedy(Reason& reason) {
  const bool is_about_the_call =
      reason.code == Code::invalid_request || reason.code == Code::policy_denied;
  if (!is_about_the_call || contains(reason.remedy, "--"))
    reason.remedy = "only the operator can fix this";
}

}  // namespace cordon::mcp
