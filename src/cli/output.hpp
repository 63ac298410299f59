// What the subcommands print.
#pragma once

#include <unistd.h>

#include <functional>
#include <optional>
#include <string_view>

#include "base/document/value.hpp"
#include "base/host/files.hpp"
#include "cli/arguments.hpp"
#include "cordon/result.hpp"

namespace cordon::cli {

/// A reader that has gone is no error; any other failure throws OutputFailure.
void print(std::string_view text, int fd = STDOUT_FILENO);
void print_line(std::string_view text);
/// One line: an object with the schema's version, and then these members.
void print_json(std::initializer_list<document::Member> members);

/// Raised after the work is done, so it must never be reported as "nothing was executed".
class OutputFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class LastName { replaced, followed };
/// The path that `flag` names. Refuses one that a link in the workspace leads out of it.
std::filesystem::path operator_path(const Arguments& arguments, std::string_view flag,
                                    LastName last);

/// Claims the file that `flag` names, if it was given.
std::optional<host::OutputFile> claim_output(const Arguments& arguments, std::string_view flag);
void write_output(const std::optional<host::OutputFile>& file, std::string_view content);

/// Whether one of these flags sends its report to stdout, which then has room for nothing else.
bool reports_on_stdout(const Arguments& arguments, std::initializer_list<const char*> flags);
/// Tries each write, so that one which fails does not cost the others. Throws the first failure.
void write_each(std::initializer_list<std::function<void()>> writes);

/// The JSON line of a result that says not_started.
std::string refused_result(const Reason& reason);
void log_refusal(const Reason& reason);

/// Prints the result as JSON or tells its ending on stderr, and returns the exit status.
int conclude(const Result& result, bool as_json);

}  // namespace cordon::cli
