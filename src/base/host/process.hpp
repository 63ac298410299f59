// Child processes. No shell is ever involved.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/os/fd.hpp"

namespace cordon::host {

using Argv = std::vector<std::string>;

struct Command {
  Argv argv;                                    ///< The first is the program's path.
  std::optional<std::vector<std::string>> env;  ///< Unset: this process's.
  std::filesystem::path cwd = "/";
  /// For one that would not notice a kill of Cordon. It is killed when the starting thread ends.
  bool ends_with_thread = false;
};

/// A child's stdin, stdout and stderr. -1 stands for /dev/null.
struct Stdio {
  int in = -1;
  int out = -1;
  int err = -1;
  int held =
      -1;  ///< If set, it stays open in the child, which thus holds it for as long as it lives.
};

/// A child in a session of its own, with default signal handling and no other descriptors. So a
/// terminal's Ctrl-C reaches Cordon alone, which then ends things in order.
class Process {
 public:
  static constexpr int unknown_status = -1;

  Process(const Command& command, Stdio stdio);
  ~Process();

  pid_t pid() const { return pid_; }
  /// Readable once the child has ended.
  int ended_fd() const { return handle_.get(); }

  /// The exit code, or 128 + the signal. Empty if it still runs at the deadline. unknown_status if
  /// the program that hosts the library reaps children itself.
  std::optional<int> wait_until(os::Clock::time_point deadline);

  /// Kills its whole process group and reaps it.
  void kill();
  /// Lets it outlive this object. For a program that is about to exit.
  void disown() { status_ = status_.value_or(unknown_status); }

 private:
  pid_t pid_ = -1;
  os::Fd handle_;
  std::optional<int> status_;
};

/// Searches the absolute folders of PATH. A relative one could name the untrusted repository.
std::optional<std::filesystem::path> find_program(const std::string& name);

}  // namespace cordon::host
