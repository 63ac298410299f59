#include "background/keeper.hpp"

#include "base/host/files.hpp"
#include "base/host/stop.hpp"
#include "base/text/strings.hpp"
#include "changes/access.hpp"
#include "changes/update.hpp"
#include "environment/fetch/snapshots.hpp"

namespace cordon::background {

namespace {

/// The keys of what a sandbox uses of the store.
std::vector<std::string> needs_of(const environment::Provided& provided) {
  std::vector<std::string> keys{environment::key_of_snapshot(provided.image)};
  for (const auto& tool : provided.additions.tools)
    keys.emplace_back(base_name(folder_of(tool.second)));
  for (const policy::Layer& layer : provided.additions.packages.value_or(policy::Packages()).layers)
    keys.emplace_back(base_name(layer.file));
  return keys;
}

}  // namespace

Keeper::Keeper(environment::Sandbox& sandbox, changes::Store store,
               const checkpoints::Checkpoint* start)
    : session_(sandbox.session), store_(std::move(store)) {
  if (session_.manifest() == nullptr) return;
  store_.reserve_room();
  tracker_.emplace(session_, *session_.manifest(), store_, true);
  recorder_.emplace(session_, *tracker_, store_, needs_of(sandbox.provided));
  if (start != nullptr) succeeds([&] { recorder_->begin_with(*start); });
  needs_a_look_ = start != nullptr;
  thread_ = std::jthread([this](const std::stop_token& stop) { keep(stop); });
  recording_ = std::jthread([this](const std::stop_token& stop) { keep_the_rest(stop); });
}

Keeper::Activity::Activity(Keeper& keeper, bool is_queued)
    : keeper_(keeper), is_queued_(is_queued) {
  const std::lock_guard lock(keeper_.mutex_);
  ++keeper_.active_;
  if (is_queued_) ++keeper_.queued_;
  if (!std::exchange(keeper_.needs_a_look_, true)) keeper_.changed_.notify_all();
}

Keeper::Activity::~Activity() {
  const std::lock_guard lock(keeper_.mutex_);
  --keeper_.active_;
  if (is_queued_) --keeper_.queued_;
  if (!std::exchange(keeper_.needs_a_record_, true)) keeper_.changed_.notify_all();
}

// So that a sandbox that dies can be resumed. What a build is still writing can wait for its end.
void Keeper::keep_the_rest(const std::stop_token& stop) {
  const host::StopFd stopped(stop);
  for (os::Clock::duration effort{}; session_.is_open();) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return needs_a_record_ || has_new_work_; });
    lock.unlock();
    if (os::wait_readable(stopped.get(),
                          os::Clock::now() + std::clamp<os::Clock::duration>(8 * effort, 1s, 60s)))
      return;
    lock.lock();
    const bool is_busy = queued_ > 0;
    const bool has_work = std::exchange(has_new_work_, false);
    needs_a_record_ = false;
    lock.unlock();
    if (is_busy && !has_work) continue;
    const auto began = os::Clock::now();
    succeeds([&] {
      record(is_busy ? checkpoints::Extent::work : checkpoints::Extent::written, "", stop);
    });
    effort = os::Clock::now() - began;
  }
}

void Keeper::require_a_copy() const {
  if (!tracker_)
    throw Refusal(Code::invalid_request, "the sandbox has no scratch copy",
                  "open one with --mode scratch");
}

checkpoints::Summary Keeper::record(checkpoints::Extent extent, const std::string& name,
                                    const std::stop_token& stop,
                                    const checkpoints::Checkpoint* unless_like) {
  require_a_copy();
  return recorder_.value().record(extent, name, stop, unless_like);
}

Applied Keeper::update(const std::stop_token& stop) {
  require_a_copy();
  const Activity activity(*this, true);
  return changes::update(session_, tracker_.value(), store_, stop);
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
    has_new_work_ = true;
    changed_.notify_all();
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
  recording_ = {};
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
  // Before room is made, which empties /tmp and $HOME.
  succeeds([this] {
    if (store_.has_work() || !checkpoints::Names(store_).names().empty())
      record(checkpoints::Extent::written, "", {});
  });
  if (!is_whole && session_.is_open()) {
    session_.make_room();
    // If this fails too, the changes stay as they were last looked at, which their reader is told.
    succeeds(last_look);
  }
  succeeds([this] {
    if (store_.is_final() && !store_.has_work() && store_.changes().warnings.empty() &&
        checkpoints::Names(store_).names().empty()) {
      store_.discard();
      return checkpoints::Names::sweep(checkpoints::Names::Sweep::if_worth_it);
    }
    if (store_.count_unapplied() > 0) write_patch();
  });
}

}  // namespace cordon::background
