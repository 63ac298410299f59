// Makes the checkpoints of one open sandbox. A file comes again only when it has changed.
#pragma once

#include <mutex>
#include <stop_token>

#include "changes/tracker.hpp"
#include "checkpoints/storage.hpp"

namespace cordon::checkpoints {

enum class Extent {
  work,     ///< The project's files and .git. All else stays as the last one had it.
  written,  ///< All that the sandbox wrote or, if too much of that is new, the work.
  whole,    ///< And all that it was given, so that no file of the host's is needed.
};

/// Threads may share it.
class Recorder {
 public:
  /// `needs` is as for Names::note_needs().
  Recorder(sandbox::Session& session, changes::Tracker& tracker, const changes::Store& store,
           std::vector<std::string> needs)
      : session_(session),
        tracker_(tracker),
        store_(store),
        names_(store),
        needs_(std::move(needs)) {}

  /// For a sandbox that has just been given this.
  void begin_with(Checkpoint checkpoint);
  /// It becomes the latest, and gets `name` unless that is empty, or it has the files of
  /// `unless_like`. Throws.
  Summary record(Extent extent, const std::string& name, const std::stop_token& stop,
                 const Checkpoint* unless_like = nullptr);

 private:
  class Draft;

  void save(Checkpoint checkpoint, const std::string& name, Contents& contents);

  sandbox::Session& session_;
  changes::Tracker& tracker_;
  const changes::Store& store_;
  Names names_;
  std::vector<std::string> needs_;
  std::mutex mutex_;
  Checkpoint last_;
};

/// Of a copy's .git, all but the objects. A checkpoint always has these, since they must agree.
bool is_state_of_git(std::string_view path);

}  // namespace cordon::checkpoints
