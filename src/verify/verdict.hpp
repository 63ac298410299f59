#pragma once

#include <span>
#include "base/document/value.hpp"
#include "cordon/verify.hpp"

namespace cordon::verification {

inline constexpr std::size_t most_failures = 100;

/// How a step of Cordon's own is announced.
inline constexpr const char* preparing_packages = "preparing the packages";

/// Its `cases` are empty, since a document in memory would take ten times their size.
document::Value to_value(const Verdict& verdict);
document::Value to_value(const Verdicts& verdicts);
document::Value to_value(const TestFailure& failure);
document::Value to_value(const std::vector<ToolReport>& tools);

/// Serializes the value of these verdicts piece by piece, and fills in their `cases`.
void write_json(const document::Value& value, std::span<const Verdict> verdicts,
                const std::function<void(std::string_view)>& sink);

/// Each step that ran, in order, with "setup", "compile" or nothing.
std::vector<std::pair<std::string, const CommandResult*>> steps_of(const Verdict& verdict);

/// The first that failed, else the first that did not run, else the last. There must be one.
const Verdict& deciding(const Verdicts& verdicts);
/// As in "3 cells: 2 passed, 1 failed".
std::string tally(const Verdicts& verdicts);
/// As in "not_run (tool-missing)".
std::string status_text(const Verdict& verdict);

/// For an option that was refused before verify() could be called.
Verdict refused_verdict(const Reason& reason);

}  // namespace cordon::verification
