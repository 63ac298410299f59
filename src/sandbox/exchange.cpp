#include "sandbox/exchange.hpp"

#include <array>
#include <cerrno>

#include "engine/replies.hpp"
#include "host/outlet.hpp"
#include "host/stop.hpp"
#include "sandbox/classify.hpp"
#include "sandbox/head_tail.hpp"
#include "text/strings.hpp"

namespace cordon::sandbox {
namespace {

using namespace std::chrono_literals;
using posix::Clock;

/// How long the supervisor may be silent after its grace should have ended.
constexpr auto answer_patience = 5s;

class Exchange {
 public:
  Exchange(Channel& channel, const policy::Plan& plan, wire::Exec exec, const Io& io,
           const std::stop_token& stop)
      : channel_(channel),
        plan_(plan),
        exec_(std::move(exec)),
        io_(io),
        stop_(stop),
        due_(Clock::now() + exec_.timeout + wire::stop_grace),
        out_{Stream::out, HeadTail(plan.policy.limits.max_output)},
        err_{Stream::err, HeadTail(plan.policy.limits.max_output)} {
    if (io.out) out_.outlet.emplace(io.out->fd);
    if (io.err) err_.outlet.emplace(io.err->fd);
    if (const auto* bytes = std::get_if<std::string>(&io.input)) input_bytes_ = *bytes;
    if (const auto* descriptor = std::get_if<Descriptor>(&io.input)) input_fd_ = descriptor->fd;
    exec_.has_input = has_input_ = input_fd_ >= 0 || !input_bytes_.empty();
    outbox().add(exec_);
  }

  Exchanged run() {
    const auto began = Clock::now();
    const auto give_up = [&](const char* why) {
      done_.result.ending = stop_reason_.value_or(Lost{why});
      done_.result.duration =
          std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - began);
    };
    try {
      while (!take_frames()) wait();
    } catch (const std::exception& error) {
      give_up(error.what());
    } catch (...) {
      give_up("a callback threw");
    }
    done_.result.out = std::move(out_.kept).finish();
    done_.result.err = std::move(err_.kept).finish();
    return std::move(done_);
  }

 private:
  struct Sink {
    Stream stream;
    HeadTail kept;
    std::optional<host::Outlet> outlet;

    int watch_fd() const { return outlet ? outlet->watch_fd() : -1; }
  };

  wire::Outbox& outbox() { return channel_.link().outbox(); }

  void wait() {
    if (channel_.has_ended()) {
      channel_.hang_up(Clock::now() + 1s);
      const std::string said = engine::gist(channel_.complaints());
      throw std::runtime_error(cat("the sandbox went away", said.empty() ? "" : ": ", said));
    }
    send_input_bytes();
    channel_.link().push();

    const bool wants_input = has_input_ && in_flight_ < wire::input_window;
    std::array others{pollfd{stop_reason_ ? -1 : stop_.get(), POLLIN, 0},
                      pollfd{wants_input ? input_fd_ : -1, POLLIN, 0},
                      pollfd{out_.watch_fd(), 0, 0}, pollfd{err_.watch_fd(), 0, 0}};
    // Time spent in a slow reader of the caller's is not the supervisor's silence.
    if (!channel_.wait(std::max(due_, last_frame_) + answer_patience, others)) {
      throw std::runtime_error("the sandbox stopped answering");
    }
    const auto& [stopped, input, out_closed, err_closed] = others;
    if (stopped.revents != 0) request_stop(Cancelled{.started = true});
    if (input.revents != 0) send_input_from_descriptor();
    if (out_closed.revents != 0) reader_left(out_);
    if (err_closed.revents != 0) reader_left(err_);
  }

  /// True once the command has ended.
  bool take_frames() {
    while (const auto frame = channel_.link().next()) {
      switch (frame->type) {
        case wire::Type::started:
          started_ = true;
          if (io_.on_started) io_.on_started();
          break;
        case wire::Type::out: deliver(out_, frame->payload); break;
        case wire::Type::out_in_fifo:
          deliver(out_, take_from_fifo(frame->as<wire::OutInFifo>().count));
          break;
        case wire::Type::err: deliver(err_, frame->payload); break;
        case wire::Type::input_taken:
          in_flight_ -= std::min<std::size_t>(in_flight_, frame->as<wire::InputTaken>().count);
          break;
        case wire::Type::exec_failed: refuse(frame->as<wire::ExecFailed>()); return true;
        case wire::Type::fault:
          throw std::runtime_error("the supervisor gave up: " + engine::gist(frame->payload));
        default: finish(frame->as<wire::Exit>()); return true;
      }
      last_frame_ = Clock::now();
    }
    return false;
  }

  void refuse(const wire::ExecFailed& failure) {
    if (started_) throw wire::Malformed("a frame came out of turn");
    done_.result.ending = NotStarted{classify(failure, exec_, plan_)};
    done_.is_settled = failure.step != wire::ExecFailed::Step::confine;
  }

  void finish(const wire::Exit& exit) {
    Result& result = done_.result;
    // A command may end well while its output is still on the way. Losing that is no success.
    result.ending = output_was_cut_ && stop_reason_
                        ? *stop_reason_
                        : classify(exit, plan_.policy.limits, stop_reason_);
    result.duration = exit.duration;
    result.usage = {exit.cpu, {exit.peak_memory}};
    result.sandbox.limit = limit_hit(exit);
    if (const auto limit = result.sandbox.limit)
      result.warnings.push_back(limit_warning(*limit, plan_.policy.limits, exec_));
    done_.is_settled = exit.tree_is_dead;
  }

  /// The bytes were put there before their frame was sent.
  std::string_view take_from_fifo(std::size_t count) {
    if (count > wire::chunk_size || channel_.fifo() < 0)
      throw wire::Malformed("a frame came out of turn");
    if (buffer_.size() < count) buffer_.resize(count);
    if (posix::read_some(channel_.fifo(), {buffer_.data(), count}) != count)
      throw wire::Malformed("output is missing");
    return {buffer_.data(), count};
  }

  void deliver(Sink& sink, std::string_view bytes) {
    sink.kept.add(bytes);
    if (io_.on_output && !callback_declined_ && !io_.on_output(sink.stream, bytes)) {
      callback_declined_ = true;
      cut_output(sink, Cancelled{.started = true});
    }
    if (!sink.outlet) return;
    using Outcome = host::Outlet::Outcome;
    switch (sink.outlet->write(bytes, stop_.get(), due_)) {
      case Outcome::written: break;
      case Outcome::closed: reader_left(sink); break;
      case Outcome::stopped: cut_output(sink, Cancelled{.started = true}); break;
      case Outcome::failed:
        cut_output(sink,
                   OutputLimit{"its output could not be written: " + posix::error_text(errno)});
        break;
      case Outcome::timed_out:
        done_.result.warnings.emplace_back("the reader of its output stalled, and missed some");
        cut_output(sink, TimedOut{});
        break;
    }
  }

  void reader_left(Sink& sink) {
    sink.outlet.reset();
    request_stop(Cancelled{.started = true, .output_closed = true});
  }

  void cut_output(Sink& sink, Ending reason) {
    sink.outlet.reset();
    output_was_cut_ = true;
    request_stop(std::move(reason));
  }

  void request_stop(Ending reason) {
    if (stop_reason_) return;
    stop_reason_ = std::move(reason);
    outbox().add(wire::Type::stop);
    has_input_ = false;
    due_ = Clock::now() + wire::stop_grace;
  }

  void send_input(std::string_view bytes) {
    outbox().add(bytes.empty() ? wire::Type::input_end : wire::Type::input, bytes);
    in_flight_ += bytes.size();
    has_input_ = !bytes.empty();
  }

  void send_input_bytes() {
    while (has_input_ && input_fd_ < 0 && in_flight_ < wire::input_window) {
      const std::string_view piece = input_bytes_.substr(0, wire::chunk_size);
      input_bytes_.remove_prefix(piece.size());
      send_input(piece);
    }
  }

  void send_input_from_descriptor() {
    if (!has_input_) return;
    buffer_.resize(wire::chunk_size);
    if (const auto count = posix::read_some(input_fd_, buffer_))
      send_input({buffer_.data(), *count});
  }

  Channel& channel_;
  const policy::Plan& plan_;
  wire::Exec exec_;
  const Io& io_;
  host::StopFd stop_;
  Clock::time_point due_;  ///< When the supervisor should have killed the command.
  Clock::time_point last_frame_;
  Sink out_;
  Sink err_;
  Exchanged done_;
  bool started_ = false;
  std::optional<Ending> stop_reason_;
  bool output_was_cut_ = false;
  bool callback_declined_ = false;

  bool has_input_ = false;
  std::string_view input_bytes_;
  int input_fd_ = -1;
  std::size_t in_flight_ = 0;
  std::string buffer_;
};

}  // namespace

Exchanged exchange(Channel& channel, const policy::Plan& plan, wire::Exec exec, const Io& io,
                   const std::stop_token& stop) {
  return Exchange(channel, plan, std::move(exec), io, stop).run();
}

}  // namespace cordon::sandbox
