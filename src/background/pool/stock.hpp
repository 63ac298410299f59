// A pool's containers: which to start, to hand out and to drop.
#pragma once

#include <array>
#include <future>
#include <list>
#include <mutex>

#include "background/pool/job.hpp"
#include "base/host/stop.hpp"
#include "base/os/special_files.hpp"
#include "sandbox/launch.hpp"

namespace cordon::pool {

/// One thread calls it. All that waits for an engine or a taker goes on in threads of its own.
class Stock {
 public:
  /// Throws a Refusal for a job that no container can be planned for.
  Stock(const Job& job, const std::stop_token& stop);
  ~Stock() { close(); }

  void serve(os::Fd taker);
  /// Starts what is due, and notices what has died. Appends what to poll, and returns when to call
  /// it again at the latest.
  os::Clock::time_point tend(std::vector<pollfd>& entries);

  PoolStatus status() const;
  std::optional<Reason> failure() const;
  bool is_idle() const;
  void count_as_used();
  /// Removes all containers but those in use.
  Cleanup close();

 private:
  using Spare = std::shared_ptr<sandbox::Spare>;
  using Time = os::Clock::time_point;

  /// The containers of one use.
  struct Shelf {
    Use use;
    sandbox::Shape shape;  ///< Empty if this use needs none of its own.
    std::list<Spare> ready;
    std::size_t starting = 0;
    /// For each that is in use: until when its replacement waits, so as not to slow its run.
    std::list<Time> held_back;
  };

  std::array<sandbox::Shape, 3> plan_shapes() const;
  void plan_again();
  void start_one(Shelf& shelf);
  void lend(sandbox::Taker& taker);
  void remove(const Spare& spare);

  // These are called with the mutex held.
  void in_background(std::function<void()> work);
  void drop(Shelf& shelf, const std::function<bool(const sandbox::Spare&)>& is_bad);
  Time refill(Shelf& shelf);
  void note_miss(const sandbox::Shape& wanted);
  void note_failure(const Reason& reason);

  const Job& job_;
  host::EitherStop stop_;
  os::Event changed_;
  std::vector<Spare> polled_;  ///< Keeps open the descriptors that tend() gave out.

  mutable std::mutex mutex_;  ///< For the members below.
  std::array<Shelf, 3> shelves_{Shelf{Use::run}, Shelf{Use::verify}, Shelf{Use::shell}};
  std::list<std::future<void>> tasks_;
  PoolStatus status_;
  Time last_use_ = os::Clock::now();
  bool is_planning_ = false;
  bool must_plan_ = false;
  std::pair<sandbox::Shape, Time> last_stranger_;
  std::optional<Reason> failure_;
  int failures_ = 0;
  std::size_t surprises_ = 0;  ///< Containers in a row whose plan was a new one.
  Time retry_at_;
  Cleanup cleanup_ = Cleanup::confirmed;
};

}  // namespace cordon::pool
