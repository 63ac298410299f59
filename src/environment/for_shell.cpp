#include "environment/for_shell.hpp"

#include "ecosystems/draft.hpp"
#include "environment/fetch.hpp"
#include "environment/project_sandbox.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "text/strings.hpp"

namespace cordon::environment {
namespace {

project::Config config_for_shell(const Policy& policy, const ConfigSource& source,
                                 const std::stop_token& stop) {
  try {
    return project::load_config(policy, source, stop);
  } catch (const project::NotRun& absent) {
    if (absent.basis() != Basis::no_config || !source.file.empty() || !source.git_ref.empty())
      throw;
  }
  const auto draft = guarded(
      [&] { return ecosystems::draft_config(project::Files::of(policy), host_image_has(policy)); });
  return draft ? project::parse_config(draft->text) : project::Config();
}

}  // namespace

Provision provision_for_shell(const Policy& policy, const ConfigSource& source,
                              const DependencyOptions& options, const std::stop_token& stop) {
  validate(options);
  try {
    project::Config config;
    std::vector<std::string> warnings;
    try {
      config = config_for_shell(policy, source, stop);
    } catch (const document::Invalid& error) {
      warnings.push_back(cat("the config is not used: ", error.what()));
    }
    Provision made = provision(policy, config, options, stop);
    append(made.warnings, warnings);
    if (made.is_from_release_1 && policy.mode == Mode::scratch)
      made.install.insert(made.install.begin(), copy_node_modules);
    return made;
  } catch (const project::NotRun& failure) {
    throw Refusal(failure.reason().value_or(
        Reason{Code::start_failed, failure.what(), "mend that, or name an image with --image"}));
  }
}

}  // namespace cordon::environment
