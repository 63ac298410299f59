// Images that exist, or that the operator lets the engine pull.
#pragma once

#include "backend/engine/engines.hpp"
#include "policy/plan.hpp"

namespace cordon::backend {

using policy::ImageFacts;

/// One `image inspect`. It runs from construction, so it can overlap a container's start.
class Inspection {
 public:
  Inspection(const EngineFacts& engine, std::string name, const std::stop_token& stop);
  /// Empty if there is no such image. Updates the cache.
  std::optional<ImageFacts> finish();

 private:
  EngineFacts engine_;
  std::string name_;
  std::string stamp_;  ///< Of the engine's images, from before the question.
  host::Capture capture_;
};

std::optional<ImageFacts> inspect_image(const EngineFacts& engine, const std::string& name,
                                        const std::stop_token& stop);

/// What the last inspection said. The name may have moved to another image since.
std::optional<ImageFacts> recall_image(const EngineFacts& engine, const std::string& name);

/// True if the name is known to stand for that image still, without asking the engine.
bool is_still_named(const EngineFacts& engine, const std::string& name, const ImageFacts& image);

/// Inspects, pulls if that is allowed and needed, and refuses an image that is missing or unsafe.
ImageFacts require_image(const EngineFacts& engine, const std::string& name, Pull pull,
                         const std::stop_token& stop);

// The two kinds of image that Cordon makes by itself, without a registry and without running
// anything. Each is named by a hash of its content, so it is made once.

inline constexpr const char* host_image_repository = "localhost/cordon-host";
inline constexpr const char* prepared_image_repository = "localhost/cordon-prepared";

/// Empty but for links, the public files of /etc and mount points. The plan binds the host's /usr.
ImageFacts host_image(const EngineFacts& engine, Freshness freshness, const std::stop_token& stop);

/// The plan's image plus the supervisor, the plan's files of /etc and links, and a workspace folder
/// that the user owns.
std::string prepared_image_name(const policy::Plan& plan);
ImageFacts prepared_image(const EngineFacts& engine, const policy::Plan& plan, Freshness freshness,
                          const std::stop_token& stop);

inline constexpr const char* system_image_repository = "localhost/cordon-system";

/// A script of Cordon's that changes an image. It runs as root, without a network, and sees no file
/// of this machine but a copy of `folder`.
struct Installation {
  std::string base_id;
  std::string folder;
  std::string target;  ///< Where that copy is.
  std::string script;
  std::vector<std::string> arguments;
  std::string name;  ///< Of the new image, which is made only if the script succeeds.
};
host::Completed install_into_image(const EngineFacts& engine, const Policy& policy,
                                   const Installation& work, const std::stop_token& stop);

}  // namespace cordon::backend
