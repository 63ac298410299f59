#include "background/owner.hpp"

#include <poll.h>
#include <unistd.h>

#include "background/journaled_run.hpp"
#include "background/pool/server.hpp"
#include "background/sources.hpp"
#include "background/warm_sandbox.hpp"
#include "base/host/log.hpp"
#include "base/os/socket.hpp"
#include "environment/open.hpp"

namespace cordon::background {
namespace {

void own_sandbox(Caller& caller, Job job) {
  environment::Sandbox opened;
  sandbox::Session& session = opened.session;
  const auto announce = [&] { caller.answer(sandbox::Acceptance{opened.warnings}, job.is_tied); };
  std::optional<JournaledRun> run;
  std::optional<WarmSandbox> warm;
  std::optional<Result> refused;
  try {
    if (job.request) job.plan.policy = sandbox::policy_for(job.plan.policy, *job.request);
    job.plan.tracks_changes = !job.request;
    if (!job.journaling.name.empty()) journal::require_free_name(job.journaling.name);
    std::unique_ptr<checkpoints::Restoration> start;
    job.source ? void(start = open_from_source(opened, job, caller.stop()))
               : opened.open(job.plan, caller.stop());
    job.env = opened.env();
    if (job.plan.cell) job.env["CORDON_VERIFICATION"] = "1";
    if (caller.stop().stop_requested()) throw Interrupted();
    if (!job.request) warm.emplace(opened, job, std::move(start));
    if (::chdir("/") != 0) os::throw_errno("chdir");
    if (job.request) run.emplace(session, *job.request, job.journaling);
  } catch (const std::exception& error) {
    refused = session.refused(error);
  }
  const auto& input = caller.descriptors;
  if (run)
    refused =
        run->run(input.empty() ? Stdin() : Descriptor{input[0].get()}, announce, caller.stop());
  if (refused) {
    session.close();
    return caller.answer(*refused);
  }
  announce();
  if (warm) warm->serve(caller.stop());
}

}  // namespace

Caller::Caller(os::Fd socket, const std::stop_token& stop)
    : stop_(stop, {}), connection_(std::in_place, std::move(socket)) {
  // A fetch, a pull or the wait for a cluster can take minutes.
  const auto tell = [this](protocol::Type type) {
    return [this, type](std::string_view message) {
      connection_.value().link().outbox().add(type, message);
      connection_.value().link().push();
    };
  };
  log::divert_info(tell(protocol::Type::err));
  log::divert_progress(tell(protocol::Type::out));
}

Assignment Caller::receive() {
  auto assignment = protocol::decode<Assignment>(connection_.value().receive_call(descriptors));
  on_hangup_.emplace(connection_.value().fd(), os::peer_closed, stop_);
  return assignment;
}

void Caller::answer(const Connection::Answer& answer, bool ties) {
  if (std::exchange(has_answer_, true)) return;
  log::divert_info({});
  log::divert_progress({});
  if (!ties) on_hangup_.reset();
  connection_.value().send_answer(answer);
  if (!ties) connection_.reset();
}

void own(os::Fd socket, const std::stop_token& stop) {
  Caller caller(std::move(socket), stop);
  try {
    const Assignment assignment = caller.receive();
    const Job* job = std::get_if<Job>(&assignment);
    job != nullptr ? own_sandbox(caller, *job)
                   : pool::serve(caller, std::get<pool::Job>(assignment));
  } catch (const std::exception& error) {
    caller.answer(Result{ending_of(error)});
  }
}

}  // namespace cordon::background
