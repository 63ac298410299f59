// The commits, branches and stashes that were made in a copy. No git runs there for this: its files
// are fetched, and the host's git reads them in a repository of Cordon's own.
#pragma once

#include "changes/fetcher.hpp"
#include "git/command.hpp"

namespace cordon::changes {

/// The host's repository at that folder of the workspace.
std::optional<git::Repository> host_repository(const About& about, const std::string& folder);

/// A repository with the objects of the host's, and those that were kept of the copy's.
class CopiedRepository : public git::OwnRepository {
 public:
  CopiedRepository(const std::optional<git::Repository>& on_host, const Commits& commits,
                   const Blobs& blobs, const std::stop_token& stop);

  /// For git's --stdin: these, without all that the host's refs lead to.
  std::string revisions(const std::vector<std::string>& tips) const;
  /// It lacks old files on purpose.
  bool is_partial() const { return is_partial_; }

 private:
  std::string known_;
  bool is_partial_ = false;
};

/// `files` are those of Listing::git for `folder`. The objects go to `kept`, and the refs to
/// `helpers`. Throws unless it gets all that the refs lead to. It adds the paths that the new
/// commits of HEAD change to `committed`.
Commits collect_commits(const About& about, const std::string& folder,
                        const std::vector<Found>& files, const Commits& before, Fetcher& kept,
                        Fetcher& helpers, std::set<std::string>& committed,
                        const std::stop_token& stop);

}  // namespace cordon::changes
