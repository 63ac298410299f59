#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/os/beneath.hpp"
#include "supervisor/root_folder.hpp"

namespace cordon::supervisor {

struct TreeSize {
  std::uint64_t bytes = 0;
  std::uint64_t entries = 0;
};

/// Watches the size of a scratch copy for as long as its sandbox lives. While a command runs it
/// works in short steps, so that it never holds up the deadline. Engines offer no quota for a
/// volume, so a fast writer can overshoot.
class DiskMeter {
 public:
  /// The volumes are on one disk, and count together. So does what is written to `root`, if that is
  /// set. What is still a shared copy's takes no room.
  DiskMeter(std::vector<std::string> volumes, const RootFolder* root, os::FileTime shared_before,
            std::uint64_t limit, TreeSize at_first);

  void begin_command();
  os::Clock::time_point next_step() const { return next_step_; }
  /// These two are true if the command has taken the copy past the limit. One that finds it there
  /// already is blamed only for making it larger.
  bool step();
  /// Only with no other command alive does it open closed folders to look into them.
  bool end_command(bool is_alone);

  /// Of the whole disk, during the last command.
  std::uint64_t least_free_space() const { return least_free_; }

 private:
  void sample_free_space();
  void begin_walk();
  void walk_until(os::Clock::time_point deadline, bool opens_closed_folders);

  std::vector<std::string> volumes_;
  const RootFolder* root_;
  os::FileTime shared_before_;
  std::uint64_t limit_;
  std::uint64_t ceiling_;  ///< For this command.
  TreeSize size_;          ///< When it was last measured with no process alive.
  TreeSize counted_;       ///< By the latest walk, which may be under way.
  std::vector<std::string> unvisited_;
  std::uint64_t free_ = 0;
  std::uint64_t least_free_ = 0;
  std::uint64_t taken_ = 0;  ///< From the disk, by anybody, since `size_` was measured.
  std::uint64_t taken_at_walk_ = 0;
  os::Clock::time_point walk_began_;
  os::Clock::time_point next_walk_;
  os::Clock::time_point next_step_;
};

}  // namespace cordon::supervisor
