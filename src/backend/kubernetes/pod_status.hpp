// Reading what a cluster says of a pod. Pure.
#pragma once

#include <optional>
#include <string>

#include "base/document/value.hpp"
#include "cordon/result.hpp"

namespace cordon::backend {

struct Standing {
  enum class Kind { starting, waiting, running, failed };
  Kind kind = Kind::starting;
  Reason reason;  ///< What it waits for, or why it will not run.
};

Standing standing_of(const document::Value& pod, const std::string& container);

/// For the cluster's words on why it does not create an object: `waiting` or `failed`.
Standing standing_after(const std::string& refusal);

/// What ended the container. Empty while the pod's status does not tell. A null pod is gone.
std::optional<Ending> ending_of(const document::Value& pod, const std::string& container);

/// Its containers are said to run, but nobody has heard from their node.
bool has_lost_its_node(const document::Value& pod);

}  // namespace cordon::backend
