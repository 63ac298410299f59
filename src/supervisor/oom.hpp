// Whom the kernel kills when memory runs out, and which command is told so.
#pragma once

#include <cstdint>
#include <string>

#include "base/os/fd.hpp"

namespace cordon::supervisor {

/// Makes commands the kernel's first choice, ahead of the supervisor. A fork could set its own
/// score only by becoming dumpable, which would open the channel to other commands. So it inherits
/// one.
class OomScore {
 public:
  /// Call this while the process is still dumpable. Without it, the others do nothing.
  void open();
  void raise_for_fork() const;
  void restore() const;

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
  Mark mark() const;
  /// Whether there was a kill since `start` that no command has claimed.
  bool unclaimed_since(const Mark& start) const;
  void claim_one() { ++claimed_; }

 private:
  std::uint64_t claimed_ = 0;
};

}  // namespace cordon::supervisor
