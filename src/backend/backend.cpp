#include "backend/backend.hpp"

#include "backend/engines.hpp"
#include "backend/kinds.hpp"

namespace cordon::backend {

std::unique_ptr<Backend> for_policy(const Policy& policy, const std::stop_token& stop) {
  return policy.mode == Mode::danger_full_access ? host_backend() : engine_backend({}, stop);
}

std::unique_ptr<Backend> from_journal(const SandboxReport& sandbox, const std::string& program) {
  if (sandbox.engine.empty()) return host_backend();
  using Kind = EngineFacts::Kind;
  return engine_backend(
      {.kind = sandbox.engine == "podman" ? Kind::podman : Kind::docker, .program = program}, {});
}

std::vector<std::unique_ptr<Backend>> all_usable(const Policy& policy,
                                                 std::vector<std::string>& warnings,
                                                 const std::stop_token& stop) {
  std::vector<std::unique_ptr<Backend>> usable;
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
