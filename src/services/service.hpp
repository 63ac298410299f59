// One service: a sandbox of its own on its owner's loopback.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "cordon/verify.hpp"
#include "project/config.hpp"
#include "sandbox/session.hpp"

namespace cordon::services {

/// It starts on a thread of its own. Every call is safe from any thread but that one.
class RunningService {
 public:
  /// `on_change` is called when it becomes ready, fails or stops.
  RunningService(const sandbox::Session& owner, project::Service service, Policy policy,
                 policy::Additions additions, std::function<void(const RunningService&)> on_change);
  RunningService(const RunningService&) = delete;
  RunningService& operator=(const RunningService&) = delete;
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
  void await_readiness(const std::stop_token& stop);
  Result await_port(std::uint16_t port, std::chrono::milliseconds time,
                    const std::stop_token& stop);
  Request request_for(std::vector<std::string> argv) const;
  void fail(const std::string& what, const std::optional<Reason>& reason = {});

  project::Service service_;
  Policy policy_;
  policy::Additions additions_;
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

}  // namespace cordon::services
