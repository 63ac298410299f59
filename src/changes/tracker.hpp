// Finding out what changed: the supervisor lists the copy, and the host fetches what may differ
// from its manifest. No program in the sandbox is asked.
#pragma once

#include "changes/commits.hpp"
#include "changes/guard.hpp"
#include "changes/new_files.hpp"
#include "sandbox/session.hpp"

namespace cordon::changes {

enum class Look {
  asked,    ///< Somebody waits for all that has changed.
  routine,  ///< It has the copy watched. A large file that is still being written can wait.
};

/// Keeps a store up to date with a sandbox's scratch copy. Threads may share it.
class Tracker {
 public:
  /// A store that `lasts` beyond its sandbox gets the commits too.
  Tracker(sandbox::Session& session, workspace::Manifest& manifest, Store store, bool lasts);

  struct Seen {
    bool is_watched = false;       ///< Session::await_change() will tell of the next change.
    bool has_more = false;         ///< A file was left for the next look.
    os::Clock::duration effort{};  ///< What it took, without the large files.
  };
  /// What it cannot fetch or store stays as the last look found it, and is named. It throws only if
  /// it cannot list the copy or write the lists.
  Seen look(Look kind, const std::stop_token& stop);

  /// What the changes are measured against. The store is locked for as long as this lives.
  class Base {
   public:
    Base(Tracker& tracker, const std::stop_token& stop);

    const SentFiles& files() const { return tracker_.sent_; }
    /// Brings what these held into the store's blobs, as far as it is to be had.
    void seek_contents(const std::vector<std::string>& paths, const std::stop_token& stop);
    /// As Manifest::replace().
    void replace(const std::vector<workspace::Manifest::Entry>& entries,
                 const git::IgnoreRules& rules);

   private:
    Tracker& tracker_;
    os::Fd lock_;
  };

 private:
  class Comparison;

  void note_sent(const workspace::Manifest::Entry& entry);
  void collect_all_commits(const Listing& listing, Comparison& comparison,
                           const std::stop_token& stop);
  std::vector<Change> find_restored(const Listing& listing, const ChangeSet& set) const;
  void keep_old_content(ChangeSet& set, const std::stop_token& stop);

  const sandbox::Session& session_;
  sandbox::FileRunner run_;
  workspace::Manifest& manifest_;
  bool has_read_manifest_ = false;
  Store store_;
  bool lasts_;
  About about_;
  SentFiles sent_;
  host::TemporaryPath helpers_folder_;
  Fetcher kept_;
  Fetcher helpers_;
  NewFiles new_files_;
  AllCommits commits_;
  std::set<std::string> committed_;                ///< The paths that the new commits have changed.
  std::map<std::string, std::string> git_stamps_;  ///< Of each repository's last whole look.
  std::set<std::string> sought_;  ///< The files whose old content is not to be had.
};

}  // namespace cordon::changes
