#include "background/warm_server.hpp"

#include <sys/eventfd.h>
#include <sys/socket.h>

#include <atomic>
#include <list>
#include <thread>

#include "background/connection.hpp"
#include "host/stop.hpp"
#include "text/strings.hpp"

namespace cordon::background {
namespace {

using namespace std::chrono_literals;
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
class Guest {
 public:
  Guest(sandbox::Session& session, os::Fd socket, int on_done)
      : connection_(std::move(socket)),
        thread_([this, &session, on_done,
                 place = session.line_up()](const std::stop_token& stop) mutable {
          connection_.send_result(serve(session, std::move(place), stop));
          is_done_ = true;
          ::eventfd_write(on_done, 1);
        }) {}

  bool is_done() const { return is_done_; }
  /// The caller closes its side to cancel, and so does its death.
  pollfd hangup() const { return {is_cancelled_ ? -1 : connection_.fd(), POLLRDHUP, 0}; }
  void cancel() {
    is_cancelled_ = true;
    protocol::Type last_word{};
    is_interrupt_ = ::recv(connection_.fd(), &last_word, 1, MSG_PEEK | MSG_DONTWAIT) == 1 &&
                    last_word == protocol::Type::interrupt;
    thread_.request_stop();
  }

 private:
  Result serve(sandbox::Session& session, sandbox::Session::Place place,
               const std::stop_token& stop) {
    std::vector<os::Fd> descriptors;
    Call call;
    Io io;
    try {
      call = protocol::decode<Call>(connection_.receive_call(descriptors));
      refuse_changed_variables(session.plan().policy, call.request);
      std::size_t next = 0;
      if (call.has_input) io.input = Descriptor{descriptors.at(next++).get()};
      if (call.has_out) io.out = Descriptor{descriptors.at(next++).get()};
      if (call.has_err) io.err = Descriptor{descriptors.at(next++).get()};
    } catch (const std::exception& error) {
      return session.refused(error);
    }
    if (call.wants_frames) {
      io.on_started = [&] { relay(protocol::Type::started, {}, stop); };
      io.on_output = [&](Stream stream, std::string_view bytes) {
        return relay(stream == Stream::out ? protocol::Type::out : protocol::Type::err, bytes,
                     stop);
      };
    }
    return session.run(call.request, io, stop, std::move(place), is_interrupt_);
  }

  bool relay(protocol::Type type, std::string_view bytes, const std::stop_token& stop) {
    protocol::Link& link = connection_.link();
    link.outbox().add(type, bytes);
    while (!link.flush(Clock::now() + 100ms)) {
      if (!link.can_write() || stop.stop_requested()) return false;
    }
    return true;
  }

  Connection connection_;
  std::atomic<bool> is_done_ = false;
  std::atomic<bool> is_interrupt_ = false;
  bool is_cancelled_ = false;
  std::jthread thread_;
};

}  // namespace

void serve_calls(sandbox::Session& session, os::Fd listener, int control,
                 std::chrono::milliseconds idle_timeout, const std::stop_token& stop) {
  constexpr std::size_t most_guests = 100;  // Further callers wait in the socket's backlog.
  const host::StopFd stopped(stop);
  const os::Fd done = os::checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd");
  std::list<Guest> guests;
  session.mark_as_warned();  // Whoever opened it has been told.
  while (session.is_open()) {
    std::vector<pollfd> entries{{control, POLLIN, 0},
                                {stopped.get(), POLLIN, 0},
                                {guests.empty() ? session.ended_fd() : -1, POLLIN, 0},
                                {done.get(), POLLIN, 0},
                                {guests.size() < most_guests ? listener.get() : -1, POLLIN, 0}};
    const std::size_t own_entries = entries.size();
    for (const Guest& guest : guests) entries.push_back(guest.hangup());
    if (!os::poll_until(entries, guests.empty() ? Clock::now() + idle_timeout : os::never)) break;
    if (entries[0].revents != 0 || entries[1].revents != 0 || entries[2].revents != 0) break;

    std::size_t index = own_entries;
    for (Guest& guest : guests) {
      if (entries[index++].revents != 0) guest.cancel();
    }
    eventfd_t count = 0;
    if (entries[3].revents != 0) ::eventfd_read(done.get(), &count);
    guests.remove_if([](const Guest& guest) { return guest.is_done(); });
    if (entries[4].revents == 0) continue;
    os::Fd socket(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket && peer_is_same_user(socket.get()))
      guests.emplace_back(session, std::move(socket), done.get());
  }
  // Those who are already in the backlog are told that nothing ran.
  ::shutdown(listener.get(), SHUT_RD);
  os::set_nonblocking(listener.get());
  for (auto guest = guests.rbegin(); guest != guests.rend(); ++guest) guest->cancel();
  while (os::Fd socket{::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    Connection(std::move(socket))
        .send_result(session.refused(
            Refusal(Code::start_failed, "the sandbox is closing", "open a new one")));
  }
}

}  // namespace cordon::background
