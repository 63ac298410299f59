#include "base/document/documents.hpp"
#include "base/document/field.hpp"
#include "base/model/names.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "cordon/json.hpp"

namespace cordon {
namespace {

using document::Value;

Value limits_value(const Limits& limits) {
  const auto& kill_after = limits.kill_after_output;
  return document::object(
      {{"timeout_ms", limits.timeout.count()},
       {"memory_bytes", limits.memory.count},
       {"pids", limits.pids},
       {"cpus",
        limits.cpus ? Value(Value::Kind::number, format_decimal(*limits.cpus, 3)) : Value()},
       {"disk_bytes", limits.disk.count},
       {"max_output_bytes", limits.max_output.count},
       {"kill_after_output_bytes", kill_after ? Value(kill_after->count) : Value()}});
}

Value mount_value(const Mount& mount) {
  return document::object({{"source", mount.source.native()},
                           {"target", document::or_null(mount.target.native())},
                           {"writable", mount.writable}});
}

Value port_value(const PublishedPort& one) {
  return document::object({{"host_port", one.host_port}, {"port", one.port}});
}

Value policy_value(const Policy& policy) {
  Value labels = document::object();
  for (const auto& [key, value] : policy.labels) labels.add(key, value);
  return document::object(
      {{"mode", to_string(policy.mode.value_or(Mode::read_only))},
       {"max_mode", policy.max_mode ? Value(to_string(*policy.max_mode)) : Value()},
       {"engine", document::or_null(policy.engine)},
       {"image", policy.image},
       {"pull", name_of(policy.pull)},
       {"workspace", policy.workspace.native()},
       {"workspace_path", name_of(policy.workspace_path)},
       {"network", to_string(policy.network)},
       {"allow_host", policy.allow_host},
       {"allow_read", policy.allow_read},
       {"publish", mapped(policy.publish, port_value)},
       {"user", policy.user ? Value(to_string(*policy.user)) : Value()},
       {"env", mapped(policy.env, &Environment::value_type::first)},
       {"labels", labels},
       {"hide", policy.hide},
       {"show", policy.show},
       {"mounts", mapped(policy.mounts, mount_value)},
       {"toolchains", mapped(policy.toolchains, [](const auto& path) { return path.native(); })},
       {"limits", limits_value(policy.limits)},
       {"no_spawn", policy.no_spawn},
       {"require_full", policy.require_full}});
}

Request read_request(const document::Field& root) {
  if (root.value().kind() != document::Value::Kind::object) root.fail("expected a JSON object");
  root.allow_keys({"argv", "shell", "workdir", "env", "timeout", "mode", "schema", "$schema"});
  if (const auto schema = root.get("schema")) schema->integer(1, 1);
  const auto argv = root.get("argv");
  const auto script = root.get("shell");
  if (argv.has_value() == script.has_value()) root.fail("give exactly one of argv and shell");
  if (script && trim(script->text()).empty()) script->fail("the command is blank");

  Request request = script ? shell(script->text()) : Request{.argv = argv->texts()};
  if (const auto workdir = root.get("workdir")) request.workdir = workdir->text();
  if (const auto env = root.get("env")) request.env = env->environment();
  if (const auto timeout = root.get("timeout")) request.timeout = timeout->duration();
  if (const auto mode = root.get("mode")) request.mode = mode->choice<Mode>();
  return request;
}

}  // namespace

std::string to_json(const Preview& preview) {
  return document::serialize(document::object(
      {{"schema", document::schema_version},
       {"argv", preview.argv},
       {"manifest", preview.manifest.empty() ? Value() : document::parse(preview.manifest)},
       {"policy", policy_value(preview.policy)},
       {"warnings", preview.warnings}}));
}

Expected<Request> parse_request(std::string_view document) {
  try {
    if (document.size() > document::max_document) throw document::Invalid("larger than 1 MiB");
    const document::Value root =
        document::parse(decode_text_file(document), document::Comments::allow);
    return read_request(document::Field(root));
  } catch (const document::Invalid& error) {
    return Reason{Code::invalid_request, cat("request: ", error.what()),
                  "correct the request document"};
  }
}

}  // namespace cordon
