// What starts a supervisor and removes it again. Nothing above this folder knows which kind it has.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "backend/channel.hpp"
#include "cordon/sandbox.hpp"
#include "policy/plan.hpp"

namespace cordon::backend {

/// The supervisor did not get ready. The text is the engine's own, where it gave one.
class StartFailure : public std::runtime_error {
 public:
  explicit StartFailure(const std::string& what, bool hung = false)
      : std::runtime_error(what), hung_(hung) {}
  bool hung() const { return hung_; }

 private:
  bool hung_;
};

enum class Health {
  answering,  ///< It will exit when its stdin closes.
  starting,   ///< It may yet come up. Killing the client now could leave half a container.
  silent,
};

/// A sandbox, or a part of one, that a back end holds.
struct Listed {
  std::string id;
  std::string name;   ///< As the back end knows it.
  std::string owner;  ///< A host::process_token().
};

/// For one launch, the calls are probe, start and assess; after a StartFailure, diagnose and then
/// those again. They throw a Refusal or Interrupted.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Gathers the host's facts, for a back end that needs them.
  using Survey = std::function<const policy::HostFacts&()>;

  /// Finds out what it must know, gets the image ready, and plans the sandbox. It fills in `report`
  /// as facts become known.
  virtual policy::Plan probe(const Policy& policy, const Survey& survey, SandboxReport& report) = 0;
  /// What start() would run. It creates no container.
  virtual Preview preview(const Policy& policy, const Survey& survey) = 0;
  /// It waits only for a cluster. The channel leads to a supervisor that waits for its setup.
  virtual std::unique_ptr<Channel> start(const policy::Plan& plan) = 0;
  /// All that decides what start() gives, but for the id. A container that another process started
  /// with the same shape can stand in for it. Empty if none can.
  virtual std::vector<std::string> shape(const policy::Plan& /*plan*/) const { return {}; }
  /// For work that can overlap the start.
  virtual void while_starting() {}
  /// Holds what the supervisor measured to the plan, and sets the report's enforcement. It adds
  /// to the plan what could only be learnt inside.
  virtual void assess(policy::Plan& plan, const protocol::Attestation& found,
                      SandboxReport& report) = 0;
  /// Returns only if another probe may lead to a start that works.
  virtual void diagnose(const policy::Plan& plan, const StartFailure& failure) = 0;

  /// For a service of the sandbox that this one has started. From any thread.
  virtual std::unique_ptr<Backend> for_service(const std::stop_token& stop) const = 0;
  /// What ended a sandbox that has gone silent, if that can be learnt. From any thread.
  virtual std::optional<Ending> cause_of_loss() { return std::nullopt; }

  /// Bounded in time. There is no channel after a start() that threw.
  virtual Cleanup remove(const policy::Plan& plan, Channel* channel, Health health) = 0;
  /// For a sandbox whose channel another process has, or had.
  virtual Cleanup remove_by_id(const std::string& id) = 0;
  virtual std::vector<Listed> list() = 0;

  /// What a journal keeps so that from_journal() finds this back end again.
  virtual std::string program() const = 0;
};

/// What a back end can do. Code above this folder asks for these, and never for the kind.
struct Abilities {
  bool sees_host_files = true;  ///< Otherwise a workspace is always a copy.
  bool keeps_images = true;     ///< Cordon can list and make them.
  bool starts_ahead = true;     ///< A pool can hold its sandboxes.
  bool runs_here = true;        ///< Its sandboxes take this machine's cores and memory.
};
Abilities abilities(const Policy& policy);

/// Asks one of those that the policy stands for about itself, anew. Throws a Refusal.
policy::EngineFacts probe_anew(const Policy& policy, const std::string& name,
                               const std::stop_token& stop);

std::unique_ptr<Backend> for_policy(const Policy& policy, const std::stop_token& stop);
std::unique_ptr<Backend> from_journal(const SandboxReport& sandbox, const std::string& program);
/// Each that the policy stands for and that answers. The others' faults go to `warnings`.
std::vector<std::unique_ptr<Backend>> all_usable(const Policy& policy,
                                                 std::vector<std::string>& warnings,
                                                 const std::stop_token& stop);

}  // namespace cordon::backend
