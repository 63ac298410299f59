#include "sandbox/exchange.hpp"

#include <array>
#include <cerrno>

#include "base/host/environment.hpp"
#include "base/host/outlet.hpp"
#include "base/text/strings.hpp"
#include "sandbox/classify.hpp"
#include "sandbox/head_tail.hpp"
#include "sandbox/input_feed.hpp"

namespace cordon::sandbox {
namespace {

using os::Clock;

class Exchange {
 public:
  Exchange(Streams::Handle& stream, int fifo, const policy::Plan& plan, protocol::Exec exec,
           const Io& io, const std::stop_token& stop, const Controls& controls)
      : stream_(stream),
        fifo_(fifo),
        plan_(plan),
        exec_(std::move(exec)),
        io_(io),
        stop_(stop),
        controls_(controls),
        input_(io.input, stream, protocol::window_of(exec_)),
        stalls_(exec_.timeout),
        due_(Clock::now() + exec_.timeout + exec_.grace),
        out_{Stream::out, HeadTail(plan.policy.limits.max_output)},
        err_{Stream::err, HeadTail(plan.policy.limits.max_output)} {
    if (io.out) out_.outlet.emplace(io.out->fd);
    if (io.err) err_.outlet.emplace(io.err->fd);
    exec_.has_input = input_.is_open();
    // Files have limits of their own.
    if (exec_.fetch || exec_.files) exec_.output_limit.reset();
    stream_.send(exec_);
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

    pollfd watch() const { return outlet ? outlet->watch() : pollfd{-1, 0, 0}; }
  };

  void wait() {
    // Input may take a faster way than the command did, and must not get there first.
    if (started_) input_.send_bytes();
    std::array entries{pollfd{stream_.ready_fd(), POLLIN, 0},
                       pollfd{stop_reason_ ? -1 : stop_.get(), POLLIN, 0},
                       pollfd{controls_.signals, POLLIN, 0},
                       started_ ? input_.interest() : pollfd{-1, 0, 0},
                       out_.watch(),
                       err_.watch(),
                       pollfd{controls_.resizes, POLLIN, 0}};
    // Time spent in a slow reader of the caller's is not the supervisor's silence.
    const auto last_chance = std::max(due_, last_frame_) + answer_patience_;
    const auto until = has_more_ ? Clock::now() : std::min(last_chance, stalls_.next_look());
    if (!os::poll_until(entries, until) && until == last_chance)
      throw std::runtime_error("the sandbox stopped answering");
    stalls_.waited();
    const auto& [frames, stopped, signals, input, out_closed, err_closed, resized] = entries;
    if (resized.revents != 0) send_new_size();
    if (char number = 0; signals.revents != 0 && os::read_some(signals.fd, {&number, 1}) == 1U)
      stream_.send(protocol::Signal{static_cast<std::uint8_t>(number)});
    if (stopped.revents != 0) request_stop(Cancelled{.started = true});
    if (const int error = input.revents != 0 ? input_.send_from_descriptor() : 0)
      request_stop(Lost{"its input could not be read: " + os::error_text(error)});
    if (out_closed.revents != 0) reader_left(out_);
    if (err_closed.revents != 0) reader_left(err_);
  }

  void send_new_size() {
    protocol::Window window;
    const auto count =
        os::read_some(controls_.resizes, {reinterpret_cast<char*>(&window), sizeof window});
    if (count == sizeof window) stream_.send(window);
    if (count == 0U) controls_.resizes = -1;
  }

  /// True once the command has ended. It takes only a few, so that a flood hides no stop or input.
  bool take_frames() {
    for (int count = 0; count < 16; ++count) {
      const auto frame = stream_.next();
      has_more_ = frame.has_value();
      if (!frame) break;
      if (!std::exchange(done_.was_received, true) && fifo_ >= 0)
        take_from_fifo(protocol::receipt.size());
      switch (frame->type) {
        case protocol::Type::started:
          started_ = true;
          if (io_.on_started) io_.on_started();
          break;
        case protocol::Type::out: deliver_frame(out_, frame->payload); break;
        case protocol::Type::out_in_fifo: {
          const auto waiting = frame->as<protocol::OutInFifo>();
          deliver(waiting.is_err ? err_ : out_, take_from_fifo(waiting.count));
          break;
        }
        case protocol::Type::err: deliver_frame(err_, frame->payload); break;
        case protocol::Type::credit: input_.taken(frame->as<protocol::Credit>().count); break;
        case protocol::Type::exec_failed:
          if (started_) throw protocol::Malformed("a frame came out of turn");
          done_.result.ending =
              NotStarted{classify(frame->as<protocol::ExecFailed>(), exec_, plan_)};
          done_.is_settled = is_settled(*frame);
          return true;
        default:
          exit_ = frame->as<protocol::Exit>();
          done_.is_settled = is_settled(*frame);
          return true;
      }
      last_frame_ = Clock::now();
    }
    return false;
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
    append(result.warnings, exit_warnings(exit, exec_));
  }

  /// The bytes were put there before their frame was sent.
  std::string_view take_from_fifo(std::size_t count) {
    if (count > protocol::chunk_size || fifo_ < 0)
      throw protocol::Malformed("a frame came out of turn");
    if (buffer_.size() < count) buffer_.resize(count);
    if (os::read_some(fifo_, {buffer_.data(), count}) != count)
      throw protocol::Malformed("output is missing");
    return {buffer_.data(), count};
  }

  /// The FIFO holds a writer back by itself. What comes in frames needs credit.
  void deliver_frame(Sink& sink, std::string_view bytes) {
    deliver(sink, bytes);
    uncredited_ += protocol::header_size + bytes.size();
    if (uncredited_ >= protocol::window_of(exec_) / 4)
      stream_.send(protocol::Credit{static_cast<std::uint32_t>(std::exchange(uncredited_, 0))});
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
      due_ = Clock::now() + exec_.grace;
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
    const bool interrupts = *controls_.stop_is_interrupt;
    stream_.send(interrupts ? protocol::Type::interrupt : protocol::Type::stop);
    input_.abandon();
    due_ = Clock::now() + exec_.grace * (interrupts ? 2 : 1);
  }

  Streams::Handle& stream_;
  int fifo_;
  const policy::Plan& plan_;
  protocol::Exec exec_;
  const Io& io_;
  host::StopFd stop_;
  Controls controls_;
  /// How long the supervisor may be silent after the grace should have ended.
  std::chrono::milliseconds answer_patience_ = host::probe_time() / 4;
  InputFeed input_;
  StallClock stalls_;
  Clock::time_point due_;  ///< When the supervisor should have killed the command.
  Clock::time_point last_frame_;
  Sink out_;
  Sink err_;
  Exchanged done_;
  std::optional<protocol::Exit> exit_;
  bool started_ = false;
  bool has_more_ = false;
  std::size_t uncredited_ = 0;
  std::optional<Ending> stop_reason_;
  bool output_was_cut_ = false;
  bool callback_declined_ = false;
  std::string buffer_;
};

}  // namespace

bool is_settled(const protocol::Frame& last) {
  if (last.type == protocol::Type::exit) return last.as<protocol::Exit>().tree_is_dead;
  return last.as<protocol::ExecFailed>().step != protocol::ExecFailed::Step::confine;
}

Exchanged exchange(Streams::Handle& stream, int fifo, const policy::Plan& plan, protocol::Exec exec,
                   const Io& io, const std::stop_token& stop, const Controls& controls) {
  return Exchange(stream, fifo, plan, std::move(exec), io, stop, controls).run();
}

}  // namespace cordon::sandbox
