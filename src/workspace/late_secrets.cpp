#include "workspace/late_secrets.hpp"

#include <algorithm>

#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "workspace/hiding.hpp"
#include "workspace/secret_names.hpp"

namespace cordon::workspace {

LateSecrets::LateSecrets(const policy::Plan& plan, const policy::TreeFacts& tree)
    : policy_(plan.policy),
      hide_(hide_globs(policy_)),
      commands_write_(plan.mode() == Mode::workspace_write),
      known_(tree.kernel_mounts.begin(), tree.kernel_mounts.end()) {
  known_.insert(tree.secrets.begin(), tree.secrets.end());
  const auto add = [this](const std::filesystem::path& target) {
    known_.insert(target.lexically_relative(policy::inside::workspace));
  };
  for (const std::string& target : plan.covered) add(target);
  for (const auto& entry : tree.replaced_files) add(entry.first);
  for (const auto& [target, bind] : plan.binds) {
    if (bind.role != policy::Bind::Role::workspace) add(target);
  }
}

LateSecrets::Command::Command(LateSecrets& late) : late_(late) {
  const std::lock_guard lock(late_.mutex_);
  exposed_ = late_.take_new();
  if (late_.writers_ > 0) exposed_.clear();
  if (late_.commands_write_) ++late_.writers_;
}

LateSecrets::Command::~Command() {
  if (!late_.commands_write_) return;
  const std::lock_guard lock(late_.mutex_);
  --late_.writers_;
  // If this fails, the next command's look finds them, which errs on the safe side.
  succeeds([this] { late_.take_new(); });
}

std::vector<std::string> LateSecrets::take_new() {
  const auto paths = watch_ ? watch_->take_paths() : std::nullopt;
  if (paths && paths->empty()) return {};
  os::Beneath tree(policy_.workspace);
  const bool is_calm =
      paths && none_of(*paths, [&](const auto& path) { return may_matter(tree, path); });
  return is_calm ? std::vector<std::string>() : search(tree);
}

bool LateSecrets::may_matter(os::Beneath& tree, const std::string& path) const {
  if (has_secret_name(path) || any_covers(hide_, path)) return true;
  const auto status = tree.status(path);
  return status && (S_ISDIR(status->st_mode) || S_ISSOCK(status->st_mode));
}

bool LateSecrets::is_passed_over(const std::string& folder) const {
  return base_name(folder) == ".git" || (hide_.empty() && holds_no_secrets(folder));
}

std::vector<std::string> LateSecrets::search(os::Beneath& tree) {
  if (!watch_) watch_.emplace();
  const Secrets secrets(policy_);
  std::vector<std::string> found;
  const auto enter = [&](const std::string& folder) {
    if (const os::Fd fd = tree.open_folder(folder)) watch_->add(fd, folder);
    return true;
  };
  const auto visit = [&](const std::string& path, const os::FolderEntry& entry) {
    if (known_.contains(path)) return false;
    if ((any_covers(hide_, path) && !entry.is_link) ||
        (entry.is_socket && !secrets.is_shown(path))) {
      found.push_back(path);
      return false;
    }
    if (entry.is_folder) return !is_passed_over(path) && enter(path);
    append(found, secrets.behind(path));
    return false;
  };
  enter("");
  tree.walk_entries("", visit, [](const std::string&) {});
  std::erase_if(found, [this](const std::string& path) { return !known_.insert(path).second; });
  return found;
}

}  // namespace cordon::workspace
