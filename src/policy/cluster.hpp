// What differs when the sandbox is a pod. Pure.
#pragma once

#include "policy/plan.hpp"

namespace cordon::policy {

inline constexpr const char* cluster_engine = "kubernetes";

inline bool is_on_cluster(const Policy& policy) {
  return policy.engine == cluster_engine;
}

/// Its mode, or the one that it gets without any.
inline Mode mode_of(const Policy& policy, Mode usual = Mode::read_only) {
  return policy.mode.value_or(is_on_cluster(policy) || policy.root ? Mode::scratch : usual);
}

/// Throws a Refusal for what needs this machine's files or network. `policy` has passed resolve().
void refuse_what_a_pod_lacks(const Policy& policy);

/// The last step of planning.
void plan_for_pod(Plan& plan);

/// What a well-known image would run, which a cluster does not tell. Empty for another.
ImageFacts usual_facts(const std::string& image);

}  // namespace cordon::policy
