#include "verify/jobs.hpp"

#include <atomic>

#include "backend/backend.hpp"
#include "base/os/proc.hpp"
#include "verify/changes.hpp"

namespace cordon::verification {
namespace {

/// Each cell may use all of its limits.
std::size_t usual_jobs(const Policy& policy, const std::vector<project::Cell>& cells) {
  if (!backend::abilities(policy).runs_here)
    return 4 * os::usable_cores();  // Here it has only its clients.
  const Limits& limits = policy.limits;
  std::size_t sandboxes = 1;
  for (const project::Cell& cell : cells)
    sandboxes = std::max(sandboxes, cell.profile.services.size() + 1);
  const auto by_cores = static_cast<std::size_t>(static_cast<double>(os::usable_cores()) /
                                                 std::max(limits.cpus.value_or(1), 1.0));
  return std::max<std::size_t>(
      std::min<std::size_t>(by_cores, os::available_memory() / limits.memory.count / sandboxes), 1);
}

}  // namespace

void tell_of_changes(Job& job, const std::optional<Changes>& changes,
                     std::vector<std::string>& warnings) {
  Policy& policy = job.plan.policy;
  for (const environment::LeftOut& one : job.plan.left_out) {
    const auto is_there = [&](const std::string& path) { return is_within(path, one.what); };
    if (changes && any_of(changes->production_files, is_there))
      warnings.push_back(
          cat("the change touches ", quote(one.what), ", which is not tested: ", one.why));
  }
  if (changes && !changes->merge_base.empty()) {
    policy.trusted_refs.push_back(changes->merge_base);
    job.plan.known_files = std::make_shared<const project::Files>(project::Files::of(policy));
  }
  ChangeLists lists = change_lists(changes.value_or(Changes()));
  refuse_readers_of(lists.too_long, policy, job.plan.config);
  for (const auto& [name, value] : lists.env) policy.env[name] = value;
  job.files = std::move(lists.files);
  policy.env["CORDON_VERIFICATION"] = "1";
}

void refuse_unless_it_can_run(const Policy& policy, const project::Cell& cell) {
  const project::Profile& profile = cell.profile;
  services::check_services(policy, profile);
  if (profile.commands.empty() &&
      (profile.compile.empty() || profile.tests != project::TestRule::none))
    throw project::NotRun(Basis::no_commands,
                          cat("profile ", quote(profile.name), " has no commands"));
}

bool must_take_turns(const Policy& policy) {
  return !policy.publish.empty() || policy.network == Network::host ||
         policy.mode == Mode::workspace_write;
}

std::size_t jobs_at_once(const Policy& policy, const std::vector<project::Cell>& cells,
                         std::size_t wanted) {
  return must_take_turns(policy) ? 1 : wanted > 0 ? wanted : usual_jobs(policy, cells);
}

void side_by_side(std::size_t count, std::size_t jobs,
                  const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t index = next++; index < count; index = next++) work(index);
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min(jobs, count))
    others.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  for (auto& other : others) other.get();
}

}  // namespace cordon::verification
