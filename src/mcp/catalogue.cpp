#include "mcp/tools.hpp"

#include "base/text/embedded.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "policy/hosts.hpp"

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
  Value made = object({{"name", name},
                       {"description", description},
                       {"inputSchema", object({{"type", "object"},
                                               {"properties", parameters},
                                               {"required", required},
                                               {"additionalProperties", false}})},
                       {"annotations", annotations}});
  if (output != nullptr) made.add("outputSchema", published_schema(cat(output, ".schema.json")));
  return made;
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
      : mode == Mode::scratch ? "as a writable copy made at the first call, whose changes reach "
                                "the original only when they are applied"
                              : "writable except for .git and .cordon.yml",
      policy.root ? ". You are root, and can install system packages" : "",
      network_description(policy),
      ". Files in /tmp last between calls; processes and shell state do not. A non-zero exit is an "
      "ordinary result.");
}

Value workdir_parameter() {
  return parameter("string",
                   "Absolute, or relative to the repository's root, which is the default.");
}

Value with_user(Value parameters, const Policy& policy) {
  if (policy.root)
    parameters.add("user", parameter("string", "A name or a uid, in place of root."));
  return parameters;
}

Value verify_parameters() {
  return object(
      {{"profile",
        parameter("string", "Needed only if there are several, and none is named default.")},
       {"base",
        parameter("string", "A git ref. The profile is told which files differ from it.")}});
}

Value hints(bool is_read_only, bool is_open_world = false) {
  return object({{"readOnlyHint", is_read_only}, {"openWorldHint", is_open_world}});
}

void add_process_tools(Value& tools, const Policy& policy, const Value& as_policy) {
  const Value id = parameter("string", "From start_process.");
  tools
      .push(tool("start_process",
                 "Starts a shell command that keeps running between calls, such as a server. "
                 "run_shell reaches it on localhost.",
                 with_user(object({{"command", parameter("string", "Keep it in the foreground.")},
                                   {"workdir", workdir_parameter()}}),
                           policy),
                 document::array({"command"}), nullptr, as_policy))
      .push(tool("read_process", "Returns a process's new output, and whether it still runs.",
                 object({{"id", id},
                         {"wait", parameter("number", "Seconds to wait for output or its end.")}}),
                 document::array({"id"}), nullptr, hints(true)))
      .push(tool("stop_process", "Ends a process, and returns its last output.",
                 object({{"id", id}}), document::array({"id"}), nullptr, as_policy));
}

void add_file_tools(Value& tools, bool changes_host) {
  const Value path =
      parameter("string", "In the sandbox: absolute, or relative to the repository.");
  tools
      .push(tool("read_file", "Returns the text of a file.",
                 object({{"path", path},
                         {"offset", parameter("integer", "The first line, from 1.")},
                         {"limit", parameter("integer", "The most lines.")}}),
                 document::array({"path"}), nullptr, hints(true)))
      .push(tool("write_file", "Creates or replaces a file, and makes its folders.",
                 object({{"path", path}, {"content", parameter("string", "All of its text.")}}),
                 document::array({"path", "content"}), nullptr, hints(!changes_host)))
      .push(tool("edit_file", "Replaces text in a file.",
                 object({{"path", path},
                         {"old_text", parameter("string", "Exactly as the file has it, once.")},
                         {"new_text", parameter("string", "What takes its place.")},
                         {"all", parameter("boolean", "Replace it wherever it occurs.")}}),
                 document::array({"path", "old_text", "new_text"}), nullptr, hints(!changes_host)));
}

void add_checkpoint_tools(Value& tools) {
  const Value name = object({{"name", parameter("string", "Letters, digits, '-', '_' and '.'.")}});
  tools
      .push(tool("checkpoint",
                 "Saves all files of the sandbox under a name, ignored ones and installed packages "
                 "too, so that you can try something and go back.",
                 name, document::array({"name"}), nullptr, hints(true)))
      .push(tool("restore",
                 "Goes back to a checkpoint, and ends all processes. What you had until then "
                 "becomes the checkpoint before-restore.",
                 name, document::array({"name"}), nullptr, hints(true)));
}

void add_copy_tools(Value& tools, bool has_writable_mount, bool allow_apply) {
  add_checkpoint_tools(tools);
  tools.push(tool(
      "update", "Merges into your copy what has changed in the user's checkout since it was made.",
      object(), document::array(), nullptr, hints(true)));
  const Value paths = object({{"paths", parameter("array", "Only these files and folders.")
                                            .add("items", object({{"type", "string"}}))}});
  tools
      .push(tool("diff", "Returns what you changed in the repository, as a patch.", paths,
                 document::array(), nullptr, hints(true)))
      .push(tool(
          "verify_changes",
          "As verify, with your changes to the repository. A change to .cordon.yml is not used.",
          verify_parameters(), document::array(), "verify", hints(!has_writable_mount)));
  if (!allow_apply) return;
  tools.push(tool("apply",
                  "Merges your changes into the user's own checkout: all of them, or none if one "
                  "is in conflict. Never .cordon.yml.",
                  paths, document::array(), nullptr, hints(false).add("destructiveHint", true)));
}

}  // namespace

Value tool_catalogue(const Policy& policy, bool allow_apply) {
  const bool has_writable_mount = any_of(policy.mounts, [](const Mount& m) { return m.writable; });
  const bool changes_host = policy.mode >= Mode::workspace_write || has_writable_mount;
  const bool has_network = policy::has_network(policy) || policy.mode == Mode::danger_full_access;
  const Value as_policy = hints(!changes_host && !has_network, has_network);
  Value tools = document::array(
      {tool("run_shell", shell_description(policy),
            with_user(
                object({{"command", parameter("string", "The shell command.")},
                        {"workdir", workdir_parameter()},
                        {"stdin", parameter("string", "What it reads on stdin.")},
                        {"timeout",
                         parameter("number", cat("In seconds. The default and the most is ",
                                                 format_duration(policy.limits.timeout), "."))}}),
                policy),
            document::array({"command"}), "result", as_policy),
       tool("verify",
            "Runs a verification profile of the repository's .cordon.yml in a fresh sandbox "
            "without a network, on the files as they are on the host. The verdict is pass, fail, "
            "or not_run, which says nothing about the code.",
            verify_parameters(), document::array(), "verify", hints(!has_writable_mount)),
       tool("review",
            "Judges your changes test by test, against the repository without them. It names the "
            "tests that you "
            "broke, dropped or rewrote, and says whether a new test fails without your change. It "
            "runs the tests up to eight times.",
            object({{"profile", verify_parameters()["profile"]}}), document::array(), "review",
            hints(!has_writable_mount)),
       tool(
           "check",
           "Runs the policy checks of the repository's .cordon.yml, and returns their diagnostics.",
           object({{"input", object({{"description",
                                      "The JSON that each check gets on its stdin. A string is "
                                      "passed as it is."}})},
                   {"env_name", parameter("string", "The value of CORDON_ENV.")}}),
           document::array(), "check", hints(true))});
  add_process_tools(tools, policy, as_policy);
  add_file_tools(tools, changes_host);
  if (policy.mode == Mode::scratch) add_copy_tools(tools, has_writable_mount, allow_apply);
  return tools;
}

}  // namespace cordon::mcp
