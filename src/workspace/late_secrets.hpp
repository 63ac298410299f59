// A bound workspace shows the host's files as they come, but covers are placed only at the start.
#pragma once

#include <mutex>
#include <set>

#include "base/os/beneath.hpp"
#include "base/os/folder_watch.hpp"
#include "policy/plan.hpp"
#include "workspace/secrets.hpp"

namespace cordon::workspace {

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
