#include "background/warm_sandbox.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include "background/callers.hpp"
#include "background/journaled_run.hpp"
#include "background/sources.hpp"
#include "base/host/files.hpp"
#include "base/host/stop.hpp"
#include "base/os/socket.hpp"
#include "base/text/strings.hpp"

namespace cordon::background {
namespace {

/// Those who are in the backlog are told that nothing ran.
void turn_away(os::Fd listener, const Result& answer) {
  ::shutdown(listener.get(), SHUT_RD);
  os::set_nonblocking(listener.get());
  while (os::Fd socket = os::accept_from(listener.get()))
    Connection(std::move(socket)).send_answer(answer);
}

}  // namespace

WarmSandbox::WarmSandbox(environment::Sandbox& sandbox, Job job,
                         std::unique_ptr<checkpoints::Restoration> start)
    : sandbox_(&sandbox),
      job_(std::move(job)),
      start_(std::move(start)),
      entry_(job_.journaling.id, job_.journaling.name, meta_of(sandbox.session)),
      store_(journal::changes_folder() / job_.journaling.id) {
  try {
    // The process leaves its folder, and a restore needs these again.
    for (Policy* policy : {&job_.plan.policy, &sandbox.plan.policy, &sandbox.provided.policy})
      *policy = with_absolute_paths(*policy, sandbox.session);
    listener_ = os::listen_in(entry_.folder(), journal::names::socket);
    if (!listener_) os::throw_errno("cannot listen on the sandbox's socket");
    store_.create(changes::about(sandbox.session));
    store_.set_origin(origin_of(job_, sandbox));
    if (!job_.journaling.name.empty())
      host::replace_file(store_.folder() / journal::names::name, job_.journaling.name, 0600);
    if (start_) start_->note_applied(store_);
    if (job_.source) take_over_checkpoints(*job_.source, store_);
  } catch (const std::exception&) {
    store_.discard();
    entry_.discard();
    throw;
  }
}

WarmSandbox::~WarmSandbox() {
  if (!was_served_) store_.discard();
  // An entry that stays tells `close` and `ps` that the container was not seen to go.
  if (sandbox_->session.close() == Cleanup::confirmed) entry_.discard();
}

// What was written to an image cannot be taken back, so a restore always starts from a new
// container.
void WarmSandbox::replace_container(const std::stop_token& stop) {
  host::EitherStop either(stop, {});
  const host::StopOn closed(entry_.control_fd(), POLLIN, either);
  sandbox_->session.close();
  environment::Plan plan = sandbox_->plan;
  plan.is_for_mending = true;
  environment::Resumption from = resumption_of(
      [this]() -> auto& { return *start_; }, either.token());
  from.provided = sandbox_->provided;
  if (plan.policy.root) from.provided->policy.image = sandbox_->session.report().image_id;
  replacement_ = std::make_unique<environment::Sandbox>();
  sandbox_ = replacement_.get();
  sandbox_->open(plan, either.token(), from);
  entry_.set_meta(meta_of(sandbox_->session));
}

void WarmSandbox::serve(const std::stop_token& stop) {
  os::raise_open_files_limit();  // Each lasting process takes a dozen.
  was_served_ = true;
  const auto note_loss = [this](const std::string& cause) {
    host::ensure_file(journal::losses_folder() / job_.journaling.id, cause, 0600);
  };
  for (;;) {
    {
      Keeper keeper(*sandbox_, store_, start_ ? &start_->checkpoint() : nullptr);
      start_.reset();
      Served served{*sandbox_, job_, keeper, store_};
      serve_calls(served, listener_.get(), entry_.control_fd(), stop);
      start_ = std::move(served.wanted);
      if (!start_) {
        turn_away(std::move(listener_),
                  sandbox_->session.refused(
                      Refusal(Code::start_failed, "the sandbox is closing", "open a new one")));
        const os::Fd closing(::open((entry_.folder() / journal::names::closing).c_str(),
                                    O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
        if (!host::status_of(entry_.folder() / journal::names::discarding)) keeper.finish();
        if (const auto cause = sandbox_->session.cause_of_loss()) note_loss(describe(*cause));
        return;
      }
    }
    try {
      replace_container(stop);
    } catch (const std::exception& error) {
      const Reason reason{
          reason_of(error).code,
          cat("was closed for a restore, and could not be opened again: ", error.what()),
          cat("mend that, and run: cordon open --from ", job_.journaling.id, "@CHECKPOINT")};
      note_loss(reason.message);
      return turn_away(std::move(listener_),
                       {NotStarted{{reason.code, "the sandbox " + reason.message, reason.remedy}}});
    }
  }
}

}  // namespace cordon::background
