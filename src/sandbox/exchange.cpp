#include "sandbox/exchange.hpp"

#include <array>
#include <cerrno>

#include "backend/replies.hpp"
#include "host/outlet.hpp"
#include "host/stop.hpp"
#include "sandbox/classify.hpp"
#include "sandbox/head_tail.hpp"
#include "sandbox/input_feed.hpp"
#include "sandbox/interference.hpp"
#include "text/strings.hpp"

namespace cordon::sandbox {
namespace {

using namespace std::chrono_literals;
using os::Clock;

/// How long the supervisor may be silent after its grace should have ended.
constexpr auto answer_patience = 5s;

class Exchange {
 public:
  Exchange(backend::Channel& channel, const policy::Plan& plan, protocol::Exec exec, const Io& io,
           const std::stop_token& stop, const std::atomic<bool>& stop_is_interrupt)
      : channel_(channel),
        plan_(plan),
        exec_(std::move(exec)),
        io_(io),
        stop_(stop),
        stop_is_interrupt_(stop_is_interrupt),
        input_(io.input, outbox()),
        stalls_(exec_.timeout),
        due_(Clock::now() + exec_.timeout + protocol::stop_grace),
        out_{Stream::out, HeadTail(plan.policy.limits.max_output)},
        err_{Stream::err, HeadTail(plan.policy.limits.max_output)} {
    if (io.out) out_.outlet.emplace(io.out->fd);
    if (io.err) err_.outlet.emplace(io.err->fd);
    exec_.has_input = input_.is_open();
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
    if (exit_) finish(*exit_);
    return std::move(done_);
  }

 private:
  struct Sink {
    Stream stream;
    HeadTail kept;
    std::optional<host::Outlet> outlet;

    int watch_fd() const { return outlet ? outlet->watch_fd() : -1; }
  };

  protocol::Outbox& outbox() { return channel_.link().outbox(); }

  void wait() {
    if (channel_.has_ended()) {
      channel_.hang_up(Clock::now() + 1s);
      const std::string said = backend::gist(channel_.complaints());
      throw std::runtime_error(cat("the sandbox went away", said.empty() ? "" : ": ", said));
    }
    input_.send_bytes();
    channel_.link().push();

    std::array others{pollfd{stop_reason_ ? -1 : stop_.get(), POLLIN, 0}, input_.interest(),
                      pollfd{out_.watch_fd(), 0, 0}, pollfd{err_.watch_fd(), 0, 0}};
    // Time spent in a slow reader of the caller's is not the supervisor's silence.
    const auto last_chance = std::max(due_, last_frame_) + answer_patience;
    const auto until = std::min(last_chance, stalls_.next_look());
    if (!channel_.wait(until, others) && until == last_chance) {
      throw std::runtime_error("the sandbox stopped answering");
    }
    stalls_.waited();
    const auto& [stopped, input, out_closed, err_closed] = others;
    if (stopped.revents != 0) request_stop(Cancelled{.started = true});
    if (const int error = input.revents != 0 ? input_.send_from_descriptor() : 0)
      request_stop(Lost{"its input could not be read: " + os::error_text(error)});
    if (out_closed.revents != 0) reader_left(out_);
    if (err_closed.revents != 0) reader_left(err_);
  }

  /// True once the command has ended.
  bool take_frames() {
    while (const auto frame = channel_.link().next()) {
      switch (frame->type) {
        case protocol::Type::started:
          started_ = true;
          if (io_.on_started) io_.on_started();
          break;
        case protocol::Type::out: deliver(out_, frame->payload); break;
        case protocol::Type::out_in_fifo:
          deliver(out_, take_from_fifo(frame->as<protocol::OutInFifo>().count));
          break;
        case protocol::Type::err: deliver(err_, frame->payload); break;
        case protocol::Type::input_taken:
          input_.taken(frame->as<protocol::InputTaken>().count);
          break;
        case protocol::Type::exec_failed: refuse(frame->as<protocol::ExecFailed>()); return true;
        case protocol::Type::fault:
          throw std::runtime_error("the supervisor gave up: " + backend::gist(frame->payload));
        default: exit_ = frame->as<protocol::Exit>(); return true;
      }
      last_frame_ = Clock::now();
    }
    return false;
  }

  void refuse(const protocol::ExecFailed& failure) {
    if (started_) throw protocol::Malformed("a frame came out of turn");
    done_.result.ending = NotStarted{classify(failure, exec_, plan_)};
    done_.is_settled = failure.step != protocol::ExecFailed::Step::confine;
  }

  void finish(const protocol::Exit& exit) {
    Result& result = done_.result;
    // A command may end well while its output is still on the way. Losing that is no success.
    result.ending = output_was_cut_ && stop_reason_
                        ? *stop_reason_
                        : classify(exit, plan_.policy.limits, stop_reason_);
    const auto lost = time_lost(exit, stalls_.total(), input_.is_at_hand());
    result.duration = exit.duration - lost;
    result.interference = find_interference(result, exit, lost, exec_.timeout);
    if (!result.interference.empty()) result.warnings.push_back(result.interference);
    result.usage = {exit.cpu, {exit.peak_memory}};
    result.sandbox.limit = limit_hit(exit);
    if (const auto limit = result.sandbox.limit)
      result.warnings.push_back(limit_warning(*limit, plan_.policy.limits, exec_));
    done_.is_settled = exit.tree_is_dead;
  }

  /// The bytes were put there before their frame was sent.
  std::string_view take_from_fifo(std::size_t count) {
    if (count > protocol::chunk_size || channel_.fifo() < 0)
      throw protocol::Malformed("a frame came out of turn");
    if (buffer_.size() < count) buffer_.resize(count);
    if (os::read_some(channel_.fifo(), {buffer_.data(), count}) != count)
      throw protocol::Malformed("output is missing");
    return {buffer_.data(), count};
  }

  void deliver(Sink& sink, std::string_view bytes) {
    sink.kept.add(bytes);
    if (io_.on_output && !callback_declined_ && !io_.on_output(sink.stream, bytes)) {
      callback_declined_ = true;
      cut_output(sink, Cancelled{.started = true});
    }
    if (sink.outlet) write_out(sink, *sink.outlet, bytes);
    stalls_.delivered(bytes.size());
  }

  void write_out(Sink& sink, host::Outlet& outlet, std::string_view bytes) {
    using Outcome = host::Outlet::Outcome;
    Outcome outcome = outlet.write_from(bytes, stop_.get(), due_);
    if (outcome == Outcome::timed_out && Clock::now() > due_ + 250ms) {
      // The time ran out while Cordon was stopped, so the reader has not had its chance.
      due_ = Clock::now() + protocol::stop_grace;
      outcome = outlet.write_from(bytes, stop_.get(), due_);
    }
    switch (outcome) {
      case Outcome::written: break;
      case Outcome::closed: reader_left(sink); break;
      case Outcome::stopped: cut_output(sink, Cancelled{.started = true}); break;
      case Outcome::failed:
        cut_output(sink, OutputLimit{"its output could not be written: " + os::error_text(errno)});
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
    const bool interrupts = stop_is_interrupt_;
    outbox().add(interrupts ? protocol::Type::interrupt : protocol::Type::stop);
    input_.abandon();
    due_ = Clock::now() + protocol::stop_grace + (interrupts ? protocol::interrupt_grace : 0s);
  }

  backend::Channel& channel_;
  const policy::Plan& plan_;
  protocol::Exec exec_;
  const Io& io_;
  host::StopFd stop_;
  const std::atomic<bool>& stop_is_interrupt_;
  InputFeed input_;
  StallClock stalls_;
  Clock::time_point due_;  ///< When the supervisor should have killed the command.
  Clock::time_point last_frame_;
  Sink out_;
  Sink err_;
  Exchanged done_;
  std::optional<protocol::Exit> exit_;
  bool started_ = false;
  std::optional<Ending> stop_reason_;
  bool output_was_cut_ = false;
  bool callback_declined_ = false;
  std::string buffer_;
};

}  // namespace

Exchanged exchange(backend::Channel& channel, const policy::Plan& plan, protocol::Exec exec,
                   const Io& io, const std::stop_token& stop,
                   const std::atomic<bool>& stop_is_interrupt) {
  return Exchange(channel, plan, std::move(exec), io, stop, stop_is_interrupt).run();
}

}  // namespace cordon::sandbox
