// Whom the kernel kills when memory runs out, and which command is told so.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <string>

#include "base/os/cgroup.hpp"
#include "base/os/fd.hpp"

namespace cordon::supervisor {

/// Makes commands the kernel's first choice, ahead of the supervisor. A fork could set its own
/// score only by becoming dumpable, which would open the channel to other commands. So it inherits
/// one.
class OomScore {
 public:
  /// Call this while the process is still dumpable. Without it, the others do nothing.
  void open() {
    constexpr const char* path = "/proc/self/oom_score_adj";
    own_ = os::read_pseudo_file(path);
    file_.reset(::open(path, O_WRONLY | O_CLOEXEC));
  }

  void raise_for_fork() const {
    if (file_) [[maybe_unused]]
      const ssize_t count = ::write(file_.get(), "1000", 4);
  }

  void restore() const {
    if (file_) [[maybe_unused]]
      const ssize_t count = ::write(file_.get(), own_.data(), own_.size());
  }

 private:
  os::Fd file_;
  std::string own_;
};

/// The cgroup counts kills, but not whose they were.
class OomKills {
 public:
  struct Mark {
    std::uint64_t kills = 0;
    std::uint64_t claimed = 0;
  };

  Mark mark() const { return {os::cgroup::oom_kills(), claimed_}; }

  /// Whether there was a kill since `start` that no command has claimed.
  bool unclaimed_since(const Mark& start) const {
    return os::cgroup::oom_kills() > start.kills + (claimed_ - start.claimed);
  }

  void claim_one() { ++claimed_; }

 private:
  std::uint64_t claimed_ = 0;
};

}  // namespace cordon::supervisor
