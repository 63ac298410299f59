// Brings what changes in a warm sandbox's copy to the host as it happens, so that it outlives the
// container.
#pragma once

#include <condition_variable>
#include <thread>

#include "changes/tracker.hpp"

namespace cordon::background {

class Keeper {
 public:
  /// It does nothing for a sandbox without a scratch copy.
  Keeper(sandbox::Session& session, changes::Store store);

  /// For as long as a command may write to the copy.
  class Activity {
   public:
    explicit Activity(Keeper& keeper);
    Activity(const Activity&) = delete;
    Activity& operator=(const Activity&) = delete;
    ~Activity();

   private:
    Keeper& keeper_;
  };

  /// Brings the store up to date now. Throws.
  void look(const std::stop_token& stop);
  /// Takes the last look, once no command runs. Removes the store if it has nothing to tell.
  void finish();

 private:
  void keep(const std::stop_token& stop);
  void write_patch() const;

  sandbox::Session& session_;
  changes::Store store_;
  std::optional<changes::Tracker> tracker_;
  std::mutex mutex_;  ///< For the three members below.
  std::condition_variable_any changed_;
  std::size_t active_ = 0;
  bool needs_a_look_ = false;  ///< In a copy that is not watched.
  std::jthread thread_;
};

}  // namespace cordon::background
