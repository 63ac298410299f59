#include "sandbox/session.hpp"

#include <utility>
#include "base/host/environment.hpp"
#include "base/host/stop.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "policy/denial.hpp"
#include "policy/enforcement.hpp"
#include "policy/exec.hpp"
#include "sandbox/classify.hpp"

namespace cordon::sandbox {
namespace {

using backend::Health;

Refusal no_longer_open(const std::string& cause = "") {
  return {Code::start_failed,
          cat("the sandbox is no longer open", cause.empty() ? "" : ": ", cause), "open a new one"};
}

/// Whether the supervisor is dead, and died before it took the command that had this FIFO.
bool died_without_receipt(int fifo) {
  pollfd entry{fifo, POLLIN, 0};
  return os::poll_until({&entry, 1}, os::Clock::now() + std::chrono::seconds(1)) &&
         entry.revents == POLLHUP;
}

void add_tally(Result& result, gateway::Tally tally) {
  if (tally.has_refusal()) result.sandbox.denied = Denial::network;
  result.connections = std::move(tally.connections);
  append(result.warnings, tally.notes);
}

}  // namespace

/// Counts this thread as being in run().
class Session::Caller {
 public:
  Caller(Session& session, bool is_lasting) : session_(session), is_lasting_(is_lasting) {
    const std::lock_guard lock(session_.mutex_);
    if (is_lasting_ && session_.lasting_ == most_lasting) {
      throw Refusal(Code::start_failed,
                    cat("the sandbox already runs ", most_lasting, " lasting processes"),
                    "end one, or open another sandbox");
    }
    if (!session_.callers_.insert(std::this_thread::get_id()).second) {
      throw Refusal(Code::invalid_request, "a callback cannot run a command in its own sandbox",
                    "run it once this command has ended");
    }
    if (is_lasting_) ++session_.lasting_;
  }
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() {
    const std::lock_guard lock(session_.mutex_);
    session_.callers_.erase(std::this_thread::get_id());
    if (is_lasting_) --session_.lasting_;
    session_.changed_.notify_all();
  }

 private:
  Session& session_;
  bool is_lasting_;
};

/// The FIFO serves one stream at a time. The queue's last command may still be reading from it.
class Session::FifoGrant {
 public:
  FifoGrant(Session& session, bool is_wanted) : session_(session) {
    std::unique_lock lock(session_.mutex_);
    is_held_ = is_wanted && session_.changed_.wait_for(lock, std::chrono::milliseconds(20), [this] {
      return !session_.fifo_is_granted_;
    });
    if (is_held_) session_.fifo_is_granted_ = true;
  }
  FifoGrant(const FifoGrant&) = delete;
  FifoGrant& operator=(const FifoGrant&) = delete;
  ~FifoGrant() {
    const std::lock_guard lock(session_.mutex_);
    if (is_held_) session_.fifo_is_granted_ = false;
    session_.changed_.notify_all();
  }

  bool is_held() const { return is_held_; }

 private:
  Session& session_;
  bool is_held_ = false;
};

Session::~Session() {
  close();
}

void Session::open(const Policy& policy, const std::stop_token& stop,
                   const policy::Additions& additions, const Session* owner) {
  launched_ = launch(policy, additions, report_, stop,
                     owner != nullptr ? owner->launched_.backend.get() : nullptr);
  if (plan().mode() == Mode::workspace_write)
    tripwire_.emplace(plan().policy.workspace, launched_.tree);
  const bool is_bound = plan().mode() == Mode::read_only || plan().mode() == Mode::workspace_write;
  if (is_bound && (additions.is_for_project || additions.tracks_changes) &&
      !plan().additions.service_of)
    late_secrets_.emplace(plan(), launched_.tree);
  if (!report_.unenforced.empty())
    launched_.plan.warnings.push_back(policy::partial_warning(report_));
  if (!plan().additions.services.empty() && !plan().additions.service_of)
    input_for_services_ = os::duplicate(launched_.channel->link().output_fd());
  streams_.emplace(*launched_.channel, launched_.gateway.get(), std::move(launched_.input_fifo));
  is_open_ = true;
}

Result Session::run(const Request& request, const Io& io, const std::stop_token& stop,
                    RunOptions options) {
  if (options.is_lasting) options.ticket.reset();
  if (!options.is_lasting && !options.ticket) options.ticket = line_up();
  Exchanged done;
  std::optional<gateway::Tallies::Watch> watch;
  try {
    const Caller caller(*this, options.is_lasting);
    protocol::Exec exec = policy::make_exec(plan(), request, options.longest);
    const host::EitherStop either(stop, is_open_ ? closing_.get_token() : std::stop_token());
    if (either.token().stop_requested() ||
        (options.ticket && !options.ticket->await(either.token())))
      throw Interrupted();
    if (!is_open_) throw no_longer_open();
    std::optional<workspace::LateSecrets::Command> command;
    if (late_secrets_) require_none(command.emplace(*late_secrets_).exposed());
    if (launched_.gateway) watch.emplace(launched_.gateway->tallies());
    done = send(std::move(exec), io, either.token(), options);
  } catch (const std::exception& error) {
    return refused(error);
  }
  // Outside the block above: from here on, no fault may be reported as "not started".
  options.ticket.reset();
  if (closing_.stop_requested()) close();  // A callback may have asked for that.
  complete(done.result, request, !options.files);
  const bool is_the_users = !options.files && !options.fetch && !options.is_question;
  const bool has_failed = std::holds_alternative<Exited>(done.result.ending)
                              ? !done.result.succeeded()
                              : std::holds_alternative<Signaled>(done.result.ending);
  // The look takes milliseconds, so a quick success goes without it.
  const bool needs_all_files =
      is_the_users ? has_failed || (done.result.succeeded() && done.result.duration >= 100ms)
                   : options.files && options.files->kind == protocol::FileJob::Kind::list_all;
  if (needs_all_files && !has_whole_copy())
    done.result.ending = Lost{"files of the sandbox were deleted from Cordon's cache while it ran"};
  if (is_the_users && has_failed && !hidden_warning().empty())
    done.result.warnings.push_back(hidden_warning());
  if (watch) add_tally(done.result, watch->so_far());
  return std::move(done.result);
}

// A container can be dead long before its engine's client says so, and a command sent meanwhile
// would be lost. With the FIFO, a receipt tells afterwards. Without it, the supervisor is asked
// first.
Exchanged Session::send(protocol::Exec exec, const Io& io, const std::stop_token& stop,
                        RunOptions& options) {
  exec.grace = options.grace.value_or(host::stop_grace());
  exec.is_lasting = options.is_lasting;
  exec.keeps_processes = options.keeps_processes;
  exec.fetch = options.fetch;
  exec.files = options.files;
  exec.awaited_port = options.awaited_port;
  exec.terminal = options.controls.terminal;
  const FifoGrant grant(*this, launched_.fifo && !exec.is_lasting && !exec.terminal);
  exec.uses_fifo = grant.is_held();
  if (!exec.uses_fifo || streams_->has_failed()) require_an_answer(stop);
  Streams::Handle stream(*streams_, [&options](const protocol::Frame& last) {
    if (is_settled(last)) options.ticket.reset();
    if (options.on_ended) options.on_ended();
  });
  const int fifo = exec.uses_fifo ? launched_.fifo.get() : -1;
  Exchanged done = exchange(stream, fifo, plan(), std::move(exec), io, stop, options.controls);
  if (done.is_settled) return done;
  if (std::holds_alternative<Lost>(done.result.ending)) {
    done.result.ending = cause_of_loss().value_or(done.result.ending);
    if (std::holds_alternative<OutOfMemory>(done.result.ending)) {
      done.result.sandbox.limit = Limit::memory;
      done.result.warnings.push_back(limit_warning(Limit::memory, plan().policy.limits, {}));
    }
  }
  remove(Health::silent);
  if (fifo >= 0 && !done.was_received && died_without_receipt(fifo)) {
    if (std::holds_alternative<Cancelled>(done.result.ending)) throw Interrupted();
    throw no_longer_open();
  }
  return done;
}

bool Session::exchange_one(protocol::Type type, std::string_view payload,
                           os::Clock::time_point deadline, const std::stop_token& stop) {
  Streams::Handle stream(*streams_);
  const host::StopFd stopped(stop);
  stream.send(type, payload);
  std::array entries{pollfd{stream.ready_fd(), POLLIN, 0}, pollfd{stopped.get(), POLLIN, 0}};
  return !streams_->has_failed() && os::poll_until(entries, deadline);
}

void Session::await_change(const std::stop_token& stop) {
  exchange_one(protocol::Type::watch, {}, os::never, stop);
}

void Session::make_room() {
  std::string folders;
  for (const char* folder : {"/dev/shm", "/tmp", policy::inside::home}) {
    // One of the operator's mounts is the host's.
    if (!plan().binds.contains(folder) && folder != plan().setup.workspace)
      folders += cat(folder, '\0');
  }
  exchange_one(protocol::Type::make_room, folders, os::Clock::now() + host::probe_time(), {});
}

void Session::require_an_answer(const std::stop_token& stop) {
  const bool came =
      exchange_one(protocol::Type::ping, {}, os::Clock::now() + host::probe_time(), stop);
  if (stop.stop_requested()) throw Interrupted();
  if (came && !streams_->has_failed()) return;
  const auto cause = cause_of_loss();
  remove(Health::silent);
  throw no_longer_open(cause && std::holds_alternative<Lost>(*cause) ? std::get<Lost>(*cause).detail
                                                                     : "");
}

void Session::require_none(const std::vector<std::string>& exposed) {
  if (exposed.empty()) return;
  remove(Health::answering);
  throw Refusal(Code::not_enforced,
                cat(quote(exposed.front()),
                    " appeared on the host after the sandbox had opened, and "
                    "cannot be hidden in it, so it has been closed"),
                "open a new one");
}

void Session::complete(Result& result, const Request& request, bool is_a_command) {
  const std::lock_guard lock(mutex_);
  const auto limit = result.sandbox.limit;
  result.sandbox = report_;
  result.sandbox.limit = limit;
  if (!is_a_command) return;
  result.sandbox.denied =
      policy::guess_denial(result.ending, result.err,
                           {.filesystem = plan().mode() != Mode::danger_full_access,
                            .network = plan().policy.network == Network::none,
                            .spawn = plan().policy.no_spawn || request.no_spawn});
  result.warnings.insert(result.warnings.begin(), plan().warnings.begin(), plan().warnings.end());
  if (has_warned_.exchange(true))
    std::erase(result.warnings, policy::partial_warning(result.sandbox));
  if (tripwire_) append(result.warnings, tripwire_->check());
  append(result.warnings, later_warnings_);
}

// A copy is made without a look into the folders that git ignores, so only a failure pays for one.
const std::string& Session::hidden_warning() {
  std::call_once(looked_for_secrets_, [this] {
    const auto found = guarded([this] {
      return plan().mode() == Mode::scratch && !plan().additions.service_of
                 ? workspace::Secrets(plan().policy).find_hidden(closing())
                 : launched_.tree.secrets;
    });
    if (found) hidden_warning_ = workspace::hidden_warning(*found);
  });
  return hidden_warning_;
}

policy::ServiceOf Session::take_services(std::function<Cleanup()> close_them) {
  const std::lock_guard lock(mutex_);
  if (!is_open_) throw no_longer_open();
  close_services_ = std::move(close_them);
  return {.owner_id = plan().id,
          .net_namespace = launched_.net_namespace,
          .host_user_ids = plan().host_user_ids,
          .owners_input = input_for_services_.get(),
          .has_name_server = plan().has_name_server()};
}

std::optional<Ending> Session::cause_of_loss() const {
  return streams_->went_away() ? launched_.backend->cause_of_loss() : std::nullopt;
}

void Session::add_warning(const std::string& warning) {
  const std::lock_guard lock(mutex_);
  later_warnings_.push_back(warning);
}

void Session::remove(Health health, Removal removal) {
  is_open_ = false;
  std::call_once(removed_, [&] {
    if (streams_) streams_->stop();
    if (launched_.gateway) launched_.gateway->stop();
    std::unique_lock lock(mutex_);
    const auto close_services = std::exchange(close_services_, {});
    lock.unlock();
    bool is_gone = !close_services || close_services() == Cleanup::confirmed;
    input_for_services_.reset();
    // Each command has ended with the supervisor's word that its processes are dead.
    const bool is_pending = removal == Removal::may_go_on && is_gone && launched_.leave_to_pool();
    if (!is_pending && launched_.channel && launched_.remove(health) != Cleanup::confirmed)
      is_gone = false;
    lock.lock();
    if (!is_gone || is_pending) report_.cleanup = Cleanup::unconfirmed;
    report_.removal_pending = is_pending;
  });
}

void Session::close_without_waiting(SandboxReport& last) {
  last.cleanup = close(Removal::may_go_on);
  last.removal_pending = report().removal_pending;
}

Cleanup Session::close(Removal removal) {
  closing_.request_stop();
  {
    std::unique_lock lock(mutex_);
    // A callback's own run() removes it on its way out.
    if (callers_.contains(std::this_thread::get_id())) return Cleanup::unconfirmed;
    changed_.wait(lock, [this] { return callers_.empty(); });
  }
  remove(Health::answering, removal);
  return report().cleanup;
}

SandboxReport Session::report() const {
  const std::lock_guard lock(mutex_);
  return report_;
}

Result Session::refused(const std::exception& error) const {
  return {.ending = ending_of(error), .sandbox = report()};
}

}  // namespace cordon::sandbox
