#include "background/owner.hpp"

#include <unistd.h>

#include "background/connection.hpp"
#include "background/journaled_run.hpp"
#include "background/warm_sandbox.hpp"
#include "environment/supplies.hpp"
#include "host/stop.hpp"
#include "os/socket.hpp"

namespace cordon::background {
namespace {

class Owner {
 public:
  Owner(os::Fd caller, const std::stop_token& stop)
      : stop_(stop, {}), caller_(std::in_place, std::move(caller)) {}

  void run() {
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
    environment::open(
        session_, job_.request ? sandbox::policy_for(job_.policy, *job_.request) : job_.policy,
        stop_.token(), job_.request ? environment::Tracking::none : environment::Tracking::changes,
        job_.lending);
    if (::chdir("/") != 0) os::throw_errno("chdir");
    if (stop_.token().stop_requested()) throw Interrupted();
    if (job_.request) {
      run_.emplace(session_, *job_.request, job_.journaling);
    } else {
      warm_.emplace(session_, job_);
    }
  }

  void announce() {
    if (!job_.is_tied) on_hangup_.reset();
    if (caller_) caller_->send_acceptance(session_.plan().warnings);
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
  std::optional<JournaledRun> run_;
  std::optional<WarmSandbox> warm_;
};

}  // namespace

void own(os::Fd caller, const std::stop_token& stop) {
  Owner(std::move(caller), stop).run();
}

}  // namespace cordon::background
