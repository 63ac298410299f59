// Every process that a command started, however it detached itself.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>

#include "os/fd.hpp"

namespace cordon::supervisor {

enum class Place { container, host };

class ProcessTree {
 public:
  /// Throws if `place` is a container and this process is not its PID 1.
  explicit ProcessTree(Place place);
  ProcessTree(const ProcessTree&) = delete;
  ProcessTree& operator=(const ProcessTree&) = delete;
  ~ProcessTree();

  struct Harvest {
    std::optional<int> leader_status;
    std::chrono::microseconds cpu{};
    std::uint64_t peak_memory = 0;
  };

  Place place() const { return place_; }
  void begin(pid_t leader);
  const Harvest& harvest() const { return harvest_; }

  /// Readable when a process may have ended.
  int events() const { return events_.get(); }
  /// Collects the processes that have ended. True if none is left.
  bool reap();
  void signal_all(int signal) const;
  /// False if something was still there after a bounded wait.
  bool kill_all();

 private:
  Place place_;
  os::Fd events_;
  pid_t leader_ = 0;
  Harvest harvest_;
};

}  // namespace cordon::supervisor
