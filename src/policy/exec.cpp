#include "policy/exec.hpp"

#include "base/text/strings.hpp"
#include "policy/user.hpp"
#include "policy/validate.hpp"

namespace cordon::policy {

void add_toolchains_to_path(Environment& env, const Policy& policy) {
  std::string path;
  for (const auto& toolchain : policy.toolchains) path += cat(toolchain / "bin", ':');
  env["PATH"] = path + env["PATH"];
}

Environment base_environment(const Plan& plan) {
  const Additions& additions = plan.additions;
  Environment env{{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
                  {"LANG", "C.UTF-8"}};
  for (const std::string& entry : plan.image.env) {
    const auto equals = entry.find('=');
    env[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  // The image's values for these describe another user.
  env["HOME"] = inside::home;
  env["USER"] = user_name(plan.user);
  if (plan.policy.root) {
    // An image that is made for root keeps things there, as a project's packages do in Cordon's
    // home.
    if (!additions.is_for_project && !additions.packages) env["HOME"] = "/root";
    env["GIT_CONFIG_SYSTEM"] = cat(inside::home, "/.gitconfig");
  }
  add_toolchains_to_path(env, plan.policy);
  if (!additions.path_front.empty())
    env["PATH"] = cat(join(additions.path_front, ":"), ':', env["PATH"]);
  for (const auto& [name, value] : additions.env) env[name] = value;
  return env;
}

Environment Plan::env_in(const std::string& folder) const {
  std::multimap<std::size_t, const Activation*> outermost_first;
  for (const Activation& one : additions.activations) {
    if (!one.folder.empty() && is_within(folder, one.folder))
      outermost_first.emplace(one.folder.size(), &one);
  }
  Environment all = env;
  for (const auto& [depth, one] : outermost_first) {
    for (const auto& [name, value] : one->env) all[name] = value;
    std::string& path = all["PATH"];
    if (!one->path.empty())
      path.insert(path.starts_with(inside::switches) ? path.find(':') + 1 : 0,
                  join(one->path, ":") + ':');
  }
  return all;
}

protocol::Exec make_exec(const Plan& plan, const Request& request,
                         std::optional<std::chrono::milliseconds> longest) {
  Policy policy = plan.policy;
  policy.limits.timeout = longest.value_or(policy.limits.timeout);
  validate(request, policy);
  if (request.mode.value_or(plan.mode()) != plan.mode()) {
    throw Refusal(Code::policy_denied,
                  cat("mode: this sandbox was opened as ", to_string(plan.mode()), " and stays so"),
                  "leave the mode out of the request");
  }
  protocol::Exec exec{.argv = request.argv,
                      .workdir = workdir_in(policy, request.workdir),
                      .timeout = request.timeout.value_or(policy.limits.timeout),
                      .no_spawn = policy.no_spawn || request.no_spawn};
  exec.env = plan.env_in(exec.workdir);
  exec.user = request.user;
  if (!exec.user.empty())
    std::erase_if(exec.env, [](const auto& one) { return is_one_of(one.first, {"HOME", "USER"}); });
  for (const auto& [name, value] : request.env) exec.env[name] = value;
  for (const auto& [name, value] : policy.env) exec.env[name] = value;
  if (const auto& limit = policy.limits.kill_after_output) exec.output_limit = limit->count;
  return exec;
}

}  // namespace cordon::policy
