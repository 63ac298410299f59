#include "sandbox/handshake.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "backend/engine/replies.hpp"
#include "base/host/environment.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"

namespace cordon::sandbox {
namespace {

using backend::StartFailure;
using os::Clock;

std::chrono::milliseconds start_patience(const policy::Plan& plan) {
  // On an image's first use, keep-id may copy all of it to change the owners.
  if (plan.keep_id && plan.policy.image != policy::host_image) return 10min;
  return std::clamp<std::chrono::milliseconds>(plan.policy.limits.timeout, host::probe_time(),
                                               3 * host::probe_time());
}

}  // namespace

BypassFifo::BypassFifo(const policy::Plan& plan, std::string target) : target_(std::move(target)) {
  const auto bind = plan.binds.find(target_);
  if (bind == plan.binds.end()) return;
  const char* path = bind->second.source.c_str();
  // Its folder is private, so the mode only lets the container's user in.
  if (::mkfifo(path, 0600) != 0 || ::chmod(path, 0666) != 0) os::throw_errno("mkfifo");
  // Two ends, so that once the tree is sent the reading one shows whether the supervisor lives.
  constexpr const char* what = "cannot open a named pipe";
  ends_.read = os::open_file(path, O_RDONLY | O_NONBLOCK, what);
  ends_.write = os::open_file(path, O_WRONLY | O_NONBLOCK, what);
  os::widen_pipe(ends_.write.get());
  if (target_ == plan.setup.fifo && !plan.setup.volumes().empty())
    os::widen_pipe(ends_.write.get(), 1 << 20);
}

os::Pipe BypassFifo::take_if_shared(const protocol::Attestation& found) {
  const os::Fd& fifo = ends_.read;
  const auto seen = found.identities.find(target_);
  // Its bind is read-only, so not even a command with its owner's uid can undo this.
  if (fifo && ::fchmod(fifo.get(), 0) != 0) os::throw_errno("cannot close a named pipe");
  struct stat own {};
  const bool shared =
      fifo && has_item(found.open_fifos, target_) && seen != found.identities.end() &&
      found.boot_id == os::boot_id() && ::fstat(fifo.get(), &own) == 0 &&
      protocol::file_id(own).device == seen->second.device && own.st_ino == seen->second.inode;
  return shared ? std::move(ends_) : os::Pipe();
}

Handshake::Handshake(backend::Channel& channel, const policy::Plan& plan,
                     const std::stop_token& stop)
    : channel_(channel), patience_(start_patience(plan)), stop_(stop) {
  protocol::Setup setup = plan.setup;
  setup.key = key_;
  channel_.link().outbox().add(setup);
  channel_.link().push();
}

void Handshake::fail_silent() {
  if (!channel_.has_ended())
    throw StartFailure(cat("no answer in ", format_duration(patience_)), true);
  // No command was sent, so whatever the client's exit code, nothing ran. It only explains why.
  const auto status = channel_.hang_up(Clock::now() + 5s);
  const std::string said = backend::gist(channel_.errors());
  throw StartFailure(!said.empty() ? said
                     : status      ? cat("it exited with ", *status)
                                   : "it closed its output");
}

protocol::Frame Handshake::expect(protocol::Type type) {
  try {
    const auto frame = channel_.receive(Clock::now() + patience_, stop_.get());
    if (!frame) fail_silent();
    if (frame->type == protocol::Type::fault) throw StartFailure(backend::gist(frame->payload));
    if (frame->type != type) throw protocol::Malformed("a frame came out of turn");
    return *frame;
  } catch (const protocol::Malformed&) {
    channel_.hang_up(Clock::now() + 5s);
    throw StartFailure(
        cat("its output is not the supervisor's. ", backend::gist(channel_.errors())));
  }
}

protocol::Attestation Handshake::attest() {
  const auto hello = expect(protocol::Type::hello).as<protocol::Hello>();
  if (hello.version != protocol::protocol_version)
    throw StartFailure("the supervisor speaks another version of the protocol");
  if (hello.encrypts) channel_.link().decrypt_input(key_);
  return expect(protocol::Type::attestation).as<protocol::Attestation>();
}

protocol::Attestation Handshake::attest_promptly() {
  const auto usual = std::exchange(patience_, host::probe_time() / 10);
  protocol::Attestation found = attest();
  patience_ = usual;
  return found;
}

void Handshake::accept(const protocol::Accepted& accepted) {
  channel_.link().outbox().add(accepted);
  channel_.link().push();
}

void Handshake::drain(protocol::Link& link) {
  const bool is_channel = &link == &channel_.link();
  const auto deadline = Clock::now() + patience_;
  // At least one look at the channel and the stop, even when the pipe takes everything at once.
  for (bool first = true; first || !link.outbox().empty(); first = false) {
    link.push();
    std::array others{pollfd{stop_.get(), POLLIN, 0},
                      is_channel ? pollfd{-1, 0, 0} : link.write_interest()};
    channel_.wait(link.outbox().empty() ? Clock::now() : deadline, others);
    if (others[0].revents != 0) throw Interrupted();
    // The supervisor has nothing to say yet but a fault, such as a full disk.
    if (channel_.has_ended()) expect(protocol::Type::fault);
    if (Clock::now() >= deadline) fail_silent();
  }
}

void Handshake::send_tree(const workspace::ScratchCopy& copy, workspace::Manifest* manifest,
                          os::Fd fifo) {
  std::optional<protocol::Link> bypass;
  if (fifo) bypass.emplace(os::Fd(), std::move(fifo));
  protocol::Link& link = bypass ? *bypass : channel_.link();
  copy.send(
      link.outbox(), [&] { drain(link); }, manifest);
  expect(protocol::Type::tree_stored);
}

}  // namespace cordon::sandbox
