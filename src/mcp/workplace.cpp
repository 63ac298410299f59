#include "mcp/workplace.hpp"

#include "background/journal/entry.hpp"
#include "base/host/log.hpp"
#include "base/text/strings.hpp"
#include "environment/facts.hpp"
#include "mcp/tools.hpp"
#include "project/load.hpp"

namespace cordon::mcp {

/// It has what a verification has. If that cannot be had, the agent can still mend the cause.
std::unique_ptr<background::TiedSandbox> Workplace::open(const std::stop_token& stop) {
  const Policy& policy = options_.policy;
  const auto open_with = [&](environment::Plan plan) {
    plan.is_for_mending = true;
    return std::make_unique<background::TiedSandbox>(
        options_.executable,
        background::Job{.plan = std::move(plan), .lasting_timeout = options_.lasting_timeout},
        stop);
  };
  // Where the agent writes to the checkout, the packages there are its own to change.
  const bool builds = options_.dependencies.build || policy.build;
  if (policy.mode == Mode::danger_full_access || (policy.mode == Mode::workspace_write && !builds))
    return open_with({policy});
  try {
    return open_with(environment::plan_for_work(project::sandboxed_policy(policy, Mode::read_only),
                                                options_.dependencies, options_.config,
                                                std::nullopt, stop));
  } catch (const Refusal& refusal) {
    return open_with({.policy = policy,
                      .warnings = {cat("the sandbox lacks the project's image and packages: ",
                                       refusal.what())}});
  }
}

Workplace::~Workplace() {
  drop();
  std::error_code ignored;
  for (const std::string& id : processes_)
    std::filesystem::remove_all(journal::entries_folder() / id, ignored);
}

std::string Workplace::id() const {
  const std::lock_guard lock(mutex_);
  return sandbox_ ? sandbox_->id() : "";
}

void Workplace::drop() {
  if (!sandbox_) return;
  lost_ = sandbox_->id();
  sandbox_->close();
  for (const std::string& warning : background::losses_of(sandbox_->id()).warnings)
    log::warn(warning);
  if (background::has_kept_changes(sandbox_->id()))
    log::info("the agent's changes are kept: cordon diff " + sandbox_->id());
  const std::lock_guard lock(mutex_);
  sandbox_.reset();
}

Result Workplace::run(const Work& work, const std::stop_token& stop) {
  Result result;
  // A sandbox that went away while it was idle shows that only at the next command. That command
  // was not started then, so it is safe to give it to a new one.
  for (bool is_new = false; !is_new;) {
    is_new = !sandbox_;
    if (is_new) {
      auto opened = open(stop);
      unsaid_warnings_ = opened->warnings();
      const std::lock_guard lock(mutex_);
      sandbox_ = std::move(opened);
    }
    result = work(sandbox_->id());
    if (std::holds_alternative<Exited>(result.ending) || sandbox_->is_open()) break;
    drop();
    if (!std::holds_alternative<NotStarted>(result.ending)) break;
  }
  // A cancelled call gets no answer, so the news waits for the next.
  if (stop.stop_requested()) return result;
  for (const std::string& warning : std::exchange(unsaid_warnings_, {})) {
    if (!has_item(result.warnings, warning)) result.warnings.push_back(warning);
  }
  if (lost_) {
    result.warnings.push_back(
        cat("the sandbox was lost and ", sandbox_ ? "has been" : "will be",
            " reopened, which discarded its files in /tmp",
            options_.policy.mode == Mode::scratch ? " and started from a new copy of the workspace"
                                                  : "",
            background::has_kept_changes(*lost_) ? cat("; your earlier changes were kept, and the "
                                                       "operator can see them with 'cordon diff ",
                                                       *lost_, "'")
                                                 : ""));
    if (sandbox_) lost_.reset();
  }
  return result;
}

}  // namespace cordon::mcp
