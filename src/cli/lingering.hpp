#pragma once

#include <stop_token>
#include <vector>

#include "base/host/stop.hpp"

namespace cordon::cli {

/// Lets the program go on after its caller has got an exit status. The constructor forks, so it
/// must come before any thread, and returns in the child. The parent only passes signals on.
class Lingering {
 public:
  Lingering();

  /// Fires on a signal and, until release(), when the parent dies.
  std::stop_token stop() const { return stop_->token(); }
  /// The parent exits with `status`, and this process lets go of all that it inherited.
  void release(int status);

 private:
  std::vector<int> inherited_;
  os::Fd parent_;
  std::unique_ptr<host::EitherStop> stop_;
  std::optional<host::StopOn> on_parents_death_;
};

}  // namespace cordon::cli
