#include <condition_variable>
#include <deque>
#include <thread>

#include "cordon/sandbox.hpp"
#include "host/stop.hpp"
#include "sandbox/session.hpp"

namespace cordon {

struct Task::State {
  static constexpr std::size_t most_unread = 1U << 20U;

  State(const std::stop_token& caller, const std::stop_token& closing) : stop(caller, closing) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { stop.request_stop(); }

  /// False if the task was stopped while its reader was behind.
  bool offer(Stream stream, std::string_view bytes) {
    std::unique_lock lock(mutex);
    if (!changed.wait(lock, stop.token(), [this] { return discards || unread < most_unread; }))
      return false;
    if (discards) return true;
    chunks.push_back({stream, std::string(bytes)});
    unread += bytes.size() + sizeof(Chunk);
    changed.notify_all();
    return true;
  }

  void finish(Result ended) {
    const std::lock_guard lock(mutex);
    result = std::move(ended);
    changed.notify_all();
  }

  host::EitherStop stop;
  std::mutex mutex;
  std::condition_variable_any changed;
  std::deque<Chunk> chunks;
  std::size_t unread = 0;
  bool discards = false;
  std::optional<Result> result;
  std::jthread thread;  ///< Last, so that it is joined before the members that it uses go.
};

Task Sandbox::start(Request request, std::string input, const std::stop_token& stop) {
  auto state = std::make_unique<Task::State>(
      stop, session_->is_open() ? session_->closing() : std::stop_token());
  // The place in the line is taken here, so that tasks run in the order of the calls.
  state->thread = std::jthread([&shared = *state, session = session_, turn = session_->line_up(),
                                request = std::move(request), input = std::move(input)]() mutable {
    const Io io{.input = std::move(input), .on_output = [&](Stream stream, std::string_view bytes) {
                  return shared.offer(stream, bytes);
                }};
    shared.finish(session->run(request, io, shared.stop.token(), std::move(turn)));
  });
  return Task(std::move(state));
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

void Task::cancel() {
  state_->stop.request_stop();
}

Result Task::wait() {
  std::unique_lock lock(state_->mutex);
  state_->discards = true;
  state_->chunks.clear();
  state_->changed.notify_all();
  state_->changed.wait(lock, [this] { return state_->result.has_value(); });
  return *state_->result;
}

}  // namespace cordon
