#pragma once

#include "background/messages.hpp"
#include "changes/access.hpp"
#include "journal/writer.hpp"

namespace cordon::background {

/// An open session, as other processes find it by the job's id.
class WarmSandbox {
 public:
  /// From now on, calls wait for serve().
  WarmSandbox(sandbox::Session& session, Job job);
  WarmSandbox(const WarmSandbox&) = delete;
  WarmSandbox& operator=(const WarmSandbox&) = delete;
  /// Closes the session.
  ~WarmSandbox();

  /// Until it is closed, idle or lost. Then it keeps the changes that have not been applied, unless
  /// `cordon close` ended a sandbox in which nobody worked by hand or through an agent.
  void serve(const std::stop_token& stop);

 private:
  void keep_changes();

  sandbox::Session& session_;
  Job job_;
  journal::Writer entry_;
  changes::Store store_;
  bool keeps_changes_ = false;
  os::Fd listener_;
};

}  // namespace cordon::background
