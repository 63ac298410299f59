// One pod and the Job that owns it, from their creation to their removal.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "backend/channel.hpp"
#include "backend/kubernetes/kubectl.hpp"
#include "backend/kubernetes/pod_status.hpp"
#include "base/host/supervisor_file.hpp"
#include "policy/plan.hpp"

namespace cordon::backend {

/// How long the cluster keeps a Job that has not started, if nobody says that it is still wanted.
std::chrono::seconds first_lease();

/// Deletes a Job with all that it owns, and waits until its pod has gone. A node takes two seconds
/// to say so, and is not waited for if `ended_pod` names one whose containers were seen to end.
Cleanup delete_job(const Kubectl& kubectl, const std::string& name,
                   const std::string& ended_pod = "");

/// After create(), each call is safe from any thread.
class Pod {
 public:
  Pod(Kubectl kubectl, const policy::Plan& plan);

  /// These two wait for the cluster, and throw a Refusal or Interrupted. Call remove() even then.
  void create(const policy::Plan& plan, const std::stop_token& stop);
  /// It leads to the container's loader, which has been sent the supervisor's size.
  std::unique_ptr<Channel> take_channel(const std::string& container, const std::stop_token& stop);

  /// As the cluster admitted it.
  document::Value admitted() const;
  const document::Value& job() const { return job_; }
  /// With the context and the namespace that the Job is in.
  const Kubectl& kubectl() const { return kubectl_; }
  /// Asks until the cluster knows, for a few seconds at most.
  std::optional<Ending> cause_of_end(const std::string& container);
  void note_end_of(const std::string& container);
  Cleanup remove();

 private:
  struct Container {
    Standing standing;
    std::unique_ptr<Channel> channel;
    os::Fd client;  ///< Its process, also once the channel has been taken.
    bool has_ended = false;
  };

  std::string create_object(const document::Value& manifest, const std::stop_token& stop);
  /// Shows what is waited for, and throws once that has taken too long.
  void bear(const Standing& standing);
  void follow(const Kubectl& kubectl, const std::stop_token& stop);
  void note(const document::Value& pod);
  void hold_back(const Standing& standing);
  bool is_settled() const;
  void keep_alive(const std::stop_token& stop);
  void renew_lease(bool has_started, const std::stop_token& stop);
  std::string last_event(const std::string& object, const std::stop_token& stop) const;
  document::Value look_up(const std::stop_token& stop) const;

  Kubectl kubectl_;
  std::string name_;
  std::string selection_;
  const host::Supervisor& supervisor_;
  document::Value job_;
  std::chrono::milliseconds most_wait_;
  os::Clock::time_point began_ = os::Clock::now();
  os::Clock::time_point created_;
  bool may_exist_ = false;

  mutable std::mutex mutex_;  ///< For the members below.
  std::condition_variable_any changed_;
  document::Value pod_;
  std::map<std::string, Container> containers_;
  bool is_created_ = false;
  bool has_told_ = false;
  os::Clock::time_point lease_end_;
  std::optional<Ending> loss_;  ///< Of the whole pod.
  std::jthread follower_;
  std::jthread keeper_;
};

}  // namespace cordon::backend
