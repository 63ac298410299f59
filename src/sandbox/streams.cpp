#include "sandbox/streams.hpp"

#include "backend/replies.hpp"
#include "text/strings.hpp"

namespace cordon::sandbox {
namespace {

using protocol::Type;

/// Credit keeps a queue far below this, but the supervisor's frames are not trusted.
constexpr std::size_t most_queued = 8U << 20U;

}  // namespace

Streams::Streams(backend::Channel& channel)
    : channel_(channel), thread_([this](const std::stop_token& stop) { loop(stop); }) {}

void Streams::loop(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  try {
    while (!stop.stop_requested()) {
      while (const auto frame = channel_.link().next()) route(*frame);
      if (channel_.has_ended()) {
        channel_.hang_up(os::Clock::now() + std::chrono::seconds(1));
        const std::string said = backend::gist(channel_.errors());
        return fail(cat("the sandbox went away", said.empty() ? "" : ": ", said));
      }
      std::array<pollfd, backend::Channel::interest_count + 1> entries{};
      channel_.prepare(entries);
      entries.back() = {wake_.fd(), POLLIN, 0};
      lock.unlock();
      os::poll_until(entries, os::never);
      lock.lock();
      if (entries.back().revents != 0) wake_.clear();
      channel_.transfer(entries);
    }
    fail("the sandbox was closed");
  } catch (const std::exception& error) {
    if (!lock) lock.lock();
    fail(error.what());
  }
}

void Streams::route(const protocol::Frame& frame) {
  if (frame.type == Type::fault)
    throw std::runtime_error("the supervisor gave up: " + backend::gist(frame.payload));
  const auto found = handles_.find(frame.stream);
  if (found == handles_.end()) {
    if (frame.stream == 0 || frame.stream > last_id_)
      throw protocol::Malformed("a frame came out of turn");
    return;  // Its reader has left.
  }
  Handle& handle = *found->second;
  if (handle.queued_.size() > most_queued) throw protocol::Malformed("too many bytes came");
  if (handle.on_last_ && (frame.type == Type::exit || frame.type == Type::exec_failed))
    std::exchange(handle.on_last_, {})(frame);
  if (handle.queued_.empty()) handle.ready_.set();
  protocol::put_frame(handle.queued_, frame);
}

void Streams::fail(const std::string& why) {
  failure_ = why;
  failed_.set();
  for (const auto& [id, handle] : handles_) handle->ready_.set();
}

bool Streams::has_failed() const {
  const std::lock_guard lock(mutex_);
  return failure_.has_value();
}

void Streams::stop() {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  wake_.set();
  thread_.join();
}

Streams::Handle::Handle(Streams& streams, OnLast on_last)
    : streams_(streams), on_last_(std::move(on_last)) {
  const std::lock_guard lock(streams_.mutex_);
  id_ = ++streams_.last_id_;
  streams_.handles_[id_] = this;
}

Streams::Handle::~Handle() {
  const std::lock_guard lock(streams_.mutex_);
  streams_.handles_.erase(id_);
}

void Streams::Handle::send(Type type, std::string_view payload) const {
  const std::lock_guard lock(streams_.mutex_);
  if (streams_.failure_) return;
  protocol::Link& link = streams_.channel_.link();
  link.outbox().add(id_, type, payload);
  link.push();
  if (!link.outbox().empty()) streams_.wake_.set();
}

std::optional<protocol::Frame> Streams::Handle::next() {
  if (unread_.empty()) {
    const std::lock_guard lock(streams_.mutex_);
    if (queued_.empty() && streams_.failure_) throw std::runtime_error(*streams_.failure_);
    if (queued_.empty()) return std::nullopt;
    ready_.clear();
    taken_.swap(queued_);
    queued_.clear();
    unread_ = taken_;
  }
  return protocol::take_frame(unread_);
}

}  // namespace cordon::sandbox
