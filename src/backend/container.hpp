#pragma once

#include <optional>

#include "backend/channel.hpp"
#include "backend/engines.hpp"
#include "cordon/result.hpp"
#include "policy/plan.hpp"

namespace cordon::backend {

/// One launched supervisor, and the duty to remove what it runs in.
class Container {
 public:
  /// Without an engine, the supervisor runs on the host.
  Container(const policy::Plan& plan, std::optional<EngineFacts> engine, const host::Argv& argv);
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  ~Container();

  Channel& channel() { return channel_; }
  std::string engine_program() const { return engine_ ? engine_->program : ""; }

  enum class Health {
    answering,  ///< It will exit when its stdin closes.
    starting,   ///< It may yet come up. Killing the client now could leave half a container.
    silent,
  };
  /// Bounded in time. Later calls give the first one's answer.
  Cleanup remove(Health health);

 private:
  Cleanup remove_once(Health health);

  std::optional<EngineFacts> engine_;
  std::string run_id_;
  bool has_volume_;
  Channel channel_;
  std::optional<Cleanup> cleanup_;
};

/// Removes a run's container and volumes by force. Confirmed once the engine no longer lists it.
Cleanup force_remove(const EngineFacts& engine, const std::string& run_id);

}  // namespace cordon::backend
