#include "cordon/json.hpp"
#include "json/documents.hpp"
#include "model/names.hpp"
#include "text/units.hpp"

namespace cordon {
namespace {

using json::Value;

Value limits_value(const Limits& limits) {
  const auto& kill_after = limits.kill_after_output;
  return json::object(
      {{"timeout_ms", limits.timeout.count()},
       {"memory_bytes", limits.memory.count},
       {"pids", limits.pids},
       {"cpus",
        limits.cpus ? Value(Value::Kind::number, format_decimal(*limits.cpus, 3)) : Value()},
       {"disk_bytes", limits.disk.count},
       {"max_output_bytes", limits.max_output.count},
       {"kill_after_output_bytes", kill_after ? Value(kill_after->count) : Value()}});
}

Value policy_value(const Policy& policy) {
  Value env = json::array();
  for (const auto& entry : policy.env) env.push(entry.first);
  Value labels = json::object();
  for (const auto& [key, value] : policy.labels) labels.add(key, value);
  Value mounts = json::array();
  for (const Mount& mount : policy.mounts) {
    mounts.push(json::object({{"source", mount.source.native()},
                              {"target", json::or_null(mount.target.native())},
                              {"writable", mount.writable}}));
  }
  Value toolchains = json::array();
  for (const auto& toolchain : policy.toolchains) toolchains.push(toolchain.native());
  return json::object({{"mode", to_string(policy.mode.value_or(Mode::read_only))},
                       {"max_mode", policy.max_mode ? Value(to_string(*policy.max_mode)) : Value()},
                       {"engine", json::or_null(policy.engine)},
                       {"image", policy.image},
                       {"pull", name_of(policy.pull)},
                       {"workspace", policy.workspace.native()},
                       {"workspace_path", name_of(policy.workspace_path)},
                       {"network", to_string(policy.network)},
                       {"user", policy.user ? Value(to_string(*policy.user)) : Value()},
                       {"env", env},
                       {"labels", labels},
                       {"hide", policy.hide},
                       {"mounts", mounts},
                       {"toolchains", toolchains},
                       {"limits", limits_value(policy.limits)},
                       {"no_spawn", policy.no_spawn},
                       {"require_full", policy.require_full}});
}

}  // namespace

std::string to_json(const Preview& preview) {
  return json::serialize(json::object({{"schema", json::schema_version},
                                       {"argv", preview.argv},
                                       {"policy", policy_value(preview.policy)},
                                       {"warnings", preview.warnings}}));
}

}  // namespace cordon
