#include "cli/workplace.hpp"

#include "base/host/log.hpp"
#include "cli/project_options.hpp"
#include "policy/validate.hpp"
#include "workspace/workspace.hpp"

namespace cordon::cli {

OptionGroup profile_options() {
  return {"Profile",
          {{"profile", "NAME", "with this profile's or cell's services, variables and setup"},
           max_services_option}};
}

environment::Workplace provide(background::Job& job, const Arguments& arguments,
                               const std::stop_token& stop) {
  Policy& policy = job.policy;
  policy.mode = arguments.choice<Mode>("mode").value_or(
      std::min(Mode::scratch, policy.max_mode.value_or(Mode::scratch)));
  policy.workspace = workspace::find_workspace(policy.workspace);
  policy::resolve(policy);
  if (policy.mode == Mode::danger_full_access) {
    if (arguments.has("profile")) usage_error("--profile: a profile runs only in a container");
    return {};
  }
  if (const auto ref = arguments.text("config-from")) policy.trusted_refs.push_back(*ref);
  auto made = environment::provision_for_shell(policy, read_config_source(arguments),
                                               arguments.text("profile"),
                                               read_dependency_options(arguments), stop);
  policy.image = made.provision.image;
  job.lending = made.provision.lending;
  job.profile = made.profile;
  if (made.profile)
    made.profile->timeout =
        std::min(made.profile->timeout.value_or(policy.limits.timeout), policy.limits.timeout);
  return made;
}

std::optional<std::string> set_up(const std::string& id, const environment::Workplace& workplace,
                                  const std::stop_token& stop) {
  const auto profile = workplace.profile.value_or(project::Profile());
  for (const auto& [what, commands] :
       {std::pair("installing the packages", &workplace.provision.install),
        {"the profile's setup", &profile.setup}}) {
    for (const std::string& command : *commands) {
      Request request = shell(project::script_of(command));
      request.timeout = profile.timeout;
      log::progress(what);
      const Result result = run_in(id, request, {}, stop);
      log::progress("");
      if (stop.stop_requested()) throw Interrupted();
      if (result.succeeded()) continue;
      return cat(what, " (", quote(command), ") ", describe(result.ending), ": ",
                 last_characters(trim(result.out.text() + result.err.text()), 400));
    }
  }
  return std::nullopt;
}

}  // namespace cordon::cli
