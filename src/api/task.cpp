// Task and Process: a command on a thread of its own, whose output waits for a reader.
#include <condition_variable>
#include <csignal>
#include <deque>
#include <thread>

#include "base/host/stop.hpp"
#include "cordon/sandbox.hpp"
#include "sandbox/session.hpp"

namespace cordon {

struct Task::State {
  static constexpr std::size_t most_unread = 1U << 20U;

  State(const std::stop_token& caller, const sandbox::Session& session)
      : stop(caller, session.is_open() ? session.closing() : std::stop_token()) {}
  ~State() { stop.request_stop(); }

  void run(sandbox::Session& session, const Request& request, Stdin input,
           sandbox::RunOptions options) {
    options.on_ended = [this] { change([this] { has_ended = true; }); };
    const Io io{
        .input = std::move(input),
        .on_output = [this](Stream stream, std::string_view bytes) { return offer(stream, bytes); },
        .on_started = [this] { change([this] { has_started = true; }); }};
    Result ended = session.run(request, io, stop.token(), std::move(options));
    stdin_pipe.read.reset();
    change([&] { result = std::move(ended); });
  }

  void change(const std::function<void()>& work) {
    const std::lock_guard lock(mutex);
    work();
    changed.notify_all();
  }

  /// False if the task was stopped while its reader was behind. What is still on its way after the
  /// end is bounded, and does not wait.
  bool offer(Stream stream, std::string_view bytes) {
    std::unique_lock lock(mutex);
    if (!changed.wait(lock, stop.token(),
                      [this] { return discards || has_ended || unread < most_unread; }))
      return false;
    if (discards) return true;
    chunks.push_back({stream, std::string(bytes)});
    unread += bytes.size() + sizeof(Chunk);
    changed.notify_all();
    return true;
  }

  host::EitherStop stop;
  std::mutex mutex;
  std::condition_variable_any changed;
  std::deque<Chunk> chunks;
  std::size_t unread = 0;
  bool discards = false;
  bool has_started = false;
  bool has_ended = false;
  std::optional<Result> result;
  os::Pipe stdin_pipe;  ///< These two are a Process's.
  os::Pipe signals;
  std::jthread thread;  ///< Last, so that it is joined before the members that it uses go.
};

Task Sandbox::start(Request request, std::string input, const std::stop_token& stop) {
  auto state = std::make_unique<Task::State>(stop, *session_);
  // The ticket is taken here, so that tasks run in the order of the calls.
  state->thread = std::jthread([&shared = *state, session = session_, ticket = session_->line_up(),
                                request = std::move(request), input = std::move(input)]() mutable {
    shared.run(*session, request, std::move(input), {.ticket = std::move(ticket)});
  });
  return Task(std::move(state));
}

Expected<Process> Sandbox::spawn(Request request, const std::stop_token& stop) {
  return guarded([&] {
    auto state = std::make_unique<Task::State>(stop, *session_);
    state->stdin_pipe = os::make_pipe();
    state->signals = os::make_pipe();
    os::set_nonblocking(state->signals.write.get());
    state->thread =
        std::jthread([&shared = *state, session = session_, request = std::move(request)] {
          shared.run(*session, request, Descriptor{shared.stdin_pipe.read.get()},
                     {.is_lasting = true, .controls = {.signals = shared.signals.read.get()}});
        });
    std::unique_lock lock(state->mutex);
    state->changed.wait(lock, [&] { return state->has_started || state->result; });
    const Ending ending = state->result.value_or(Result{.ending = Exited{}}).ending;
    lock.unlock();
    if (const auto* refused = std::get_if<NotStarted>(&ending)) throw Refusal(refused->reason);
    if (const auto* cancelled = std::get_if<Cancelled>(&ending);
        cancelled != nullptr && !cancelled->started)
      throw Interrupted();
    return Process(std::move(state));
  });
}

Task::Task(std::unique_ptr<State> state) : state_(std::move(state)) {}
Task::Task(Task&&) noexcept = default;
Task& Task::operator=(Task&&) noexcept = default;
Task::~Task() = default;

std::optional<Chunk> Task::read() {
  std::unique_lock lock(state_->mutex);
  state_->changed.wait(lock, [this] { return !state_->chunks.empty() || state_->result; });
  if (state_->chunks.empty()) return std::nullopt;
  Chunk chunk = std::move(state_->chunks.front());
  state_->chunks.pop_front();
  state_->unread -= chunk.bytes.size() + sizeof(Chunk);
  state_->changed.notify_all();
  return chunk;
}

void Task::discard_output() {
  state_->change([this] {
    state_->discards = true;
    state_->chunks.clear();
  });
}

void Task::cancel() {
  state_->stop.request_stop();
}

Result Task::wait() {
  discard_output();
  std::unique_lock lock(state_->mutex);
  state_->changed.wait(lock, [this] { return state_->result.has_value(); });
  return state_->result.value_or(Result());
}

std::optional<Result> Task::wait_for(std::chrono::milliseconds time) {
  std::unique_lock lock(state_->mutex);
  state_->changed.wait_until(lock, os::deadline_in(time),
                             [this] { return state_->result.has_value(); });
  return state_->result;
}

Process::Process(std::unique_ptr<State> state) : Task(std::move(state)) {}

bool Process::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = os::write_some(state_->stdin_pipe.write.get(), bytes);
    if (!count) return false;
    bytes.remove_prefix(*count);
  }
  return true;
}

void Process::close_input() {
  state_->stdin_pipe.write.reset();
}

void Process::signal(int number) {
  const char byte = static_cast<char>(number);
  if (number > 0 && number < NSIG) os::write_some(state_->signals.write.get(), {&byte, 1});
}

}  // namespace cordon
