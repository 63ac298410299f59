#pragma once

#include <memory>
#include <stop_token>

#include "background/journal/entry.hpp"
#include "background/messages.hpp"
#include "changes/access.hpp"
#include "checkpoints/restore.hpp"
#include "environment/open.hpp"

namespace cordon::background {

/// An open sandbox, as other processes find it by the job's id.
class WarmSandbox {
 public:
  /// From now on, calls wait for serve(). `start` is what it was given, if that was a checkpoint.
  WarmSandbox(environment::Sandbox& sandbox, Job job,
              std::unique_ptr<checkpoints::Restoration> start = nullptr);
  /// Closes the session.
  ~WarmSandbox();

  /// Until it is closed, idle or lost. Then it keeps the changes that have not been applied.
  void serve(const std::stop_token& stop);

 private:
  /// Goes on in a new container, which gets `start_`.
  void replace_container(const std::stop_token& stop);

  environment::Sandbox* sandbox_;
  std::unique_ptr<environment::Sandbox> replacement_;
  Job job_;
  std::unique_ptr<checkpoints::Restoration> start_;
  journal::Writer entry_;
  changes::Store store_;
  bool was_served_ = false;
  os::Fd listener_;
};

}  // namespace cordon::background
