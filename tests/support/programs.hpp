// Running real programs from tests.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/document/value.hpp"
#include "base/host/process.hpp"

namespace cordon::test {

namespace fs = std::filesystem;
using host::Argv;

Argv operator+(Argv first, const Argv& second);

/// Only a bound on a hang: no test's outcome depends on how fast anything is.
inline constexpr std::chrono::seconds hang_limit{120};

struct Setting {
  std::map<std::string, std::string> env;  ///< Added to this process's.
  fs::path cwd = "/";
  std::string input;
  std::chrono::seconds hangs_after = hang_limit;  ///< Longer for a program that does many runs.
};

/// A key that is missing throws, so that no assertion survives the renaming of a field.
document::Value parse_json(std::string_view text);

struct Ran {
  int status = -1;
  std::string out;
  std::string err;

  document::Value json() const;
};
std::ostream& operator<<(std::ostream& stream, const Ran& ran);

/// A program whose stdout the test reads at its own pace.
class Running {
 public:
  explicit Running(Argv argv, const Setting& setting = {});
  /// With a stdin that stays open for write().
  Running(Argv argv, const Setting& setting, os::Pipe input);

  pid_t pid() const { return process_->pid(); }
  void signal(int signal) const;
  void write(std::string_view bytes) const;
  void close_stdin() { in_.reset(); }
  void close_stdout() { out_.reset(); }
  /// Without its newline. Throws at the end of the output.
  std::string read_line();
  /// At least one byte, or none at the end.
  std::string read_some();
  /// Waits for the end without reading any output.
  int wait();
  /// Reads the rest, then waits.
  Ran finish();

 private:
  void start(Argv argv, const Setting& setting, int input);

  os::Fd in_;
  os::Fd out_;
  os::Fd err_;
  std::string unread_;
  std::chrono::seconds hangs_after_{};
  std::optional<host::Process> process_;
};

Ran run_program(Argv argv, const Setting& setting = {});
/// Runs a set-up step in the host's shell. Throws if it fails; returns its trimmed output.
std::string sh(const std::string& script, const fs::path& cwd = "/");

/// The executable under test, which is next to the test's own.
std::string cordon_path();

/// Polls, for a cause that has no event to wait on.
bool eventually(const std::function<bool()>& holds);

std::vector<pid_t> children_of(pid_t parent);
/// The process with `word` among its arguments that has `file` open. Throws if there is none.
pid_t holder_of(std::string_view word, const fs::path& file);
/// A number from /proc/PID/status, such as "VmHWM:" in KiB.
std::uint64_t status_number(pid_t pid, std::string_view key);

}  // namespace cordon::test
