#include "background/callers.hpp"

#include <sys/socket.h>

#include <atomic>
#include <list>
#include <thread>

#include "background/journaled_run.hpp"
#include "background/keeper.hpp"
#include "base/host/files.hpp"
#include "base/host/stop.hpp"
#include "base/os/socket.hpp"
#include "base/text/strings.hpp"
#include "sandbox/connection.hpp"
#include "sandbox/session.hpp"
#include "verify/names/command.hpp"

namespace cordon::background {
namespace {

using os::Clock;

void refuse_changed_variables(const Policy& policy, const Request& request) {
  for (const auto& [name, value] : request.env) {
    const auto fixed = policy.env.find(name);
    if (fixed != policy.env.end() && fixed->second != value) {
      throw Refusal(Code::policy_denied,
                    cat("env: ", name, " was fixed when the sandbox was opened"),
                    "leave that variable out");
    }
  }
}

/// One caller, on a thread of its own. Destroying it cancels its command.
class Client {
 public:
  Client(Served& served, os::Fd socket, const os::Event& changed)
      : served_(served),
        changed_(changed),
        connection_(std::move(socket)),
        thread_(
            [this, ticket = served.sandbox.session.line_up()](const std::stop_token& stop) mutable {
              if (const auto result = serve(std::move(ticket), stop))
                connection_.send_answer(*result);
              is_done_ = true;
              changed_.set();
            }) {}

  bool is_done() const { return is_done_; }
  bool is_a_glance() const { return is_a_glance_; }
  /// Its command lasts, and the caller has been told so.
  bool has_left() const { return has_left_; }
  /// The caller closes its side to cancel, and so does its death.
  pollfd hangup() const {
    const bool is_watched = can_be_watched_ && !is_cancelled_ && !has_left_;
    return {is_watched ? connection_.fd() : -1, os::peer_closed, 0};
  }
  void cancel() {
    is_cancelled_ = true;
    protocol::Type last_word{};
    is_interrupt_ = ::recv(connection_.fd(), &last_word, 1, MSG_PEEK | MSG_DONTWAIT) == 1 &&
                    last_word == protocol::Type::interrupt;
    thread_.request_stop();
  }

 private:
  std::optional<Result> serve(sandbox::Ticket ticket, const std::stop_token& stop) {
    std::vector<os::Fd> descriptors;
    Call call;
    Io io;
    const Purpose& purpose = call.purpose;
    sandbox::RunOptions options{.controls = {.stop_is_interrupt = &is_interrupt_}};
    std::optional<JournaledRun> lasting;
    try {
      call = protocol::decode<Call>(connection_.receive_call(descriptors));
      if (!can_be_watched_.exchange(true)) changed_.set();
      refuse_changed_variables(session_.plan().policy, call.request);
      std::size_t next = 0;
      if (call.has_input) io.input = Descriptor{descriptors.at(next++).get()};
      if (call.has_out) io.out = Descriptor{descriptors.at(next++).get()};
      if (call.has_err) io.err = Descriptor{descriptors.at(next++).get()};
      if (call.has_resizes) options.controls.resizes = descriptors.at(next++).get();
      call.request.env.insert(job_.env.begin(), job_.env.end());
      call.request.env.merge(call.purpose.terminal_variables);
      if (purpose.tests >= 0) call.purpose.tests = descriptors.at(next++).get();
      if (purpose.kind > Purpose::Kind::shell) {
        std::string said = answer(purpose, std::move(ticket), stop);
        return Result{.ending = session_.is_open() ? Ending(Exited{}) : Lost{"it has closed"},
                      .out = {std::move(said)}};
      }
      if (purpose.kind != Purpose::Kind::queue || purpose.files || purpose.lasting ||
          purpose.tests >= 0)
        ticket.reset();
      if (purpose.lasting)
        lasting.emplace(session_, call.request, *purpose.lasting, job_.journaling.id);
    } catch (const std::exception& error) {
      return session_.refused(error);
    }
    const Keeper::Activity activity(served_.keeper, ticket != nullptr);
    if (lasting) return run_lasting(*lasting, io.input, stop);
    if (call.wants_start) io.on_started = [&] { relay(protocol::Type::started, {}, stop); };
    if (call.wants_output) {
      io.on_output = [&](Stream stream, std::string_view bytes) {
        return relay(stream == Stream::out ? protocol::Type::out : protocol::Type::err, bytes,
                     stop);
      };
    }
    if (purpose.files)
      return sandbox::file_runner(session_, call.request.user)(*purpose.files, io, stop);
    options.ticket = std::move(ticket);
    options.controls.terminal = purpose.terminal;
    options.is_lasting = purpose.kind == Purpose::Kind::shell;
    if (options.is_lasting) options.longest = job_.lasting_timeout;
    options.keeps_processes = purpose.keeps_processes;
    if (purpose.tests < 0) return session_.run(call.request, io, stop, std::move(options));
    const std::lock_guard lock(served_.naming);
    return verification::run_and_name_tests(served_.sandbox, call.request, io, std::move(options),
                                            purpose.tests, stop);
  }

  /// For a purpose without a command.
  std::string answer(const Purpose& purpose, sandbox::Ticket ticket, const std::stop_token& stop) {
    using enum Purpose::Kind;
    is_a_glance_ = purpose.kind == glance;
    if (purpose.kind < checkpoint) ticket.reset();
    if (ticket && !ticket->await(stop)) throw Interrupted();
    if (purpose.kind == collect || purpose.kind == glance) served_.keeper.look(stop);
    if (purpose.kind == variables) return protocol::encode(session_.plan().policy.env);
    if (purpose.kind == update) return protocol::encode(served_.keeper.update(stop));
    if (purpose.kind == checkpoint)
      return protocol::encode(
          served_.keeper.record(checkpoints::Extent::whole, purpose.name, stop));
    if (purpose.kind != restore) return "";

    auto wanted = std::make_unique<checkpoints::Restoration>(served_.store, purpose.name);
    wanted->require_contents();
    served_.keeper.record(checkpoints::Extent::written, "before-restore", stop,
                          &wanted->checkpoint());
    std::string summary = protocol::encode(wanted->checkpoint().summary);
    const std::lock_guard lock(served_.mutex);
    served_.wanted = std::move(wanted);
    served_.last_turn = std::move(ticket);
    return summary;
  }

  std::optional<Result> run_lasting(JournaledRun& run, const Stdin& input,
                                    const std::stop_token& stop) {
    const auto announce = [this] {
      if (has_left_.exchange(true)) return;
      connection_.send_answer(sandbox::Acceptance());
      changed_.set();
    };
    try {
      return run.run(input, announce, stop, {.is_lasting = true, .longest = job_.lasting_timeout});
    } catch (const std::exception&) {
      return std::nullopt;  // A journal without its exit record reads as lost. The others go on.
    }
  }

  bool relay(protocol::Type type, std::string_view bytes, const std::stop_token& stop) {
    protocol::Link& link = connection_.link();
    link.outbox().add(type, bytes);
    while (!link.flush(Clock::now() + 100ms)) {
      if (!link.can_write() || stop.stop_requested()) return false;
    }
    return true;
  }

  Served& served_;
  sandbox::Session& session_ = served_.sandbox.session;
  const Job& job_ = served_.job;
  const os::Event& changed_;
  Connection connection_;
  /// Some systems would report the call's own bytes as a hang-up.
  std::atomic<bool> can_be_watched_ = os::peer_closed != POLLIN;
  std::atomic<bool> is_done_ = false;
  std::atomic<bool> has_left_ = false;
  std::atomic<bool> is_a_glance_ = false;
  std::atomic<bool> is_interrupt_ = false;
  bool is_cancelled_ = false;
  std::jthread thread_;
};

}  // namespace

void serve_calls(Served& served, int listener, int control, const std::stop_token& stop) {
  sandbox::Session& session = served.sandbox.session;
  constexpr std::ptrdiff_t most_waiting = 100;  // Further callers wait in the socket's backlog.
  const host::StopFd stopped(stop);
  const os::Event changed;
  std::list<Client> clients;
  session.mark_as_warned();  // Whoever opened it has been told.
  for (auto last_used = Clock::now(); session.is_open();) {
    const auto waiting = std::count_if(clients.begin(), clients.end(),
                                       [](const Client& client) { return !client.has_left(); });
    std::vector<pollfd> entries{{control, POLLIN, 0},
                                {stopped.get(), POLLIN, 0},
                                {clients.empty() ? session.ended_fd() : -1, POLLIN, 0},
                                {changed.fd(), POLLIN, 0},
                                {waiting < most_waiting ? listener : -1, POLLIN, 0}};
    const std::size_t own_entries = entries.size();
    for (const Client& client : clients) entries.push_back(client.hangup());
    const bool is_idle = clients.empty() && !served.job.is_tied;
    if (!os::poll_until(entries, is_idle ? last_used + served.job.idle_timeout : os::never)) break;
    if (entries[0].revents != 0 || entries[1].revents != 0 || entries[2].revents != 0) break;

    if (const std::lock_guard lock(served.mutex); served.wanted) break;
    std::size_t index = own_entries;
    for (Client& client : clients) {
      if (entries[index++].revents != 0 && !client.has_left()) client.cancel();
    }
    if (entries[3].revents != 0) changed.clear();
    clients.remove_if([&](const Client& client) {
      const bool is_done = client.is_done();
      if (is_done && !client.is_a_glance()) last_used = Clock::now();
      return is_done;
    });
    if (entries[4].revents == 0) continue;
    os::Fd socket = os::accept_from(listener);
    if (socket && os::peer_is_same_user(socket.get()))
      clients.emplace_back(served, std::move(socket), changed);
  }
  for (auto client = clients.rbegin(); client != clients.rend(); ++client) client->cancel();
}

}  // namespace cordon::background
