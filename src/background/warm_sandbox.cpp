#include "background/warm_sandbox.hpp"

#include "background/journaled_run.hpp"
#include "background/warm_server.hpp"
#include "host/files.hpp"
#include "journal/entry.hpp"
#include "os/socket.hpp"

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
  if (!keeps_changes_) store_.discard();
  // An entry that stays tells `close` and `ps` that the container was not seen to go.
  if (session_.close() == Cleanup::confirmed) entry_.discard();
}

void WarmSandbox::serve(const std::stop_token& stop) {
  os::raise_open_files_limit();  // Each lasting process takes a dozen.
  std::atomic<bool> had_shell = false;
  serve_calls({session_, job_, store_, had_shell}, std::move(listener_), entry_.control_fd(), stop);
  if (const auto cause = session_.cause_of_loss())
    host::ensure_file(journal::losses_folder() / job_.journaling.id, describe(*cause), 0600);
  const bool was_told_to_close = os::wait_readable(entry_.control_fd(), os::Clock::now());
  if (!was_told_to_close || had_shell || job_.is_tied) keep_changes();
}

void WarmSandbox::keep_changes() {
  if (session_.manifest() == nullptr) return;
  // What fails here leaves the changes as they were last looked at, which their reader is told.
  [[maybe_unused]] const auto looked = guarded([&] {
    changes::collect(session_, store_, {});
    store_.mark_as_final();
    return true;
  });
  [[maybe_unused]] const auto written = guarded([&] {
    keeps_changes_ = store_.count_unapplied() > 0;
    if (!keeps_changes_) return false;
    host::replace_file(store_.folder() / changes::patch_name, changes::diff({store_}, {}, {}).patch,
                       0600);
    return true;
  });
}

}  // namespace cordon::background
