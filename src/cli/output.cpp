#include "cli/output.hpp"

#include <system_error>

#include "base/document/documents.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "cli/signals.hpp"
#include "cordon/json.hpp"
#include "policy/denial.hpp"
#include "workspace/workspace.hpp"

namespace cordon::cli {

namespace {

/// An exit speaks for itself, and a reader that has left wants no more.
bool needs_words(const Ending& ending) {
  const auto* cancelled = std::get_if<Cancelled>(&ending);
  return !std::holds_alternative<Exited>(ending) &&
         (cancelled == nullptr || !cancelled->output_closed);
}

/// So that Cordon's message does not continue the command's last line.
void finish_line(const Result& result) {
  const auto is_open = [](const Captured& stream) {
    return stream.bytes() > 0 && !stream.text().ends_with('\n');
  };
  const auto out = host::status_of("/dev/stdout");
  const auto err = host::status_of("/dev/stderr");
  const bool are_one = out && err && out->st_dev == err->st_dev && out->st_ino == err->st_ino;
  if (is_open(result.err) || (are_one && is_open(result.out))) os::write_some(STDERR_FILENO, "\n");
}

}  // namespace

void print(std::string_view text, int fd) {
  try {
    os::write_all(fd, text,
                  fd == STDOUT_FILENO ? "cannot write to stdout" : "cannot write to stderr");
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::broken_pipe) throw OutputFailure(error.what());
  }
}

void print_line(std::string_view text) {
  print(cat(text, '\n'));
}

void print_json(std::initializer_list<document::Member> members) {
  document::Value value = document::object({{"schema", document::schema_version}});
  for (const document::Member& member : members) value.add(member.key, member.value);
  print_line(document::serialize(value));
}

fs::path operator_path(const Arguments& arguments, std::string_view flag, LastName last) {
  const std::string given = arguments.text(flag).value_or("");
  if (given.empty()) usage_error(cat("--", flag, ": the name is empty"));
  if (given == "-" && last == LastName::replaced) return "/dev/stdout";
  fs::path path = fs::absolute(given);
  // A workspace that cannot be found is refused later, before anything runs.
  const auto workspace =
      guarded([&] { return workspace::find_workspace(arguments.text("workspace").value_or("")); });
  const auto is_inside = [&](const fs::path& real) {
    return workspace && is_within(real.native(), workspace->native());
  };
  fs::path reached;
  const fs::path followed = last == LastName::replaced ? path.parent_path() : path;
  for (const fs::path& name : followed) {
    const auto next = host::real_path(reached / name);
    if (!next) break;
    if (name != ".." && is_inside(reached) && !is_inside(*next)) {
      usage_error(cat("--", flag, ": ", quote((reached / name).native()),
                      " is a link out of the workspace"));
    }
    reached = *next;
  }
  return path;
}

std::optional<host::OutputFile> claim_output(const Arguments& arguments, std::string_view flag) {
  if (!arguments.has(flag)) return std::nullopt;
  for (const char* input : {"input", "request", "config"}) {
    std::error_code absent;
    const fs::path read = arguments.text(input).value_or("");
    if (fs::is_regular_file(read, absent) &&
        fs::equivalent(read, arguments.text(flag).value_or(""), absent))
      usage_error(cat("--", flag, ": it would replace the file of --", input));
  }
  try {
    return host::OutputFile(operator_path(arguments, flag, LastName::replaced));
  } catch (const std::system_error& error) {
    usage_error(cat("--", flag, ": ", error.what()));
  }
}

void write_output(const std::optional<host::OutputFile>& file, std::string_view content) {
  try {
    if (file) file->write(content);
  } catch (const std::system_error& error) {
    throw OutputFailure(error.what());
  }
}

bool reports_on_stdout(const Arguments& arguments, std::initializer_list<const char*> flags) {
  return any_of(flags, [&](const char* flag) {
    return is_one_of(arguments.text(flag).value_or(""), {"-", "/dev/stdout"});
  });
}

void write_each(std::initializer_list<std::function<void()>> writes) {
  std::exception_ptr first;
  for (const auto& write : writes) {
    try {
      write();
    } catch (const OutputFailure&) {
      if (!first) first = std::current_exception();
    }
  }
  if (first) std::rethrow_exception(first);
}

std::string refused_result(const Reason& reason) {
  return to_json(Result{.ending = NotStarted{reason}}) + '\n';
}

void log_refusal(const Reason& reason) {
  log::error(cat(reason.message, " [", to_string(reason.code), "]"));
  log::error(cat("nothing was executed; ", reason.remedy));
}

int conclude(const Result& result, bool as_json) {
  if (as_json) {
    print_line(to_json(result));
  } else {
    if (!result.warnings.empty() || may_be_left(result.sandbox) || needs_words(result.ending))
      finish_line(result);
    for (const std::string& warning : result.warnings) log::warn(warning);
    if (const auto* refused = std::get_if<NotStarted>(&result.ending)) {
      log_refusal(refused->reason);
    } else if (needs_words(result.ending)) {
      log::error("the command " + describe(result.ending));
    }
    if (result.sandbox.denied && ::isatty(STDERR_FILENO) != 0) {
      log::info(cat("hint: ", policy::explain(*result.sandbox.denied)));
    }
    if (may_be_left(result.sandbox) && !std::holds_alternative<NotStarted>(result.ending)) {
      log::warn("its processes or its container were not seen to end");
    }
  }
  const int status = exit_status(result.ending);
  return std::holds_alternative<Cancelled>(result.ending) ? interrupted_status(status) : status;
}

}  // namespace cordon::cli
