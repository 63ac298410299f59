#include "pool/client.hpp"

#include "background/client.hpp"
#include "host/environment.hpp"
#include "host/files.hpp"
#include "host/timing.hpp"
#include "journal/entry.hpp"
#include "os/proc.hpp"
#include "pool/folder.hpp"
#include "pool/server.hpp"
#include "text/utf8.hpp"

namespace cordon {
namespace {

namespace fs = std::filesystem;

Cleanup end_pool(const std::string& id) {
  const fs::path folder = sandbox::pools_folder() / id;
  if (const os::Fd control = journal::open_control(folder)) {
    os::write_some(control.get(), "s");
    const auto ends_within = [&](std::chrono::milliseconds time) {
      pollfd ended{control.get(), 0, 0};
      return os::poll_until({&ended, 1}, os::Clock::now() + time);
    };
    if (!ends_within(std::chrono::milliseconds(500)))
      os::resume_readers_of(folder / journal::names::control);
    if (!ends_within(6 * host::probe_time()))
      throw Refusal(Code::engine_unreachable, cat("the pool ", id, " has not ended in time"),
                    "see that the engine answers, then run 'cordon pool stop' and 'cordon gc'");
  }
  return fs::remove_all(folder) == 0 ? Cleanup::confirmed : Cleanup::unconfirmed;
}

}  // namespace

Expected<PoolStatus> start_pool(const Policy& policy, const PoolOptions& options,
                                const std::stop_token& stop) {
  return guarded([&] {
    const pool::Job job = pool::make_job(policy, options, stop);
    const os::Fd turn = host::lock_file(host::cache_folder() / "pools.lock", stop);
    const auto running = pool::read_status(job.id);
    if (running && running->refills && pool::read_settings(job.id) == pool::settings_of(job))
      return *running;
    end_pool(job.id);
    std::optional<background::Connection> connection;
    background::spawn(options.executable, pool::server_subcommand, protocol::encode(job),
                      connection, stop);
    if (const auto status = pool::read_status(job.id)) return *status;
    throw Refusal(Code::start_failed, "the pool closed as soon as it was full",
                  "give it a longer idle timeout");
  });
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

TiedPool::TiedPool(const Policy& policy, const PoolOptions& options, const std::stop_token& stop) {
  Job job = make_job(policy, options, stop);
  job.serves_runs = false;
  job.is_tied = true;
  id_ = job.id = sandbox::pool_prefix(job.policy.workspace) + host::new_id().substr(0, 8);
  background::spawn(options.executable, server_subcommand, protocol::encode(job), tie_, stop);
}

TiedPool::~TiedPool() {
  [[maybe_unused]] const auto ended = guarded([this] { return end_pool(id_); });
}

}  // namespace pool
}  // namespace cordon
