#pragma once

#include "base/document/value.hpp"
#include "cordon/verify.hpp"

namespace cordon::verification {

document::Value to_value(const Verdict& verdict);

/// Each step that ran, in order, with "setup", "compile" or nothing.
std::vector<std::pair<std::string, const CommandResult*>> steps_of(const Verdict& verdict);

/// The first that failed, else the first that did not run, else the last. There must be one.
const Verdict& deciding(const Verdicts& verdicts);
/// As in "3 cells: 2 passed, 1 failed".
std::string tally(const Verdicts& verdicts);
/// As in "not_run (tool-missing)".
std::string status_text(const Verdict& verdict);

std::vector<const TestCase*> first_failures(const Tests& tests, std::size_t most);
std::string full_name(const TestCase& test);

/// For an option that was refused before verify() could be called.
Verdict refused_verdict(const Reason& reason);

}  // namespace cordon::verification
