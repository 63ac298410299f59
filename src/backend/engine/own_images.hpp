// The two kinds of image that Cordon makes by itself, without a registry and without running
// anything. Each is named by a hash of its content, so it is made once.
#pragma once

#include "backend/engine/images.hpp"
#include "policy/plan.hpp"

namespace cordon::backend {

inline constexpr const char* host_image_repository = "localhost/cordon-host";
inline constexpr const char* prepared_image_repository = "localhost/cordon-prepared";

/// Empty but for links, the public files of /etc and mount points. The plan binds the host's /usr.
ImageFacts host_image(const EngineFacts& engine, Freshness freshness, const std::stop_token& stop);

/// The plan's image plus the supervisor, the plan's files of /etc and links, and a workspace folder
/// that the user owns.
std::string prepared_image_name(const policy::Plan& plan);
ImageFacts prepared_image(const EngineFacts& engine, const policy::Plan& plan, Freshness freshness,
                          const std::stop_token& stop);

}  // namespace cordon::backend
