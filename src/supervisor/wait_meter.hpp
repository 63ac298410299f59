#pragma once

#include "supervisor/child.hpp"

namespace cordon::supervisor {

/// Adds up the time in which a command could not go on because of the host.
class WaitMeter {
 public:
  /// Before each wait. Returns when to look again.
  os::Clock::time_point begin(const Child& child, bool host_is_behind, bool lacks_input);
  void end();

  void report(protocol::Exit& exit) const;

 private:
  os::Clock::time_point began_;
  bool is_blocked_ = false;
  bool lacks_input_ = false;
  os::Clock::duration blocked_{};
  os::Clock::duration without_input_{};
};

}  // namespace cordon::supervisor
