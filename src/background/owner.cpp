#include "background/owner.hpp"

#include <unistd.h>

#include "background/connection.hpp"
#include "background/journaled_run.hpp"
#include "background/warm_sandbox.hpp"
#include "base/host/log.hpp"
#include "base/host/stop.hpp"
#include "base/os/socket.hpp"
#include "base/text/strings.hpp"
#include "environment/supplies.hpp"
#include "preflight/preflight.hpp"
#include "services/services.hpp"

namespace cordon::background {
namespace {

class Owner {
 public:
  Owner(os::Fd caller, const std::stop_token& stop)
      : stop_(stop, {}), caller_(std::in_place, std::move(caller)) {}

  void run() {
    // A pull, or the wait for a cluster, can take minutes.
    log::divert_info([this](std::string_view message) {
      if (!caller_) return;
      caller_->link().outbox().add(protocol::Type::err, message);
      caller_->link().push();
    });
    try {
      open();
    } catch (const std::exception& error) {
      return give_up(session_.refused(error));
    }
    if (run_) {
      const auto refused = run_->run(
          input_.empty() ? Stdin() : Descriptor{input_[0].get()}, [this] { announce(); },
          stop_.token());
      if (refused) give_up(*refused);
      return;
    }
    announce();
    if (warm_) warm_->serve(stop_.token());
  }

 private:
  void open() {
    job_ = protocol::decode<Job>(caller_->receive_call(input_));
    // Until the caller has its answer, nobody else knows the id.
    on_hangup_.emplace(caller_->fd(), os::peer_closed, stop_);
    if (job_.profile) {
      open_for(*job_.profile);
    } else {
      environment::open(
          session_, job_.request ? sandbox::policy_for(job_.policy, *job_.request) : job_.policy,
          stop_.token(),
          job_.request ? environment::Tracking::none : environment::Tracking::changes,
          job_.lending);
    }
    if (::chdir("/") != 0) os::throw_errno("chdir");
    if (stop_.token().stop_requested()) throw Interrupted();
    if (job_.request) {
      run_.emplace(session_, *job_.request, job_.journaling);
    } else {
      warm_.emplace(session_, job_);
    }
  }

  /// As a verification would, but what its preflight finds only warns.
  void open_for(const project::Profile& profile) {
    auto supplies = environment::supply(job_.policy, job_.lending.value_or(environment::Lending()),
                                        stop_.token());
    supplies.additions.tracks_changes = true;
    supplies.additions.services = environment::shapes_of(profile.services);
    session_.open(supplies.policy, stop_.token(), supplies.additions);
    try {
      const environment::Preflight preflight(session_, supplies, profile, stop_.token());
      job_.env = preflight.env();
      job_.env["CORDON_VERIFICATION"] = "1";
      warnings_ = preflight.problems();
      services_.start(profile.services, job_.policy, supplies, stop_.token());
    } catch (const project::NotRun& failure) {
      throw Refusal(failure.reason() ? failure.reason()->code : Code::start_failed,
                    environment::in_one_line(failure.what()), "mend that, or leave out --profile");
    }
    services_.warn_of_failures();
  }

  void announce() {
    append(warnings_, session_.plan().warnings);
    if (!job_.is_tied) on_hangup_.reset();
    if (caller_) caller_->send_acceptance(warnings_);
    if (!job_.is_tied) caller_.reset();
  }

  void give_up(const Result& result) {
    session_.close();
    on_hangup_.reset();
    caller_->send_result(result);
  }

  host::EitherStop stop_;
  std::optional<Connection> caller_;
  std::optional<host::StopOn> on_hangup_;
  Job job_;
  std::vector<os::Fd> input_;
  sandbox::Session session_;
  environment::Services services_{session_};
  std::vector<std::string> warnings_;
  std::optional<JournaledRun> run_;
  std::optional<WarmSandbox> warm_;
};

}  // namespace

void own(os::Fd caller, const std::stop_token& stop) {
  Owner(std::move(caller), stop).run();
}

}  // namespace cordon::background
