#include "base/document/documents.hpp"

#include "base/document/field.hpp"
#include "base/model/names.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"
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
       {"secrets", policy.secrets},
       {"publish", mapped(policy.publish, port_value)},
       {"user", policy.user ? Value(to_string(*policy.user)) : Value()},
       {"env", mapped(policy.env, &Environment::value_type::first)},
       {"labels", labels},
       {"hide", policy.hide},
       {"show", policy.show},
       {"mounts", mapped(policy.mounts, mount_value)},
       {"toolchains", mapped(policy.toolchains, [](const auto& path) { return path.native(); })},
       {"limits", limits_value(policy.limits)},
       {"root", policy.root},
       {"no_spawn", policy.no_spawn},
       {"require_full", policy.require_full}});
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
    const document::Field fields(root);
    if (root.kind() != document::Value::Kind::object) fields.fail("expected a JSON object");
    fields.allow_keys(
        {"argv", "shell", "workdir", "env", "timeout", "mode", "user", "schema", "$schema"});
    if (const auto schema = fields.get("schema")) schema->integer(1, 1);
    return document::read_request(fields);
  } catch (const document::Invalid& error) {
    return Reason{Code::invalid_request, cat("request: ", error.what()),
                  "correct the request document"};
  }
}

namespace document {
namespace {

template <class T>
Value name_or_null(const std::optional<T>& value) {
  return value ? Value(to_string(*value)) : Value();
}

Value to_value(const Captured& stream) {
  const std::string head = valid_utf8(stream.head);
  return object({{"text", head + valid_utf8(stream.tail)},
                 {"bytes", stream.bytes()},
                 {"dropped", stream.dropped},
                 {"gap_at", stream.dropped > 0 ? Value(head.size()) : Value()}});
}

}  // namespace

Value to_value(const SandboxReport& report) {
  return object({{"id", or_null(report.id)},
                 {"mode", name_or_null(report.mode)},
                 {"engine", or_null(report.engine)},
                 {"image", or_null(report.image)},
                 {"image_id", or_null(report.image_id)},
                 {"user", name_or_null(report.user)},
                 {"enforcement", name_or_null(report.enforcement)},
                 {"unenforced", report.unenforced},
                 {"unmeasured", report.unmeasured},
                 {"denied", name_or_null(report.denied)},
                 {"cleanup", to_string(report.cleanup)},
                 {"network", name_or_null(report.network)},
                 {"limit", name_or_null(report.limit)},
                 {"pooled", report.pooled},
                 {"removal_pending", report.removal_pending},
                 {"secrets", report.secrets},
                 {"root", report.root}});
}

Request read_request(const document::Field& root) {
  const auto argv = root.get("argv");
  const auto script = root.get("shell");
  if (argv.has_value() == script.has_value()) root.fail("give exactly one of argv and shell");
  if (script && trim(script->text()).empty()) script->fail("the command is blank");

  Request request = script ? shell(script->text()) : Request{.argv = argv->texts()};
  if (const auto workdir = root.get("workdir")) request.workdir = workdir->text();
  if (const auto env = root.get("env")) request.env = env->environment();
  if (const auto timeout = root.get("timeout")) request.timeout = timeout->duration();
  if (const auto mode = root.get("mode")) request.mode = mode->choice<Mode>();
  if (const auto user = root.get("user")) request.user = user->text();
  return request;
}

Value to_value(const Reason& reason) {
  return object(
      {{"code", to_string(reason.code)}, {"message", reason.message}, {"remedy", reason.remedy}});
}

Value to_value(const Result& result) {
  const auto* exited = std::get_if<Exited>(&result.ending);
  const auto* signaled = std::get_if<Signaled>(&result.ending);
  const auto* refused = std::get_if<NotStarted>(&result.ending);
  Value connections = array();
  for (const HostConnection& made : result.connections) {
    Value one = object({{"host", made.host},
                        {"port", made.port},
                        {"allowed", made.allowed},
                        {"count", made.count}});
    if (!made.secrets.empty()) one.add("secrets", made.secrets);
    connections.push(std::move(one));
  }
  return object({{"schema", schema_version},
                 {"outcome", outcome_name(result.ending)},
                 {"exit_code", exited != nullptr ? Value(exited->code) : Value()},
                 {"signal", signaled != nullptr ? Value(signal_name(signaled->signal)) : Value()},
                 {"reason", refused != nullptr ? to_value(refused->reason) : Value()},
                 {"detail", cat("the command ", describe(result.ending))},
                 {"stdout", to_value(result.out)},
                 {"stderr", to_value(result.err)},
                 {"duration_ms", result.duration.count()},
                 {"usage", object({{"cpu_ms", result.usage.cpu.count()},
                                   {"peak_memory_bytes", result.usage.peak_memory.count}})},
                 {"sandbox", to_value(result.sandbox)},
                 {"warnings", result.warnings},
                 {"connections", connections}});
}

}  // namespace document

std::string to_json(const Result& result) {
  return document::serialize(document::to_value(result));
}

}  // namespace cordon
