#include "cli/first_config.hpp"

#include <fcntl.h>

#include "base/model/refusal.hpp"
#include "base/os/fd.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "ecosystems/draft.hpp"
#include "environment/project_sandbox.hpp"
#include "preflight/preflight.hpp"
#include "project/files.hpp"
#include "project/load.hpp"
#include "workspace/workspace.hpp"

namespace cordon::init {
namespace {

/// What a verification would find before its first command.
std::vector<std::string> what_is_lacking(Policy policy, const project::Config& config,
                                         const std::stop_token& stop) {
  try {
    policy.mode = std::min(Mode::scratch, policy.max_mode.value_or(Mode::scratch));
    policy = policy::without_network(policy);
    environment::ProjectSandbox sandbox;
    sandbox.open(environment::provision(policy, config, {}, stop), stop);
    const environment::Preflight preflight(sandbox.session, sandbox.provision.supplies,
                                           config.profiles.at(0), stop);
    std::vector<std::string> notes = preflight.problems();
    if (notes.empty()) notes.emplace_back("the sandbox has all of them");
    return notes;
  } catch (const std::exception& error) {
    return {
        cat("the sandbox could not be asked for its tools: ", project::NotRun::from(error).what())};
  }
}

}  // namespace

Initialized initialize(const Policy& operators, const std::stop_token& stop) {
  const Policy policy = project::sandboxed_policy(operators, Mode::read_only);
  const auto files = project::Files::of(policy);
  for (const char* name : workspace::config_names) {
    if (files.has(name))
      throw Refusal(Code::invalid_request, cat(name, " exists, and was left as it is"),
                    "edit it, or remove it first");
  }
  ecosystems::Draft draft;
  try {
    draft = ecosystems::draft_config(files, environment::host_image_has(policy));
  } catch (const document::Invalid& error) {
    throw Refusal(Code::invalid_request, error.what(), "correct that file");
  }
  const project::Config config = project::parse_config(draft.text);
  Initialized done{.file = policy.workspace / workspace::config_names[0],
                   .kinds = draft.kinds,
                   .tools = config.profiles.at(0).programs};
  const std::string what = cat("cannot write '", done.file, "'");
  const os::Fd file =
      os::checked(::open(done.file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), what);
  os::write_all(file.get(), draft.text, what);
  done.notes = what_is_lacking(policy, config, stop);
  append(done.notes, draft.notes);
  return done;
}

}  // namespace cordon::init
