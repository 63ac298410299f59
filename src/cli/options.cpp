#include "cli/options.hpp"

#include <unistd.h>

#include <system_error>

#include "backend/backend.hpp"
#include "base/document/value.hpp"
#include "base/host/files.hpp"
#include "base/model/refusal.hpp"
#include "base/model/variables.hpp"
#include "base/text/units.hpp"
#include "cordon/json.hpp"
#include "policy/cluster.hpp"
#include "policy/hosts.hpp"
#include "policy/validate.hpp"
#include "workspace/hiding.hpp"

namespace cordon::cli {
namespace {

template <class Setting, class Given>
void set_if_given(Setting& setting, const std::optional<Given>& given) {
  if (given) setting = *given;
}

/// The target is what follows the last ":/", so a source may hold colons.
Mount parse_mount(const std::string& text, bool writable) {
  const auto colon = text.rfind(":/");
  if (colon != std::string::npos && !host::status_of(text)) {
    if (text.ends_with(":ro") || text.ends_with(":rw")) {
      usage_error(cat("--mount: ", quote(text),
                      " ends in a mode; --mount is read-only, --mount-rw writable"));
    }
    return {text.substr(0, colon), text.substr(colon + 1), writable};
  }
  if (contains(text, ":") && !host::status_of(text)) {
    usage_error(
        cat("--mount: ", quote(text), " is neither a path nor SRC:DST with an absolute DST"));
  }
  return {text, {}, writable};
}

void read_limits(const Arguments& arguments, Limits& limits) {
  set_if_given(limits.timeout, arguments.duration("timeout"));
  set_if_given(limits.memory, arguments.size("memory"));
  set_if_given(limits.cpus, arguments.parsed("cpus", parse_decimal, "a number"));
  set_if_given(limits.disk, arguments.size("disk"));
  set_if_given(limits.max_output, arguments.size("max-output"));
  set_if_given(limits.kill_after_output, arguments.size("kill-after-output"));
  if (const auto pids = arguments.count("pids"))
    limits.pids = std::min<std::uint64_t>(*pids, UINT32_MAX);
}

void read_access(const Arguments& arguments, Policy& policy) {
  set_if_given(policy.workspace, arguments.text("workspace"));
  if (arguments.text("workspace") == "") usage_error("--workspace: the name is empty");
  set_if_given(policy.mode, arguments.choice<Mode>("mode"));
  read_network(arguments, policy);
  policy.root = policy.root || arguments.has("root");
  if (policy.root) {
    // The operator's config has these two for other sandboxes.
    policy.user.reset();
    if (!arguments.has("mode")) policy.mode = Mode::scratch;
  }
  // Under --root, the user is the command's.
  if (!policy.root || !arguments.offers("workdir"))
    set_if_given(policy.user, arguments.parsed("user", policy::parse_user, "UID:GID, as numbers"));
  for (const auto& [name, value] : read_variables(arguments)) policy.env[name] = value;
  append(policy.secrets, arguments.all("secret"));
  append(policy.hide, workspace::with_paths_from_here(arguments.all("hide")));
  append(policy.show, workspace::with_paths_from_here(arguments.all("show")));
  for (const auto& text : arguments.all("mount")) policy.mounts.push_back(parse_mount(text, false));
  for (const auto& text : arguments.all("mount-rw"))
    policy.mounts.push_back(parse_mount(text, true));
  auto toolchains = arguments.all("toolchain");
  if (std::erase_if(toolchains, [](auto& one) { return lowercase(one) == "auto"; }) > 0)
    policy.auto_toolchains = true;
  set_if_given(policy.workspace_path, arguments.choice<WorkspacePath>("workspace-path"));
  policy.toolchains.insert(policy.toolchains.begin(), toolchains.begin(), toolchains.end());
  policy.no_spawn = policy.no_spawn || arguments.has("no-spawn");
  policy.require_full = policy.require_full || arguments.has("require-full");
}

/// A policy cannot tell these from their defaults, so they are refused here and not by the library.
void refuse_container_limits(const Arguments& arguments) {
  for (const char* flag : {"network", "memory", "pids", "cpus"}) {
    if (lowercase(arguments.text(flag).value_or("host")) != "host")
      usage_error(cat("--", flag, ": has no effect outside a container"));
  }
}

/// `path` relative to the workspace, if it is inside.
std::optional<std::string> below(const fs::path& workspace, const fs::path& path) {
  const auto real = host::real_path(path);
  if (!real || workspace.empty() || !is_within(real->native(), workspace.native()))
    return std::nullopt;
  return real->lexically_relative(workspace);
}

OptionGroup access_options() {
  return {
      "Access",
      {workspace_option,
       {"workspace-path", "WHERE",
        "/workspace (the default) or host: its real path inside. The other is a link to it"},
       {"mode", "MODE",
        "read-only, scratch (a writable copy), workspace-write, or danger-full-access (no "
        "container)"},
       {"network", "NETWORK", "none (the default), bridge or host"},
       {"allow-host", "HOST[:PORT]",
        "let any bytes pass to this host, or to *.NAME (default ports: 80, 443); repeatable"},
       {"allow-read", "HOST[:PORT]",
        "as --allow-host, for GET, HEAD and git's fetch only; 'registries' names the public "
        "package registries"},
       {"secret", "NAME@HOST[:PORT]",
        "give NAME a placeholder, which becomes your value in requests' headers to that "
        "granted host; repeatable"},
       {"publish", "[HOSTPORT:]PORT", "let this machine's loopback reach that port inside"},
       {"user", "UID:GID",
        "run as this user (default: the caller, or for root the workspace's owner); with --root, "
        "also a name"},
       {"env", "NAME[=VALUE]", "set a variable, or pass the host's; repeatable", 'e'},
       {"hide", "GLOB", "hide matching paths of the workspace; repeatable"},
       {"show", "GLOB",
        "show these untracked secrets, such as .env, which are hidden by default; repeatable"},
       {"mount", "SRC[:DST]", "mount a host path read-only; repeatable"},
       {"mount-rw", "SRC[:DST]", "mount a host path writable; repeatable"},
       toolchain_option,
       {"root", "",
        "be root inside, with a writable root folder that goes with the container; scratch only"},
       {"no-spawn", "", "deny new processes; threads still work"},
       {"require-full", "", "refuse to run unless every limit is in force"}},
      {"workspace", "mode", "allow-read", "env", "hide", "show", "toolchain"}};
}

OptionGroup limit_options() {
  return {
      "Limits",
      {{"timeout", "DURATION", "for each command (default: 10m, and 24h for 'start')"},
       {"memory", "SIZE", "without swap (default: 4G)"},
       {"pids", "N", "processes and threads (default: 4096)"},
       {"cpus", "N", "CPUs' worth of time (default: no limit)"},
       {"disk", "SIZE", "the largest scratch copy (default: 10G)"},
       {"max-output", "SIZE", "kept of each stream in a result, as head and tail (default: 64K)"},
       {"kill-after-output", "SIZE", "stop a command that writes more than this"}},
      {"timeout", "memory"}};
}

/// The content of the file that a flag names, or of stdin for "-", up to a little past `limit`.
std::string read_input(std::string_view flag, const std::string& file, std::size_t limit) {
  try {
    return file == "-" ? os::read_up_to(STDIN_FILENO, limit, "cannot read stdin")
                       : host::read_file(file, limit);
  } catch (const std::system_error& error) {
    usage_error(cat("--", flag, ": ", error.what()));
  }
}

}  // namespace

OptionGroup command_options() {
  return {"Command",
          {{"shell", "STRING", "run this with /bin/sh inside the sandbox", 'c'},
           {"request", "FILE", "read the command from a JSON document; - is stdin"},
           workdir_option}};
}

OptionGroup run_output_options() {
  return {"Input and output",
          {{"interactive", "", "forward stdin", 'i'},
           {"json", "", "capture the output, and print the result as JSON"},
           {"result", "FILE", "write the result to FILE as JSON"}}};
}

OptionGroup engine_options() {
  return {
      "Engine and image",
      {engine_option,
       {"oci-runtime", "NAME", "the engine's runtime, such as runc or runsc"},
       {"image", "NAME", "a local image (default: host, this machine's /usr); also CORDON_IMAGE"},
       {"pull", "WHEN", "never (the default) or missing"},
       {"label", "K=V", "label the container; repeatable"},
       context_option,
       namespace_option,
       {"kube-wait", "DURATION",
        "how long to wait for a quota, a node or an image (default: 10m)"}},
      {"engine", "image", "pull"}};
}

std::vector<OptionGroup> with_policy_options(std::vector<OptionGroup> own) {
  append(own, {access_options(), limit_options(), engine_options()});
  return own;
}

Environment read_variables(const Arguments& arguments) {
  Environment env;
  for (const std::string& entry : arguments.all("env")) {
    const auto equals = entry.find('=');
    const std::string name = entry.substr(0, equals);
    if (!is_variable_name(name)) usage_error(cat("--env: ", quote(name), ": ", variable_name_rule));
    if (equals != std::string::npos) {
      env[name] = entry.substr(equals + 1);
    } else if (const char* value = std::getenv(name.c_str())) {
      env[name] = value;
    }
  }
  return env;
}

void read_network(const Arguments& arguments, Policy& policy) {
  // Named on the command line, it closes what the operator's config opens.
  if (arguments.choice<Network>("network") == Network::none)
    policy = policy::without_network(policy);
  set_if_given(policy.network, arguments.choice<Network>("network"));
  append(policy.allow_host, arguments.all("allow-host"));
  append(policy.allow_read, arguments.all("allow-read"));
  for (const std::string& text : arguments.all("publish")) {
    const auto port = policy::parse_published_port(text);
    if (!port)
      usage_error(
          cat("--publish: ", quote(text), " is not PORT or HOSTPORT:PORT, from 1 to 65535"));
    policy.publish.push_back(*port);
  }
}

Policy read_policy(const Arguments& arguments, Policy defaults) {
  return with_flags(value_or_throw(load_operator_policy(std::move(defaults))), arguments);
}

Policy with_flags(Policy policy, const Arguments& arguments) {
  if (const auto engine = arguments.text("engine")) policy.engine = policy::engine_named(*engine);
  set_if_given(policy.oci_runtime, arguments.text("oci-runtime"));
  if (const auto image = arguments.text("image")) policy.image = policy::image_named(*image);
  set_if_given(policy.pull, arguments.choice<Pull>("pull"));
  for (const std::string& label : arguments.all("label")) {
    const auto equals = label.find('=');
    if (equals == std::string::npos) usage_error(cat("--label: ", quote(label), " is not K=V"));
    policy.labels[label.substr(0, equals)] = label.substr(equals + 1);
  }
  set_if_given(policy.kubernetes.context, arguments.text("kube-context"));
  set_if_given(policy.kubernetes.namespace_name, arguments.text("namespace"));
  set_if_given(policy.kubernetes.wait, arguments.duration("kube-wait"));
  for (const char* flag : {"kube-context", "namespace", "kube-wait"}) {
    if (arguments.text(flag) == "") usage_error(cat("--", flag, ": the value is empty"));
    if (arguments.has(flag) && policy.engine != policy::cluster_engine)
      usage_error(cat("--", flag, ": it needs --engine kubernetes"));
  }
  read_access(arguments, policy);
  if (!backend::abilities(policy).sees_host_files) policy.mode = policy::mode_of(policy);
  append(policy.build_hosts, arguments.all("build-host"));
  read_limits(arguments, policy.limits);
  if (const auto most = arguments.count("max-services"))
    policy.max_services = std::min<std::uint64_t>(*most, UINT32_MAX);
  policy::validate(policy);
  if (policy.mode == Mode::danger_full_access) refuse_container_limits(arguments);
  return policy;
}

Request read_request(const Arguments& arguments, const fs::path& workspace) {
  if (const auto& words = arguments.operands(SIZE_MAX); !words.empty()) {
    usage_error(cat("unexpected argument ", quote(words[0]), "; a command goes after --"));
  }
  const auto scripts = arguments.all("shell");
  const auto files = arguments.all("request");
  if (scripts.size() + files.size() + (arguments.command() ? 1 : 0) != 1) {
    usage_error("give exactly one command: -- ARGV..., -c STRING or --request FILE");
  }
  if (files == std::vector<std::string>{"-"} &&
      (arguments.has("interactive") || arguments.has("tty"))) {
    usage_error(cat("--request - and ", arguments.has("tty") ? "-t" : "-i", " both want stdin"));
  }
  Request request{.argv = arguments.command().value_or(std::vector<std::string>())};
  if (!scripts.empty()) request = shell(scripts[0]);
  if (!files.empty())
    request =
        value_or_throw(parse_request(read_input("request", files[0], document::max_document)));
  const Request place = read_place(arguments, workspace);
  if (request.workdir.empty()) request.workdir = place.workdir;
  if (!place.user.empty()) request.user = place.user;
  return request;
}

Request read_place(const Arguments& arguments, const fs::path& workspace) {
  const std::string workdir = arguments.text("workdir").value_or("");
  const bool has_users = arguments.has("root") || arguments.has("in") || arguments.has("from");
  return {.workdir = workdir.empty()            ? below(workspace, ".").value_or("")
                     : workdir.starts_with('/') ? below(workspace, workdir).value_or(workdir)
                                                : workdir,
          .user = has_users ? arguments.text("user").value_or("") : ""};
}

}  // namespace cordon::cli
