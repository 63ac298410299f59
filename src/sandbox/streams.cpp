#include "sandbox/streams.hpp"

#include <utility>

#include "backend/engine/replies.hpp"
#include "base/text/strings.hpp"

namespace cordon::sandbox {
namespace {

using protocol::Type;

/// Credit keeps a queue far below this, but the supervisor's frames are not trusted.
constexpr std::size_t most_queued = 8U << 20U;

}  // namespace

Streams::Streams(backend::Channel& channel, gateway::Gateway* gateway, os::Fd input_fifo)
    : channel_(channel),
      has_input_fifo_(input_fifo),
      input_({}, std::move(input_fifo)),
      gateway_(gateway) {
  if (gateway_ != nullptr) gateway_->attach((has_input_fifo_ ? input_ : channel.link()).outbox());
  thread_ = std::jthread([this](const std::stop_token& stop) { loop(stop); });
}

void Streams::loop(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::vector<pollfd> entries;
  try {
    while (!stop.stop_requested()) {
      while (const auto frame = channel_.link().next()) route(*frame);
      if (channel_.has_ended()) {
        channel_.hang_up(os::Clock::now() + std::chrono::seconds(1));
        const std::string said = backend::gist(channel_.errors());
        went_away_ = true;
        return fail(cat("the sandbox went away", said.empty() ? "" : ": ", said));
      }
      constexpr std::size_t own = backend::Channel::interest_count;
      input_.push();
      entries.resize(own);
      channel_.prepare(entries);
      append(entries, {{wake_.fd(), POLLIN, 0}, input_.write_interest()});
      const auto deadline = gateway_ != nullptr ? gateway_->prepare(entries) : os::never;
      lock.unlock();
      os::poll_until(entries, deadline);
      lock.lock();
      if (entries[own].revents != 0) wake_.clear();
      channel_.transfer(entries);
      input_.transfer({}, entries[own + 1]);
      if (gateway_ != nullptr) gateway_->transfer(std::span(entries).subspan(own + 2));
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
  if (gateway_ != nullptr && gateway::Gateway::carries(frame)) return gateway_->take(frame);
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
  if (gateway_ != nullptr) std::exchange(gateway_, nullptr)->detach();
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
  const bool bypasses =
      streams_.has_input_fifo_ && (type == Type::input || type == Type::input_end);
  protocol::Link& link = bypasses ? streams_.input_ : streams_.channel_.link();
  if (!link.can_write()) return;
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
