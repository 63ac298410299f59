#include "backend/backend.hpp"

#include "backend/engine/engines.hpp"
#include "backend/kinds.hpp"
#include "policy/cluster.hpp"

namespace cordon::backend {

Abilities abilities(const Policy& policy) {
  return policy::is_on_cluster(policy) ? cluster_abilities : Abilities();
}

EngineFacts probe_anew(const Policy& policy, const std::string& name, const std::stop_token& stop) {
  if (policy::is_on_cluster(policy)) return probe_cluster(policy.kubernetes, stop);
  EngineFacts facts = probe_engine(name, stop);
  remember_engine(name, facts);
  return facts;
}

std::unique_ptr<Backend> for_policy(const Policy& policy, const std::stop_token& stop) {
  if (policy.mode == Mode::danger_full_access) return host_backend();
  return policy::is_on_cluster(policy) ? cluster_backend(Kubectl::of(policy.kubernetes), stop)
                                       : engine_backend({}, stop);
}

std::unique_ptr<Backend> from_journal(const SandboxReport& sandbox, const std::string& program) {
  if (sandbox.engine.empty()) return host_backend();
  if (sandbox.engine == policy::cluster_engine)
    return cluster_backend(Kubectl::from_text(program), {});
  using Kind = EngineFacts::Kind;
  return engine_backend(
      {.kind = sandbox.engine == "podman" ? Kind::podman : Kind::docker, .program = program}, {});
}

std::vector<std::unique_ptr<Backend>> all_usable(const Policy& policy,
                                                 std::vector<std::string>& warnings,
                                                 const std::stop_token& stop) {
  std::vector<std::unique_ptr<Backend>> usable;
  if (policy::is_on_cluster(policy)) {
    usable.push_back(cluster_backend(Kubectl::of(policy.kubernetes), stop));
    return usable;
  }
  for (const std::string& name : engine_candidates(policy.engine)) {
    try {
      usable.push_back(engine_backend(probe_engine(name, stop), stop));
    } catch (const Refusal& refusal) {
      if (policy.engine != "auto") throw;
      if (refusal.reason().code != Code::engine_missing) warnings.emplace_back(refusal.what());
    }
  }
  return usable;
}

}  // namespace cordon::backend
