// A profile's services, side by side.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "cordon/verify.hpp"
#include "project/config.hpp"
#include "project/not_run.hpp"
#include "sandbox/session.hpp"
#include "services/readiness.hpp"

namespace cordon::services {

/// Throws NotRun for a profile that lacks its services, or asks for more than the operator allows.
void check_services(const Policy& policy, const project::Profile& profile);

/// A service's failure with only the last lines of its log.
std::string in_one_line(const std::string& failure);

std::vector<policy::ServiceShape> shapes_of(const std::vector<project::Service>& services);

/// A sandbox of its own on its owner's loopback. It starts on a thread of its own. Every call is
/// safe from any thread but that one.
class RunningService {
 public:
  /// `texts` are those of the profile. `on_change` is called when it becomes ready, fails or stops.
  RunningService(const sandbox::Session& owner, project::Service service, Policy policy,
                 policy::Additions additions, std::vector<std::string> texts,
                 std::function<void(const RunningService&)> on_change);
  ~RunningService() { close(); }

  ServiceReport report() const;
  std::optional<Reason> refusal() const;
  /// Returns once report() tells of a death that has already happened. `after_failure`, a port that
  /// stays closed counts as one.
  void catch_up(bool after_failure);
  void request_stop() { stop_.request_stop(); }
  Cleanup close();

 private:
  void run(const sandbox::Session& owner);
  void await_readiness(const Readiness& wanted, const std::stop_token& stop);
  Result await_port(std::uint16_t port, std::chrono::milliseconds time,
                    const std::stop_token& stop);
  Request request_for(std::vector<std::string> argv) const;
  void fail(const std::string& what, const std::optional<Reason>& reason = {});

  project::Service service_;
  Policy policy_;
  policy::Additions additions_;
  std::vector<std::string> texts_;
  std::function<void(const RunningService&)> on_change_;
  os::Clock::time_point began_ = os::Clock::now();
  sandbox::Session session_;
  std::stop_source stop_;
  std::atomic<bool> has_ended_ = false;  ///< Known a moment before its result is.

  mutable std::mutex mutex_;  ///< For the members below.
  std::condition_variable changed_;
  ServiceReport report_;
  std::uint16_t port_ = 0;  ///< At which it was seen to listen.
  std::optional<Reason> refusal_;
  bool is_done_ = false;
  std::jthread thread_;
};

class Services {
 public:
  /// `owner` is to be opened with their names. They close before it does.
  explicit Services(sandbox::Session& owner) : owner_(owner) {}
  ~Services() { owner_.close(); }

  /// Returns once all are ready. Throws NotRun or Interrupted. The owner was opened with `policy`,
  /// whose first mounts are the operator's own. Its commands have `env`.
  void start(const project::Profile& profile, const Environment& env, const Policy& policy,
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
