#include "sandbox/connection.hpp"

#include <sys/socket.h>

#include <array>

#include "base/host/stop.hpp"
#include "base/model/refusal.hpp"
#include "base/os/socket.hpp"
#include "base/text/strings.hpp"
#include "protocol/messages.hpp"
#include "sandbox/record.hpp"

namespace cordon::sandbox {
namespace {

using os::Clock;

/// With the protocol's version too, for builds between two releases.
std::string release() {
  return cat(CORDON_VERSION, "/", protocol::protocol_version);
}

}  // namespace

Connection::Connection(os::Fd socket)
    : socket_(std::move(socket)),
      link_(os::duplicate(socket_.get()), os::duplicate(socket_.get())) {}

bool Connection::send_call(const std::string& payload, const std::vector<int>& descriptors,
                           std::chrono::milliseconds patience) {
  link_.outbox().add(protocol::Type::call,
                     protocol::encode(std::pair<std::string, std::string>(release(), payload)));
  return os::send_descriptors(fd(), descriptors) && link_.flush(Clock::now() + patience);
}

std::string Connection::receive_call(std::vector<os::Fd>& descriptors,
                                     std::chrono::milliseconds patience,
                                     const std::stop_token& stop) {
  const auto deadline = os::deadline_in(patience);
  const host::StopFd stopped(stop);
  std::array entries{pollfd{fd(), POLLIN, 0}, pollfd{stopped.get(), POLLIN, 0}};
  if (!os::poll_until(entries, deadline) || entries[0].revents == 0 ||
      !os::receive_descriptors(fd(), descriptors))
    throw Interrupted();
  auto frame = link_.receive(deadline);
  if (!frame) throw Interrupted();
  if (protocol::take<std::string>(frame->payload) != release()) {
    throw Refusal(Code::start_failed,
                  "the background process is Cordon " CORDON_VERSION
                  ", and its caller is another release",
                  "use one release for both; close a warm sandbox and open a new one");
  }
  return protocol::decode<std::string>(frame->payload);
}

void Connection::send_answer(const Answer& answer) {
  // JSON, since a caller of any release must be able to read that it is refused.
  const auto* result = std::get_if<Result>(&answer);
  const std::string record = result != nullptr ? document::serialize(to_record(*result)) : "";
  if (const auto* acceptance = std::get_if<Acceptance>(&answer))
    link_.outbox().add(protocol::Type::accepted, protocol::encode(*acceptance));
  for (std::size_t at = 0; at < record.size(); at += protocol::chunk_size) {
    link_.outbox().add(protocol::Type::reply,
                       std::string_view(record).substr(at, protocol::chunk_size));
  }
  if (result != nullptr) link_.outbox().add(protocol::Type::reply);
  link_.flush(Clock::now() + usual_patience);
}

Connection::Answer Connection::receive_answer(const Io& io, const std::stop_token& stop) {
  const host::StopFd stopped(stop);
  auto deadline = os::never;
  const auto cancel = [&] {
    if (host::ctrl_c_was_pressed && deadline == os::never) {
      link_.outbox().add(protocol::Type::interrupt);
      link_.push();
    }
    ::shutdown(fd(), SHUT_WR);
    deadline = std::min(deadline, Clock::now() + usual_patience);
  };
  std::string record;
  for (;;) {
    while (const auto frame = link_.next()) {
      if (frame->type == protocol::Type::reply && frame->payload.empty()) {
        const document::Value document = document::parse(record);
        return from_record(document::Field(document));
      }
      if (frame->type == protocol::Type::accepted)
        return protocol::decode<Acceptance>(frame->payload);
      if (frame->type == protocol::Type::reply) {
        record += frame->payload;
      } else if (frame->type == protocol::Type::started) {
        if (io.on_started) io.on_started();
      } else if (io.on_output &&
                 !io.on_output(frame->type == protocol::Type::out ? Stream::out : Stream::err,
                               frame->payload)) {
        cancel();
      }
    }
    std::array entries{link_.read_interest(),
                       pollfd{deadline == os::never ? stopped.get() : -1, POLLIN, 0}};
    if (!link_.can_read() || !os::poll_until(entries, deadline)) return {};
    link_.transfer(entries[0], {});
    if (entries[1].revents != 0) cancel();
  }
}

}  // namespace cordon::sandbox
