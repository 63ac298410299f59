// Brings what changes in a warm sandbox's copy to the host as it happens, so that it outlives the
// container.
#pragma once

#include <condition_variable>
#include <thread>

#include "changes/tracker.hpp"
#include "checkpoints/recorder.hpp"
#include "cordon/changes.hpp"
#include "environment/open.hpp"

namespace cordon::background {

class Keeper {
 public:
  /// It does nothing for a sandbox without a scratch copy.
  /// `start` is what the sandbox was given, if that was a checkpoint.
  Keeper(environment::Sandbox& sandbox, changes::Store store, const checkpoints::Checkpoint* start);

  /// For as long as a command may write to the copy.
  class Activity {
   public:
    Activity(Keeper& keeper, bool is_queued);
    Activity(const Activity&) = delete;
    Activity& operator=(const Activity&) = delete;
    ~Activity();

   private:
    Keeper& keeper_;
    bool is_queued_;
  };

  /// Brings the store up to date now. Throws.
  void look(const std::stop_token& stop);
  /// These two throw a Refusal without a scratch copy.
  checkpoints::Summary record(checkpoints::Extent extent, const std::string& name,
                              const std::stop_token& stop,
                              const checkpoints::Checkpoint* unless_like = nullptr);
  Applied update(const std::stop_token& stop);
  /// Takes the last look, once no command runs. Removes the store if it has nothing to tell.
  void finish();

 private:
  void keep(const std::stop_token& stop);
  void keep_the_rest(const std::stop_token& stop);
  void require_a_copy() const;
  void write_patch() const;

  sandbox::Session& session_;
  changes::Store store_;
  std::optional<changes::Tracker> tracker_;
  std::optional<checkpoints::Recorder> recorder_;
  std::mutex mutex_;  ///< For the members below.
  std::condition_variable_any changed_;
  std::size_t active_ = 0;
  bool needs_a_look_ = false;  ///< In a copy that is not watched.
  std::size_t queued_ = 0;
  bool needs_a_record_ = false;
  bool has_new_work_ = false;  ///< A look has been taken since the last record.
  std::jthread thread_;
  std::jthread recording_;
};

}  // namespace cordon::background
