#include "background/keeper.hpp"

#include "base/host/files.hpp"
#include "base/host/stop.hpp"
#include "changes/access.hpp"

namespace cordon::background {

Keeper::Keeper(sandbox::Session& session, changes::Store store)
    : session_(session), store_(std::move(store)) {
  if (session.manifest() == nullptr) return;
  store_.reserve_room();
  tracker_.emplace(session, *session.manifest(), store_, true);
  thread_ = std::jthread([this](const std::stop_token& stop) { keep(stop); });
}

Keeper::Activity::Activity(Keeper& keeper) : keeper_(keeper) {
  const std::lock_guard lock(keeper_.mutex_);
  ++keeper_.active_;
  if (!std::exchange(keeper_.needs_a_look_, true)) keeper_.changed_.notify_all();
}

Keeper::Activity::~Activity() {
  const std::lock_guard lock(keeper_.mutex_);
  --keeper_.active_;
}

void Keeper::keep(const std::stop_token& stop) {
  changes::Tracker::Seen seen;
  const host::StopFd stopped(stop);
  while (session_.is_open()) {
    if (seen.is_watched) {
      session_.await_change(stop);
    } else {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, stop, [this] { return needs_a_look_; });
    }
    // A burst of writes gets one look, and the looks take at most a fifth of the time.
    const auto pause = std::clamp<os::Clock::duration>(4 * seen.effort, 1s, 30s);
    if (os::wait_readable(stopped.get(), os::Clock::now() + pause)) return;
    std::unique_lock lock(mutex_);
    needs_a_look_ = active_ > 0;
    lock.unlock();
    const auto looked =
        guarded([&] { return tracker_.value().look(changes::Look::routine, stop); });
    // After each failure it waits twice as long.
    seen = looked ? *looked
                  : changes::Tracker::Seen{
                        .has_more = true,
                        .effort = 2 * std::max<os::Clock::duration>(seen.effort, 100ms)};
    seen.effort = std::min<os::Clock::duration>(seen.effort, 10s);
    lock.lock();
    needs_a_look_ = needs_a_look_ || seen.has_more;
    seen.is_watched = seen.is_watched && !seen.has_more;
  }
}

void Keeper::look(const std::stop_token& stop) {
  if (tracker_) tracker_->look(changes::Look::asked, stop);
}

void Keeper::write_patch() const {
  host::OutputFile(store_.folder() / changes::patch_name).write_pieces([this](const auto& sink) {
    changes::diff({store_}, {}, {}, sink);
  });
}

void Keeper::finish() {
  thread_ = {};
  if (!tracker_) return store_.discard();

  const auto last_look = [this] {
    tracker_.value().look(changes::Look::asked, {});
    store_.mark_as_final();
  };
  store_.release_room();
  const bool is_whole = succeeds([&] {
    last_look();
    if (!store_.changes().unknown.empty()) throw std::runtime_error("some files did not come");
  });
  if (!is_whole && session_.is_open()) {
    session_.make_room();
    // If this fails too, the changes stay as they were last looked at, which their reader is told.
    succeeds(last_look);
  }
  succeeds([this] {
    if (store_.count_unapplied() > 0) return write_patch();
    if (store_.is_final() && !store_.has_work() && store_.changes().warnings.empty())
      store_.discard();
  });
}

}  // namespace cordon::background
