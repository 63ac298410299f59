#include "background/pool/client.hpp"

#include "background/client.hpp"
#include "background/journal/entry.hpp"
#include "background/pool/server.hpp"
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/host/stop.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon {
namespace {

Cleanup end_pool(const std::string& id) {
  const fs::path folder = sandbox::pools_folder() / id;
  if (const os::Fd control = journal::open_control(folder)) {
    os::write_some(control.get(), "s");
    const auto ends_within = [&](std::chrono::milliseconds time) {
      return os::wait_for_no_reader(control.get(), folder / journal::names::control,
                                    os::Clock::now() + time, -1);
    };
    if (!ends_within(std::chrono::milliseconds(500)))
      os::resume_readers_of(folder / journal::names::control);
    if (!ends_within(6 * host::probe_time()))
      throw Refusal(Code::engine_unreachable, cat("the pool ", id, " has not ended in time"),
                    "see that the engine answers, then run 'cordon pool stop' and 'cordon gc'");
  }
  return fs::remove_all(folder) == 0 ? Cleanup::confirmed : Cleanup::unconfirmed;
}

/// Empty unless that pool runs, can stand for `job`, and fills up in time.
std::optional<PoolStatus> await_running(const pool::Job& job, const std::stop_token& stop) {
  if (pool::read_settings(job.id) != pool::settings_of(job)) return std::nullopt;
  os::resume_readers_of(sandbox::pools_folder() / job.id / journal::names::control);
  const host::StopFd stopped(stop);
  for (const auto deadline = os::Clock::now() + host::probe_time(); os::Clock::now() < deadline;) {
    auto status = pool::read_status(job.id);
    if (!status || !status->refills) break;
    if (status->ready + status->in_use >= status->size) return status;
    if (os::wait_readable(stopped.get(), os::Clock::now() + std::chrono::milliseconds(20)))
      throw Interrupted();
  }
  return std::nullopt;
}

}  // namespace

Expected<PoolStatus> start_pool(const Policy& policy, const PoolOptions& options,
                                const std::stop_token& stop) {
  return guarded([&] { return pool::start(policy, policy, options, stop); });
}

Expected<std::vector<PoolStatus>> list_pools() {
  return guarded([] {
    std::vector<std::string> ids = journal::all_ids(sandbox::pools_folder());
    std::sort(ids.begin(), ids.end());
    std::vector<PoolStatus> all;
    for (const std::string& id : ids) {
      if (auto status = pool::read_status(id)) all.push_back(*std::move(status));
    }
    return all;
  });
}

Expected<Cleanup> stop_pool(const std::string& id) {
  return guarded([&] {
    if (!journal::is_id(id) || !host::status_of(sandbox::pools_folder() / id))
      throw Refusal(
          Code::invalid_request, "there is no pool with the id " + quote(id),
          "it may have closed when it was idle; 'cordon pool status' lists the open ones");
    return end_pool(id);
  });
}

namespace pool {

PoolStatus start(const Policy& policy, const Policy& verify_policy, const PoolOptions& options,
                 const std::stop_token& stop) {
  const Job job = make_job(policy, verify_policy, options, stop);
  const os::Fd turn = host::lock_file(host::cache_folder() / "pools.lock", stop);
  if (auto running = await_running(job, stop)) return *std::move(running);
  end_pool(job.id);
  std::optional<sandbox::Connection> connection;
  background::spawn(options.executable, job, {}, connection, stop);
  if (auto status = read_status(job.id)) return *std::move(status);
  throw Refusal(Code::start_failed, "the pool closed as soon as it was full",
                "give it a longer idle timeout");
}

TiedPool::TiedPool(const Policy& policy, const PoolOptions& options, const std::stop_token& stop) {
  Job job = make_job(policy, policy, options, stop);
  job.serves_runs = false;
  job.is_tied = true;
  id_ = job.id = sandbox::pool_prefix(job.policy.workspace) + host::new_id().substr(0, 8);
  background::spawn(options.executable, job, {}, tie_, stop);
}

TiedPool::~TiedPool() {
  succeeds([this] { end_pool(id_); });
}

}  // namespace pool
}  // namespace cordon
