#include "mcp/texts.hpp"

#include "check/report.hpp"
#include "policy/denial.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"

namespace cordon::mcp {
namespace {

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

}  // namespace

// Cordon's own words come first, so that no output can pass for them.
std::string text_for(const Result& result) {
  if (const auto* refused = std::get_if<NotStarted>(&result.ending)) {
    return cat("Nothing was executed: ", refused->reason.message, "; ", refused->reason.remedy,
               ".\n", notes(result.warnings));
  }
  std::string text =
      cat("The command ", describe(result.ending), " (", format_duration(result.duration), ").\n");
  if (std::holds_alternative<Lost>(result.ending)) text += "It may have run in part or in whole.\n";
  if (const auto dropped = result.out.dropped + result.err.dropped; dropped > 0) {
    text += cat("Its output was truncated: ", dropped, " bytes were dropped from the middle.\n");
  }
  if (result.sandbox.denied)
    text += cat("It seems that ", policy::explain(*result.sandbox.denied), ".\n");
  if (result.sandbox.cleanup == Cleanup::unconfirmed)
    text += "Cleanup is unconfirmed: its processes may still be running.\n";
  return cat(text, notes(result.warnings), section("stdout", result.out),
             section("stderr", result.err));
}

std::string text_for(const Verdict& verdict) {
  const bool nothing_ran = verdict.status == Verdict::Status::not_run && verdict.commands.empty();
  return cat("Verdict: ", to_string(verdict.status),
             verdict.basis ? cat(" (", to_string(*verdict.basis), ")") : "", ".",
             nothing_ran ? " Nothing was executed.\n" : "\n", notes(verdict.warnings),
             verdict.detail, "\n");
}

std::string text_for(const CheckReport& report) {
  constexpr std::size_t most_shown = 200;
  std::string text =
      cat("Status: ", to_string(report.status), ".\n", notes(report.warnings), report.detail, "\n");
  for (std::size_t i = 0; i < report.diagnostics.size(); ++i) {
    if (i == most_shown)
      return cat(text, "The list was truncated: ", report.diagnostics.size() - i,
                 " more are in the structured result.\n");
    text += checking::one_line(report.diagnostics[i]) + '\n';
  }
  return text;
}

void withhold_remedy(Reason& reason) {
  const bool is_about_the_call =
      reason.code == Code::invalid_request || reason.code == Code::policy_denied;
  if (!is_about_the_call || contains(reason.remedy, "--"))
    reason.remedy = "only the operator can fix this";
}

}  // namespace cordon::mcp
