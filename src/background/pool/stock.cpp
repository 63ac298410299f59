#include "background/pool/stock.hpp"

#include <set>

#include "base/host/environment.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"

namespace cordon::pool {
namespace {

using os::Clock;
using sandbox::Shape;

constexpr int most_failures = 3;
/// A short run is over by then. The second is for when no other container is left.
constexpr auto refill_delay = 3s;
constexpr auto refill_delay_when_empty = 50ms;

std::string difference(const Shape& own, const Shape& wanted) {
  for (const auto& [one, other, words] :
       {std::tuple(&wanted, &own, "it had "), {&own, &wanted, "it lacked "}}) {
    const std::set<std::string> known(other->begin(), other->end());
    for (const std::string& entry : *one) {
      if (!known.contains(entry)) return words + entry;
    }
  }
  return "it had another plan";
}

}  // namespace

Stock::Stock(const Job& job, const std::stop_token& stop)
    : job_(job),
      stop_(stop, {}),
      status_{.id = job.id, .workspace = job.policy.workspace, .mode = job.policy.mode.value()} {
  const auto shapes = plan_shapes();
  for (std::size_t i = 0; i < shapes.size(); ++i) shelves_[i].shape = shapes[i];
}

std::array<Shape, 3> Stock::plan_shapes() const {
  std::array<Shape, 3> shapes;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Use use = shelves_[i].use;
    const auto shape = guarded([&] {
      const auto provided = provide_for(job_, use, stop_.token());
      return provided ? sandbox::shape_of(provided->policy, provided->additions, stop_.token())
                      : Shape();
    });
    // What is wrong with the project is for its verification to say, unless the pool is for that.
    if (!shape && (use == Use::run || !job_.serves_runs)) throw Refusal(shape.error());
    if (shape && !has_item(shapes, *shape)) shapes[i] = *shape;
  }
  return shapes;
}

void Stock::plan_again() {
  const auto shapes = guarded([this] { return plan_shapes(); });
  const std::lock_guard lock(mutex_);
  is_planning_ = false;
  if (!shapes) return note_failure(shapes.error());
  for (std::size_t i = 0; i < shelves_.size(); ++i) {
    Shelf& shelf = shelves_[i];
    if (std::exchange(shelf.shape, (*shapes)[i]) != (*shapes)[i]) last_stranger_ = {};
    drop(shelf, [&](const sandbox::Spare& spare) { return spare.shape != shelf.shape; });
  }
}

void Stock::in_background(std::function<void()> work) {
  tasks_.push_back(std::async(std::launch::async, [this, work = std::move(work)]() mutable {
    succeeds(std::exchange(work, {}));
    changed_.set();
  }));
}

void Stock::remove(const Spare& spare) {
  if (spare->launched.remove(backend::Health::answering) == Cleanup::confirmed) return;
  const std::lock_guard lock(mutex_);
  cleanup_ = Cleanup::unconfirmed;
}

void Stock::drop(Shelf& shelf, const std::function<bool(const sandbox::Spare&)>& is_bad) {
  shelf.ready.remove_if([&](const Spare& spare) {
    if (!is_bad(*spare)) return false;
    in_background([this, spare] { remove(spare); });
    return true;
  });
}

// Those that come together count as one, as when somebody removes all containers.
void Stock::note_failure(const Reason& reason) {
  if (stop_.token().stop_requested()) return;
  failure_ = reason;
  const auto now = Clock::now();
  if (now < retry_at_) return;
  if (now > retry_at_ + 5 * host::probe_time()) failures_ = 0;
  retry_at_ = now + ++failures_ * host::probe_time() / 20;
  if (failures_ == most_failures) status_.refills = false;
}

void Stock::start_one(Shelf& shelf) {
  SandboxReport report{.mode = job_.policy.mode};
  const auto made = guarded([&]() -> Spare {
    const auto provided = provide_for(job_, shelf.use, stop_.token());
    if (!provided) return nullptr;
    return std::make_shared<sandbox::Spare>(
        sandbox::launch_spare(provided->policy, provided->additions, report, stop_.token()));
  });
  const std::lock_guard lock(mutex_);
  --shelf.starting;
  if (report.cleanup != Cleanup::confirmed) cleanup_ = Cleanup::unconfirmed;
  if (!made) return note_failure(made.error());
  const Spare& spare = *made;
  const bool is_as_planned = spare && spare->shape == shelf.shape;
  must_plan_ = must_plan_ || !is_as_planned;
  surprises_ = is_as_planned ? 0 : surprises_ + 1;
  if (status_.refills) failure_.reset();
  if (surprises_ > 8 + 2 * os::usable_cores())
    note_failure({Code::start_failed, "its plan changes from each container to the next",
                  "see what keeps changing the workspace's mounts or hidden files"});
  if (!spare) return;
  status_.engine = report.engine;
  status_.image = report.image;
  shelf.ready.push_back(spare);
}

Stock::Time Stock::refill(Shelf& shelf) {
  if (shelf.shape.empty() || !status_.refills) return os::never;
  const auto now = Clock::now();
  if (now < retry_at_) return retry_at_;
  std::size_t count = shelf.ready.size() + shelf.starting;
  Time next = os::never;
  for (const Time until : shelf.held_back) {
    if (until <= now) continue;
    ++count;
    next = std::min(next, until);
  }
  for (; count < job_.options.size && shelf.starting < os::usable_cores(); ++count) {
    ++shelf.starting;
    in_background([this, &shelf] { start_one(shelf); });
  }
  return next;
}

Stock::Time Stock::tend(std::vector<pollfd>& entries) {
  changed_.clear();
  entries.push_back({changed_.fd(), POLLIN, 0});
  polled_.clear();
  const std::lock_guard lock(mutex_);
  tasks_.remove_if([](const auto& task) { return task.wait_for(0s) == std::future_status::ready; });
  if (must_plan_ && !is_planning_) {
    must_plan_ = false;
    is_planning_ = true;
    in_background([this] { plan_again(); });
  }
  Time next = status_.in_use > 0 ? os::never : last_use_ + job_.options.idle_timeout;
  for (Shelf& shelf : shelves_) {
    drop(shelf, [this](const sandbox::Spare& spare) {
      if (!os::wait_readable(spare.launched.channel->process(), Clock::now())) return false;
      note_failure({Code::start_failed, "a container went away while it waited",
                    "find out what removes it, or restarts the engine"});
      return true;
    });
    for (const Spare& spare : shelf.ready) {
      polled_.push_back(spare);
      entries.push_back({spare->launched.channel->process(), POLLIN, 0});
    }
    next = std::min(next, refill(shelf));
  }
  return next;
}

void Stock::serve(os::Fd taker) {
  const std::lock_guard lock(mutex_);
  in_background([this, own = std::make_shared<sandbox::Taker>(std::move(taker))] { lend(*own); });
}

// Either the project has changed, or that run has other options. Only planning again can tell.
void Stock::note_miss(const Shape& wanted) {
  ++status_.missed;
  if (any_of(shelves_, [&](const Shelf& shelf) { return shelf.shape == wanted; })) {
    status_.last_miss = "none was ready";
    last_use_ = Clock::now();
    return;
  }
  status_.last_miss = difference(shelves_[job_.serves_runs ? 0 : 1].shape, wanted) +
                      "; if runs keep missing, start a pool with their options";
  if (wanted == last_stranger_.first && Clock::now() < last_stranger_.second + 5s) return;
  last_stranger_ = {wanted, Clock::now()};
  must_plan_ = true;
}

void Stock::lend(sandbox::Taker& taker) {
  const Shape wanted = taker.wanted(stop_.token());
  if (wanted.empty()) return;
  std::unique_lock lock(mutex_);
  const auto fits = [&](const Spare& spare) { return spare->shape == wanted; };
  auto* const shelf = std::find_if(shelves_.begin(), shelves_.end(),
                                   [&](const Shelf& one) { return any_of(one.ready, fits); });
  if (shelf == shelves_.end()) return note_miss(wanted);
  const Spare spare = *std::find_if(shelf->ready.begin(), shelf->ready.end(), fits);
  shelf->ready.remove(spare);
  const auto hold = shelf->held_back.insert(shelf->held_back.end(), Clock::now() + refill_delay);
  for (Time& until : shelf->held_back) {
    if (shelf->ready.empty()) until = std::min(until, Clock::now() + refill_delay_when_empty);
  }
  ++status_.taken;
  ++status_.in_use;
  lock.unlock();

  const auto is_done = guarded([&] {
    taker.give(std::move(spare->handover), *spare->launched.channel);
    changed_.set();
    return taker.wait_until_done(stop_.token());
  });
  lock.lock();
  --status_.in_use;
  shelf->held_back.erase(hold);
  last_use_ = Clock::now();
  if (const auto& why = taker.rejection()) {
    --status_.taken;
    ++status_.missed;
    status_.last_miss = *why;
    drop(*shelf, [&](const sandbox::Spare& other) { return other.shape == wanted; });
  } else {
    failures_ = 0;
  }
  lock.unlock();
  changed_.set();
  is_done && !*is_done ? spare->launched.channel->disown() : remove(spare);
}

PoolStatus Stock::status() const {
  const std::lock_guard lock(mutex_);
  PoolStatus now = status_;
  for (const Shelf& shelf : shelves_) {
    if (!shelf.shape.empty()) now.size += job_.options.size;
    now.ready += shelf.ready.size();
  }
  if (failure_) now.problem = cat(failure_->message, "; ", failure_->remedy);
  return now;
}

std::optional<Reason> Stock::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

bool Stock::is_idle() const {
  const std::lock_guard lock(mutex_);
  return status_.in_use == 0 && Clock::now() >= last_use_ + job_.options.idle_timeout;
}

void Stock::count_as_used() {
  const std::lock_guard lock(mutex_);
  last_use_ = Clock::now();
}

Cleanup Stock::close() {
  stop_.request_stop();
  for (std::unique_lock lock(mutex_);;) {
    for (Shelf& shelf : shelves_) drop(shelf, [](const sandbox::Spare&) { return true; });
    if (tasks_.empty()) return cleanup_;
    auto waited_for = std::exchange(tasks_, {});
    lock.unlock();
    waited_for.clear();
    lock.lock();
  }
}

}  // namespace cordon::pool
