#pragma once

#include "background/journal/entry.hpp"
#include "background/messages.hpp"
#include "changes/access.hpp"

namespace cordon::background {

/// An open session, as other processes find it by the job's id.
class WarmSandbox {
 public:
  /// From now on, calls wait for serve().
  WarmSandbox(sandbox::Session& session, Job job);
  /// Closes the session.
  ~WarmSandbox();

  /// Until it is closed, idle or lost. Then it keeps the changes that have not been applied.
  void serve(const std::stop_token& stop);

 private:
  sandbox::Session& session_;
  Job job_;
  journal::Writer entry_;
  changes::Store store_;
  bool was_served_ = false;
  os::Fd listener_;
};

}  // namespace cordon::background
