// The processes below the supervisor, and which command each belongs to.
//
// An orphan goes to the nearest subreaper above it, so a subreaper's descendants are all that a
// command started, however they detached themselves. A lasting command has a subreaper of its own.
// The queue runs one command at a time, and for that the supervisor is the subreaper.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <functional>
#include <set>
#include <vector>

#include "base/os/fd.hpp"

namespace cordon::supervisor {

enum class Role { container, host };

class ProcessTree {
 public:
  /// Throws if `role` is container and this process is not its PID 1.
  explicit ProcessTree(Role role);
  ~ProcessTree();

  /// Readable when a child may have ended.
  int events() const { return events_.get(); }
  /// Collects the children that have ended. True if none is left.
  bool reap(const std::function<void(pid_t, int status, const rusage&)>& on_ended = {});

  void add_subreaper(pid_t pid) { subreapers_.insert(pid); }
  bool has_subreapers() const { return !subreapers_.empty(); }
  const std::set<pid_t>& subreapers() const { return subreapers_; }

  /// The living processes below a subreaper.
  static std::vector<pid_t> below(pid_t subreaper);
  /// Those that are below no other subreaper than this process, without the session `spared` and
  /// what it started.
  std::vector<pid_t> own(pid_t spared = 0) const;

  /// Each process once, through its group: a signal to a group also reaches a fork in progress.
  static void signal(const std::vector<pid_t>& processes, int signal);
  void signal_own(int number) const;

  /// Blocks. False if something was still there after a bounded wait.
  bool kill_everything();

 private:
  Role role_;
  os::Fd events_;
  std::set<pid_t> subreapers_;
};

inline constexpr std::chrono::seconds kill_patience{3};

}  // namespace cordon::supervisor
