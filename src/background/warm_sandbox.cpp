#include "background/warm_sandbox.hpp"

#include "background/journal/entry.hpp"
#include "background/journaled_run.hpp"
#include "background/warm_server.hpp"
#include "base/host/files.hpp"
#include "base/os/socket.hpp"

namespace cordon::background {

WarmSandbox::WarmSandbox(sandbox::Session& session, Job job)
    : session_(session),
      job_(std::move(job)),
      entry_(job_.journaling.id, meta_of(session)),
      store_(journal::changes_folder() / job_.journaling.id) {
  try {
    listener_ = os::listen_in(entry_.folder(), journal::names::socket);
    if (!listener_) os::throw_errno("cannot listen on the sandbox's socket");
    store_.create(changes::about(session));
  } catch (const std::exception&) {
    entry_.discard();
    throw;
  }
}

WarmSandbox::~WarmSandbox() {
  if (!was_served_) store_.discard();
  // An entry that stays tells `close` and `ps` that the container was not seen to go.
  if (session_.close() == Cleanup::confirmed) entry_.discard();
}

void WarmSandbox::serve(const std::stop_token& stop) {
  os::raise_open_files_limit();  // Each lasting process takes a dozen.
  Keeper keeper(session_, store_);
  was_served_ = true;
  serve_calls({session_, job_, keeper}, std::move(listener_), entry_.control_fd(), stop);
  const os::Fd closing(::open((entry_.folder() / journal::names::closing).c_str(),
                              O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  keeper.finish();
  if (const auto cause = session_.cause_of_loss())
    host::ensure_file(journal::losses_folder() / job_.journaling.id, describe(*cause), 0600);
}

}  // namespace cordon::background
