#include "background/owner.hpp"

#include <unistd.h>

#include "background/connection.hpp"
#include "background/journaled_run.hpp"
#include "background/warm_server.hpp"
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
      if (sandbox_entry_) sandbox_entry_->discard();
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
    os::raise_open_files_limit();  // Each lasting process takes a dozen.
    serve_calls(session_, job_, std::move(listener_), sandbox_entry_->control_fd(), stop_.token());
    // An entry that stays tells `close` and `ps` that the container was not seen to go.
    if (session_.close() == Cleanup::confirmed) sandbox_entry_->discard();
  }

 private:
  void open() {
    job_ = protocol::decode<Job>(caller_->receive_call(input_));
    // Until the caller has its answer, nobody else knows the id.
    while_starting_.emplace(caller_->fd(), os::peer_closed, stop_);
    environment::open(session_,
                      job_.request ? sandbox::policy_for(job_.policy, *job_.request) : job_.policy,
                      stop_.token());
    if (::chdir("/") != 0) os::throw_errno("chdir");
    if (stop_.token().stop_requested()) throw Interrupted();
    if (job_.request) {
      run_.emplace(session_, *job_.request, job_.journaling);
      return;
    }
    sandbox_entry_.emplace(job_.journaling.id, meta_of(session_));
    listener_ = os::listen_in(sandbox_entry_->folder(), journal::names::socket);
    if (!listener_) os::throw_errno("cannot listen on the sandbox's socket");
  }

  void announce() {
    while_starting_.reset();
    if (caller_) caller_->send_acceptance(session_.plan().warnings);
    caller_.reset();
  }

  void give_up(const Result& result) {
    session_.close();
    while_starting_.reset();
    caller_->send_result(result);
  }

  host::EitherStop stop_;
  std::optional<Connection> caller_;
  std::optional<host::StopOn> while_starting_;
  Job job_;
  std::vector<os::Fd> input_;
  std::optional<journal::Writer> sandbox_entry_;
  os::Fd listener_;
  sandbox::Session session_;
  std::optional<JournaledRun> run_;
};

}  // namespace

void own(os::Fd caller, const std::stop_token& stop) {
  Owner(std::move(caller), stop).run();
}

}  // namespace cordon::background
