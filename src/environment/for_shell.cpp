#include "environment/for_shell.hpp"

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "ecosystems/draft.hpp"
#include "environment/fetch/fetch.hpp"
#include "project/cells.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "services/services.hpp"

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

Workplace provision_for_shell(const Policy& policy, const ConfigSource& source,
                              const std::optional<std::string>& wanted,
                              const DependencyOptions& options, const std::stop_token& stop) {
  validate(options);
  try {
    Workplace made;
    project::Config config;
    std::vector<std::string> warnings;
    try {
      config = config_for_shell(policy, source, stop);
    } catch (const document::Invalid& error) {
      if (wanted) throw Refusal(Code::invalid_request, error.what(), "correct that file");
      warnings.push_back(cat("the config is not used: ", error.what()));
    }
    if (wanted) {
      const auto cells = project::choose_cells(config, wanted);
      if (cells.size() > 1) warnings.push_back("this is the first cell, " + quote(cells[0].name));
      check_services(policy, made.profile.emplace(cells[0].profile));
      config = project::config_for(config, cells[0]);
    }
    made.provision = provision(policy, config, options, stop);
    append(made.provision.warnings, warnings);
    return made;
  } catch (const project::NotRun& failure) {
    const bool is_about_profile = wanted && failure.basis() != Basis::sandbox_image_build_failed &&
                                  failure.basis() != Basis::dependency_drift;
    throw Refusal(failure.reason().value_or(
        is_about_profile
            ? Reason{Code::invalid_request, failure.what(), "correct --profile, or the config"}
            : Reason{Code::start_failed, failure.what(),
                     "mend that, or name an image with --image"}));
  }
}

}  // namespace cordon::environment
