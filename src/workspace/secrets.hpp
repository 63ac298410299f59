// The untracked files that no sandbox shows unless the operator says so.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <stop_token>

#include "base/os/beneath.hpp"
#include "base/os/special_files.hpp"
#include "base/text/glob.hpp"
#include "cordon/policy.hpp"
#include "policy/plan.hpp"

namespace cordon::workspace {

/// Paths are relative to the workspace. Threads may share it.
class Secrets {
 public:
  /// For a policy whose workspace is resolved.
  explicit Secrets(const Policy& policy);

  /// For a file or a link.
  bool has(const std::string& path) const;
  /// The path, if it is one. For a link, also the untracked file that it leads to.
  std::vector<std::string> behind(const std::string& path) const;
  /// The operator's `show` names it.
  bool is_shown(const std::string& path) const { return any_covers(shown_, path); }
  /// Git tracks that file, or one below that folder.
  bool is_tracked(const std::string& path) const;

  /// These two search the whole workspace, ignored folders too.
  std::vector<std::string> find_hidden(const std::stop_token& stop) const;
  std::vector<std::string> find_shown(const std::stop_token& stop) const;

 private:
  bool is_tracked_in(const std::filesystem::path& work_tree, const std::string& path) const;

  std::filesystem::path workspace_;
  std::vector<Glob> shown_;
  mutable std::mutex mutex_;
  mutable std::map<std::filesystem::path, std::set<std::string>> tracked_;  ///< By work tree.
};

/// For the result of a command that failed. Empty for no paths.
std::string hidden_warning(const std::vector<std::string>& paths);

/// A bound workspace shows the host's files as they come, but covers are placed only at the start.
/// Threads may share it.
class LateSecrets {
 public:
  LateSecrets(const policy::Plan& plan, const policy::TreeFacts& tree);

  /// From before a command starts until it has ended. What it may have written itself is no secret.
  class Command {
   public:
    explicit Command(LateSecrets& late);
    Command(const Command&) = delete;
    Command& operator=(const Command&) = delete;
    ~Command();

    /// The paths that a new sandbox would hide from it, and this one does not.
    const std::vector<std::string>& exposed() const { return exposed_; }

   private:
    LateSecrets& late_;
    std::vector<std::string> exposed_;
  };

 private:
  std::vector<std::string> take_new();
  bool may_matter(os::Beneath& tree, const std::string& path) const;
  bool is_passed_over(const std::string& folder) const;
  std::vector<std::string> search(os::Beneath& tree);

  Policy policy_;
  std::vector<Glob> hide_;
  bool commands_write_;
  std::mutex mutex_;  ///< For the members below.
  std::size_t writers_ = 0;
  std::set<std::string> known_;
  std::optional<os::FolderWatch> watch_;
};

}  // namespace cordon::workspace
