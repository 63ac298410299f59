// What differs between the runners whose tests have names. Pure.
#pragma once

#include "preflight/steps.hpp"
#include "verify/names/cases.hpp"

namespace cordon::verification {

/// For the first field of a hook's record.
std::optional<Source> source_named(std::string_view name);

/// What it may exit with, besides 0, if it finds no test.
int code_for_no_tests(Source source);

/// Its tests are programs, and one may be another runner that is meant to fail.
bool starts_other_runners(Source source);

bool is_called_by(const preflight::Step& step, Source source);

/// What to put after the step, so that it runs little more than this test. None if they would not
/// reach its runner.
std::vector<std::string> arguments_for(const Case& test, const preflight::Step& step);

/// Throws project::NotRun if the arguments would not reach the command's last program.
project::Command with_arguments(project::Command command,
                                const std::vector<std::string>& arguments);

}  // namespace cordon::verification
