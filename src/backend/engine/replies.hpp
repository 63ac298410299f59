// Reading what an engine says. Pure.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/plan.hpp"

namespace cordon::backend {

/// From `info` as JSON, whose shape tells the engines apart even behind Podman's `docker` shim.
/// Empty if it does not describe a working engine.
std::optional<policy::EngineFacts> parse_info(std::string_view reply);

/// Before 28.1, Docker puts a dead daemon's error into the reply and exits with 0.
std::string server_errors(std::string_view reply);

/// From `image inspect`.
std::optional<policy::ImageFacts> parse_image(std::string_view reply);

/// The name of the volume there, from a container's mounts as JSON. Empty if there is none.
std::string parse_volume_at(std::string_view reply, const std::string& target);

/// A container or volume with Cordon's marks.
struct Marked {
  std::string name;
  std::string run_id;
  std::string owner;
};
std::vector<Marked> parse_list(std::string_view reply);

/// Throws a Refusal for an image that cannot run here, or that would undo the hardening.
void check_image(const std::string& name, const policy::ImageFacts& image,
                 const policy::EngineFacts& engine);

/// That of this machine's CPU, as images name it.
std::string_view own_platform();

/// The lines of an engine's stderr that explain a failure, as one short line.
std::string gist(std::string_view err);

bool says_access_denied(std::string_view err);
bool says_no_such_image(std::string_view err);
bool says_no_such_volume(std::string_view err);

/// The bind whose source the engine says is missing, or closed to it.
const policy::Bind* missing_source(const policy::Plan& plan, std::string_view err);

/// For a failed start whose message points to a kind of engine that needs a step of the user's.
std::optional<Refusal> known_obstacle(const policy::Plan& plan, const policy::EngineFacts& engine,
                                      std::string_view err);

}  // namespace cordon::backend
