#include "background/owner.hpp"

#include <unistd.h>

#include <system_error>

#include "background/connection.hpp"
#include "background/warm_server.hpp"
#include "cordon/json.hpp"
#include "environment/supplies.hpp"
#include "host/output_file.hpp"
#include "host/stop.hpp"
#include "journal/writer.hpp"
#include "sandbox/session.hpp"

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
    if (charter_.request) {
      run_command(*charter_.request);
    } else {
      tell_caller({.ending = Exited{}});
      serve_calls(session_, std::move(listener_), journal_->control_fd(), charter_.idle_timeout,
                  stop_.token());
      // An entry that stays tells `close` and `ps` that the container was not seen to go.
      if (session_.close() == Cleanup::confirmed) journal_->discard();
    }
  }

 private:
  void open() {
    charter_ = protocol::decode<Charter>(caller_->receive_call(input_));
    if (!charter_.result_file.empty()) result_file_.emplace(charter_.result_file);
    // Until the caller has its answer, nobody else knows the id.
    while_starting_.emplace(caller_->fd(), POLLRDHUP, stop_);
    environment::open(session_,
                      charter_.request ? sandbox::policy_for(charter_.policy, *charter_.request)
                                       : charter_.policy,
                      stop_.token());
    journal::Meta meta{.kind = charter_.request ? journal::Kind::run : journal::Kind::sandbox,
                       .started = std::chrono::system_clock::now(),
                       .workspace = session_.plan().policy.workspace,
                       .argv = charter_.request.value_or(Request()).argv,
                       .engine_program = session_.engine_program(),
                       .if_lost = {.ending = Lost{"the process that owned it was killed"},
                                   .sandbox = session_.report(),
                                   .warnings = session_.plan().warnings}};
    meta.if_lost.sandbox.cleanup = Cleanup::unconfirmed;
    journal_.emplace(charter_.id, meta, charter_.max_journal);
    if (!charter_.request) listener_ = listen_in(journal_->folder());
    if (::chdir("/") != 0) os::throw_errno("chdir");
    if (stop_.token().stop_requested()) throw Interrupted();
  }

  void run_command(const Request& request) {
    const host::StopOn kill(journal_->control_fd(), POLLIN, stop_);
    Io io{.on_output = [this](Stream stream,
                              std::string_view bytes) { return journal_->append(stream, bytes); },
          .on_started = [this] { tell_caller({.ending = Exited{}}); }};
    if (!input_.empty()) io.input = Descriptor{input_[0].get()};
    Result result = session_.run(request, io, stop_.token());
    const auto* cancelled = std::get_if<Cancelled>(&result.ending);
    if (std::holds_alternative<NotStarted>(result.ending) ||
        (cancelled != nullptr && !cancelled->started)) {
      return give_up(result);
    }
    // If it was lost before its start was seen, it may have run: the journal then says so.
    tell_caller({.ending = Exited{}});
    if (const auto& problem = journal_->problem()) result.ending = OutputLimit{*problem};
    result.sandbox.cleanup = session_.close();
    write_result_file(result);
    journal_->finish(std::move(result));
  }

  void write_result_file(Result& result) const {
    try {
      if (result_file_) result_file_->write(to_json(result) + '\n');
    } catch (const std::system_error& error) {
      result.warnings.emplace_back(error.what());
    }
  }

  void give_up(const Result& result) {
    session_.close();
    if (journal_) journal_->discard();
    tell_caller(result);
  }

  /// `Exited` stands for "it is yours, under the id that you chose".
  void tell_caller(Result result) {
    while_starting_.reset();
    result.warnings = session_.plan().warnings;
    if (caller_) caller_->send_result(result);
    caller_.reset();
  }

  host::EitherStop stop_;
  std::optional<Connection> caller_;
  std::optional<host::StopOn> while_starting_;
  Charter charter_;
  std::vector<os::Fd> input_;
  std::optional<journal::Writer> journal_;
  std::optional<host::OutputFile> result_file_;
  os::Fd listener_;
  sandbox::Session session_;
};

}  // namespace

void own(os::Fd caller, const std::stop_token& stop) {
  Owner(std::move(caller), stop).run();
}

}  // namespace cordon::background
