#include "background/connection.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "host/ctrl_c.hpp"
#include "host/stop.hpp"
#include "journal/entry.hpp"
#include "journal/record.hpp"
#include "model/refusal.hpp"
#include "protocol/messages.hpp"

namespace cordon::background {
namespace {

using namespace std::chrono_literals;
using os::Clock;

constexpr auto patience = 30s;
constexpr std::size_t most_descriptors = 3;

template <class Attach>
os::Fd attach_in(const std::filesystem::path& folder, Attach attach) {
  const os::Fd place(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  sockaddr_un address{.sun_family = AF_UNIX};
  cat("/proc/self/fd/", place.get(), "/", journal::names::socket)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  os::Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (socket && attach(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    socket.reset();
  return socket;
}

/// One byte that carries the descriptors, ahead of the frames.
struct Envelope {
  Envelope() {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(most_descriptors * sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

os::Fd listen_in(const std::filesystem::path& folder) {
  os::Fd socket = attach_in(folder, ::bind);
  if (!socket || ::listen(socket.get(), SOMAXCONN) != 0)
    os::throw_errno("cannot listen on the sandbox's socket");
  return socket;
}

os::Fd connect_in(const std::filesystem::path& folder) {
  return attach_in(folder, ::connect);
}

bool peer_is_same_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == ::geteuid();
}

Connection::Connection(os::Fd socket)
    : socket_(std::move(socket)),
      link_(os::duplicate(socket_.get()), os::duplicate(socket_.get())) {}

bool Connection::send_call(const std::string& payload, const std::vector<int>& descriptors) {
  link_.outbox().add(protocol::Type::call, protocol::encode(std::pair<std::string, std::string>(
                                               CORDON_VERSION, payload)));
  Envelope envelope;
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  const std::size_t size = descriptors.size() * sizeof(int);
  *rights = {.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  if (size > 0) std::memcpy(CMSG_DATA(rights), descriptors.data(), size);
  envelope.header.msg_controllen = size > 0 ? CMSG_SPACE(size) : 0;
  return ::sendmsg(fd(), &envelope.header, MSG_NOSIGNAL) == 1 &&
         link_.flush(Clock::now() + patience);
}

std::string Connection::receive_call(std::vector<os::Fd>& descriptors) {
  Envelope envelope;
  const auto deadline = Clock::now() + patience;
  if (!os::wait_readable(fd(), deadline) ||
      ::recvmsg(fd(), &envelope.header, MSG_CMSG_CLOEXEC) != 1)
    throw Interrupted();
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
      rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    std::vector<int> numbers((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::copy_n(reinterpret_cast<const int*>(CMSG_DATA(rights)), numbers.size(), numbers.begin());
    for (const int number : numbers) descriptors.emplace_back(number);
  }
  auto frame = link_.receive(deadline);
  if (!frame) throw Interrupted();
  if (protocol::take<std::string>(frame->payload) != CORDON_VERSION) {
    throw Refusal(Code::start_failed,
                  "the background process is Cordon " CORDON_VERSION
                  ", and its caller is another release",
                  "use one release for both; close a warm sandbox and open a new one");
  }
  return protocol::decode<std::string>(frame->payload);
}

void Connection::send_result(const Result& result) {
  const std::string record = document::serialize(journal::to_record(result));
  for (std::size_t at = 0; at < record.size(); at += protocol::chunk_size) {
    link_.outbox().add(protocol::Type::reply,
                       std::string_view(record).substr(at, protocol::chunk_size));
  }
  link_.outbox().add(protocol::Type::reply);
  link_.flush(Clock::now() + patience);
}

std::optional<Result> Connection::receive_result(const Io& io, const std::stop_token& stop) {
  const host::StopFd stopped(stop);
  auto deadline = os::never;
  const auto cancel = [&] {
    if (host::ctrl_c_was_pressed && deadline == os::never) {
      link_.outbox().add(protocol::Type::interrupt);
      link_.push();
    }
    ::shutdown(fd(), SHUT_WR);
    deadline = std::min(deadline, Clock::now() + patience);
  };
  std::string record;
  for (;;) {
    while (const auto frame = link_.next()) {
      if (frame->type == protocol::Type::reply && frame->payload.empty()) {
        const document::Value document = document::parse(record);
        return journal::from_record(document::Field(document));
      }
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
    if (!link_.can_read() || !os::poll_until(entries, deadline)) return std::nullopt;
    link_.transfer(entries[0], {});
    if (entries[1].revents != 0) cancel();
  }
}

}  // namespace cordon::background
