// A profile's services, side by side.
#pragma once

#include <list>

#include "project/not_run.hpp"
#include "services/service.hpp"

namespace cordon::services {

/// Throws NotRun for a profile that lacks its services, or asks for more than the operator allows.
void check_services(const Policy& policy, const project::Profile& profile);

/// A service's failure with only the last lines of its log.
std::string in_one_line(const std::string& failure);

std::vector<policy::ServiceShape> shapes_of(const std::vector<project::Service>& services);

class Services {
 public:
  /// `owner` is to be opened with their names. They close before it does.
  explicit Services(sandbox::Session& owner) : owner_(owner) {}
  Services(const Services&) = delete;
  Services& operator=(const Services&) = delete;
  ~Services() { owner_.close(); }

  /// Returns once all are ready. Throws NotRun or Interrupted. The owner was opened with `policy`,
  /// whose first mounts are the operator's own.
  void start(const std::vector<project::Service>& services, const Policy& policy,
             std::size_t operators_mounts, const std::stop_token& stop);
  /// It fires when one has failed.
  std::stop_token failed() const { return failed_.get_token(); }
  /// Waits to hear of any death so far, and then throws NotRun if one has failed.
  void require_alive(bool after_failure);
  /// From now on, a failure is among the warnings of the owner's commands.
  void warn_of_failures() { warns_ = true; }
  std::vector<ServiceReport> reports() const;

 private:
  void note_change(const RunningService& service);
  Cleanup close_all();

  sandbox::Session& owner_;
  std::stop_source failed_;
  std::atomic<bool> warns_ = false;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::size_t changes_ = 0;
  std::optional<project::NotRun> failure_;
  std::list<RunningService> running_;  ///< Last, so that its threads end before what they use.
};

}  // namespace cordon::services
