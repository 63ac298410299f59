// Images that exist, or that the operator lets the engine pull.
#pragma once

#include "backend/engine/engines.hpp"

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
  host::Capture capture_;
};

std::optional<ImageFacts> inspect_image(const EngineFacts& engine, const std::string& name,
                                        const std::stop_token& stop);

/// What the last inspection said. The name may have moved to another image since.
std::optional<ImageFacts> recall_image(const EngineFacts& engine, const std::string& name);

/// Inspects, pulls if that is allowed and needed, and refuses an image that is missing or unsafe.
ImageFacts require_image(const EngineFacts& engine, const std::string& name, Pull pull,
                         const std::stop_token& stop);

}  // namespace cordon::backend
