#include "background/pool/server.hpp"

#include <unistd.h>

#include "background/pool/folder.hpp"
#include "background/pool/stock.hpp"
#include "base/host/environment.hpp"
#include "base/host/supervisor_file.hpp"
#include "base/os/proc.hpp"
#include "base/os/socket.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "sandbox/connection.hpp"

namespace cordon::pool {
namespace {

void keep(Stock& stock, Folder& folder, background::Caller& caller, bool is_tied) {
  const host::StopFd stopped(caller.stop());
  while (!caller.has_answer() || !stock.is_idle()) {
    std::vector<pollfd> entries{{stopped.get(), POLLIN, 0},
                                {folder.control_fd(), POLLIN, 0},
                                {folder.listener(), POLLIN, 0}};
    const auto next = stock.tend(entries);
    const PoolStatus status = stock.status();
    folder.write(status);
    // Runs may take its containers as fast as they come.
    if (!caller.has_answer() && status.ready + status.taken >= status.size) {
      stock.count_as_used();
      caller.answer(sandbox::Acceptance(), is_tied);
    }
    if (const auto failure = stock.failure(); failure && !caller.has_answer())
      throw Refusal(*failure);
    os::poll_until(entries, std::min(caller.has_answer() ? next : os::never,
                                     os::Clock::now() + host::probe_time() / 4));
    if (entries[0].revents != 0 || entries[1].revents != 0 || folder.was_removed())
      throw Interrupted();
    if (entries[2].revents == 0) continue;
    os::Fd taker = os::accept_from(folder.listener());
    if (!taker && (errno == EMFILE || errno == ENFILE)) os::throw_errno("accept");
    if (taker && os::peer_is_same_user(taker.get())) stock.serve(std::move(taker));
  }
}

}  // namespace

void serve(background::Caller& caller, const Job& job) {
  if (::chdir("/") != 0) os::throw_errno("chdir");
  os::raise_open_files_limit();  // Each container takes a dozen.
  Stock stock(job, caller.stop());
  Folder folder(job.id, settings_of(job));
  std::exception_ptr failure;
  try {
    keep(stock, folder, caller, job.is_tied);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  folder.stop_listening();
  if (stock.close() == Cleanup::confirmed) folder.discard();
  if (failure) std::rethrow_exception(failure);
}

std::string settings_of(const Job& job) {
  return cat(CORDON_VERSION, " ", host::supervisor_hash(), " ", job.options.size, " ",
             job.options.idle_timeout.count(), " ", os::own_umask(), " ",
             content_hash(join(os::inherited_limits(), " ")));
}

}  // namespace cordon::pool
