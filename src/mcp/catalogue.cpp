#include "mcp/catalogue.hpp"

#include "policy/hosts.hpp"
#include "text/embedded.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"

namespace cordon::mcp {
namespace {

using document::object;
using document::Value;

Value published_schema(const std::string& file);

/// A client has only the schema that it is given, so references to other files are filled in.
Value self_contained(const Value& schema) {
  if (const Value* file = schema.find("$ref")) return published_schema(file->text());
  if (schema.kind() != Value::Kind::object) return schema;
  Value filled = object();
  for (const document::Member& member : schema.members()) {
    if (member.key != "$schema") filled.add(member.key, self_contained(member.value));
  }
  return filled;
}

Value published_schema(const std::string& file) {
  return self_contained(document::parse(embedded_text("docs/schemas/" + file)));
}

Value parameter(const char* type, const std::string& description) {
  return object({{"type", type}, {"description", description}});
}

Value tool(const char* name, const std::string& description, const Value& parameters,
           const Value& required, const char* output, const Value& annotations) {
  return object({{"name", name},
                 {"description", description},
                 {"inputSchema", object({{"type", "object"},
                                         {"properties", parameters},
                                         {"required", required},
                                         {"additionalProperties", false}})},
                 {"outputSchema", published_schema(cat(output, ".schema.json"))},
                 {"annotations", annotations}});
}

std::string network_description(const Policy& policy) {
  if (policy.network != Network::none) return "";
  if (!policy::has_network(policy)) return ". There is no network";
  return cat(
      ". The only network is an HTTP proxy, which the usual variables name",
      policy.allow_host.empty() ? "" : "; it reaches " + join(policy.allow_host, ", "),
      policy.allow_read.empty() ? "" : "; it downloads from " + join(policy.allow_read, ", "));
}

std::string shell_description(const Policy& policy) {
  const Mode mode = policy.mode.value_or(Mode::read_only);
  if (mode == Mode::danger_full_access)
    return "Runs a command with /bin/sh in the repository, on the host and without a sandbox.";
  return cat(
      "Runs a command with /bin/sh in a sandbox. The repository is at /workspace, ",
      mode == Mode::read_only ? "read-only"
      : mode == Mode::scratch
          ? "as a writable copy made at the first call, whose changes never reach the original"
          : "writable except for .git and .cordon.yml",
      network_description(policy),
      ". Files in /tmp last between calls; processes and shell state do not. A non-zero exit is an "
      "ordinary result.");
}

}  // namespace

Value tool_catalogue(const Policy& policy) {
  const bool has_writable_mount = std::any_of(policy.mounts.begin(), policy.mounts.end(),
                                              [](const Mount& m) { return m.writable; });
  const bool changes_host = policy.mode >= Mode::workspace_write || has_writable_mount;
  const bool has_network = policy::has_network(policy) || policy.mode == Mode::danger_full_access;
  const Value as_policy =
      object({{"readOnlyHint", !changes_host && !has_network}, {"openWorldHint", has_network}});
  return document::array(
      {tool(
           "run_shell", shell_description(policy),
           object({{"command", parameter("string", "The shell command.")},
                   {"workdir",
                    parameter("string",
                              "A folder relative to the repository's root, which is the default.")},
                   {"timeout",
                    parameter("number", cat("In seconds. The default and the most is ",
                                            format_duration(policy.limits.timeout), "."))}}),
           document::array({"command"}), "result", as_policy),
       tool("verify",
            "Runs a verification profile of the repository's .cordon.yml in a fresh sandbox "
            "without a network, on the files as they are on the host. The verdict is pass, fail, "
            "or not_run, which says nothing about the code.",
            object({{"profile",
                     parameter("string",
                               "Needed only if there are several, and none is named default.")},
                    {"base",
                     parameter("string",
                               "A git ref. The profile is told which files differ from it.")}}),
            document::array(), "verify",
            object({{"readOnlyHint", !has_writable_mount}, {"openWorldHint", false}})),
       tool(
           "check",
           "Runs the policy checks of the repository's .cordon.yml, and returns their diagnostics.",
           object({{"input", object({{"description",
                                      "The JSON that each check gets on its stdin. A string is "
                                      "passed as it is."}})},
                   {"env_name", parameter("string", "The value of CORDON_ENV.")}}),
           document::array(), "check",
           object({{"readOnlyHint", true}, {"openWorldHint", false}}))});
}

}  // namespace cordon::mcp
