#include "mcp/workplace.hpp"

#include "background/journal/entry.hpp"
#include "background/sources.hpp"
#include "base/host/log.hpp"
#include "base/text/strings.hpp"
#include "environment/facts.hpp"
#include "mcp/tools.hpp"
#include "project/load.hpp"

namespace cordon::mcp {
namespace {

/// So the earlier of two sandboxes has nothing of its own to keep.
bool has_same_work(const changes::Store& one, const changes::Store& other) {
  const auto refs_of = [](const changes::Store& store) {
    return mapped(store.commits(),
                  [](const auto& entry) { return std::pair(entry.first, entry.second.refs); });
  };
  return one.changes().changes == other.changes().changes && one.changes().unknown.empty() &&
         refs_of(one) == refs_of(other);
}

}  // namespace

Workplace::Workplace(const ServerOptions& options) : options_(options), source_(options.source) {
  if (options.attaches && source_ && background::is_open(source_->id)) id_ = source_->id;
}

std::unique_ptr<background::TiedSandbox> Workplace::tie(background::Job job,
                                                        const std::stop_token& stop) const {
  job.plan.is_for_mending = true;
  job.journaling.name = options_.name;
  job.lasting_timeout = options_.lasting_timeout;
  return std::make_unique<background::TiedSandbox>(options_.executable, std::move(job), stop);
}

/// It has what a verification has. If that cannot be had, the agent can still mend the cause.
std::unique_ptr<background::TiedSandbox> Workplace::open_new(const std::stop_token& stop) const {
  const Policy& policy = options_.policy;
  // Where the agent writes to the checkout, the packages there are its own to change.
  const bool builds = options_.dependencies.build || policy.build;
  if (policy.mode == Mode::danger_full_access || (policy.mode == Mode::workspace_write && !builds))
    return tie({{policy}}, stop);
  try {
    return tie(
        {environment::plan_for_work(project::sandboxed_policy(policy, Mode::read_only),
                                    options_.dependencies, options_.config, std::nullopt, stop)},
        stop);
  } catch (const Refusal& refusal) {
    return tie({{.policy = policy,
                 .warnings = {cat("the sandbox lacks the project's image and packages: ",
                                  refusal.what())}}},
               stop);
  }
}

/// Null if nothing is left of the source. If it cannot be opened just now, the next call tries
/// again.
std::unique_ptr<background::TiedSandbox> Workplace::resume(const std::stop_token& stop) {
  if (!source_) return nullptr;
  const changes::Store store = background::store_of(source_->id);
  if (!store.exists() || !store.about().is_copy) return nullptr;
  Policy policy = lost_ || options_.attaches ? background::policy_of(*source_, options_.policy)
                                             : options_.policy;
  policy.env = options_.policy.env;
  policy.publish = options_.policy.publish;
  auto resumed = tie(background::job_from(*source_, policy, options_.config, stop), stop);
  if (!lost_ && !options_.attaches) return resumed;
  succeeds([&] {
    background::ask(resumed->id(), {.kind = background::Purpose::Kind::collect}, stop);
    if (has_same_work(store, background::store_of(resumed->id())))
      background::close_and_discard(source_->id);
  });
  return resumed;
}

void Workplace::open(const std::stop_token& stop) {
  sandbox_ = resume(stop);
  is_resumed_ = sandbox_ != nullptr;
  if (!sandbox_) sandbox_ = open_new(stop);
  unsaid_warnings_ = sandbox_->warnings();
  const std::lock_guard lock(mutex_);
  id_ = sandbox_->id();
}

Workplace::~Workplace() {
  drop();
  std::error_code ignored;
  for (const std::string& id : processes_)
    std::filesystem::remove_all(journal::entries_folder() / id, ignored);
}

std::string Workplace::id() const {
  const std::lock_guard lock(mutex_);
  return id_;
}

void Workplace::drop() {
  if (id_.empty()) return;
  lost_ = id_;
  source_ = {id_};
  if (sandbox_) {
    std::exchange(sandbox_, {})->close();
    for (const std::string& warning : background::losses_of(id_).warnings) log::warn(warning);
    if (background::has_kept_changes(id_))
      log::info("the agent's changes are kept: cordon diff " + id_);
  }
  const std::lock_guard lock(mutex_);
  id_.clear();
}

std::string Workplace::news_of_loss() const {
  if (id_.empty()) return "the sandbox was lost, and will be reopened at the next call";
  if (is_resumed_)
    return "the sandbox was lost and has been reopened with your files and checkpoints. Its "
           "processes have ended";
  return cat(
      "the sandbox was lost and has been reopened, which discarded its files in /tmp",
      options_.policy.mode == Mode::scratch ? " and started from a new copy of the workspace" : "");
}

Result Workplace::run(const Work& work, const std::stop_token& stop) {
  Result result;
  // A sandbox that went away while it was idle shows that only at the next command. That command
  // was not started then, so it is safe to give it to a new one.
  for (bool is_new = false; !is_new;) {
    is_new = id_.empty();
    if (is_new) open(stop);
    result = work(id_);
    if (std::holds_alternative<Exited>(result.ending) || background::is_open(id_)) break;
    drop();
    if (!std::holds_alternative<NotStarted>(result.ending)) break;
  }
  // A cancelled call gets no answer, so the news waits for the next.
  if (stop.stop_requested()) return result;
  for (const std::string& warning : std::exchange(unsaid_warnings_, {})) {
    if (!has_item(result.warnings, warning)) result.warnings.push_back(warning);
  }
  if (lost_) result.warnings.push_back(news_of_loss());
  if (!id_.empty()) lost_.reset();
  return result;
}

}  // namespace cordon::mcp
