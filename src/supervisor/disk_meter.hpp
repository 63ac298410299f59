#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "posix/beneath.hpp"

namespace cordon::supervisor {

/// Watches the size of a tree in short steps, so that it never holds up the deadline. Engines
/// offer no quota for a volume, so this is best effort: it misses what it cannot list.
class DiskMeter {
 public:
  DiskMeter(std::string root, std::uint64_t limit);

  posix::Clock::time_point next_step() const { return next_step_; }
  /// True if the tree is over the limit.
  bool step();

 private:
  std::uint64_t free_space() const;
  bool walk_is_due() const;

  std::string root_;
  std::uint64_t limit_;
  std::vector<std::string> unvisited_;
  std::uint64_t size_ = 0;
  std::uint64_t free_at_walk_ = 0;
  posix::Clock::time_point walk_began_;
  posix::Clock::time_point next_walk_;
  posix::Clock::time_point next_step_;
};

}  // namespace cordon::supervisor
