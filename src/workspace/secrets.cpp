#include "workspace/secrets.hpp"

#include "base/host/write_record.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "git/command.hpp"
#include "git/index.hpp"
#include "workspace/hiding.hpp"
#include "workspace/secret_names.hpp"

namespace cordon::workspace {
namespace {

std::set<std::string> tracked_files(const fs::path& work_tree) {
  std::set<std::string> paths;
  const auto repository = git::open_root(work_tree);
  if (repository &&
      !git::Index(*repository).for_each([&](const auto& entry) { paths.insert(entry.path); })) {
    git::list_files(*repository, work_tree, git::Listing::tracked, {},
                    [&](std::string_view path) { paths.emplace(path); });
  }
  return paths;
}

}  // namespace

Secrets::Secrets(const Policy& policy)
    : workspace_(policy.workspace),
      shown_(hide_globs({.workspace = policy.workspace, .hide = policy.show})) {}

bool Secrets::has(const std::string& path) const {
  if (!has_secret_name(path) || is_shown(path) || is_tracked(path)) return false;
  constexpr std::size_t largest_harmless = 1U << 20U;
  os::Beneath tree(workspace_);
  const auto status = tree.status(path);
  if (!status || S_ISDIR(status->st_mode)) return false;
  if (S_ISLNK(status->st_mode)) return !fs::is_directory(workspace_ / path);
  const auto content = tree.read(path, largest_harmless);
  return !content || content->size() > largest_harmless || !is_plainly_harmless(path, *content);
}

std::vector<std::string> Secrets::behind(const std::string& path) const {
  if (!has_secret_name(path) || is_shown(path)) return {};
  std::vector<std::string> paths;
  if (has(path)) paths.push_back(path);
  if (!fs::is_symlink(workspace_ / path) || fs::is_directory(workspace_ / path)) return paths;
  const auto target = target_in_workspace(workspace_, path);
  if (target && !is_shown(*target) && !is_tracked(*target) && !holds_no_secrets(*target))
    paths.push_back(*target);
  return paths;
}

bool Secrets::is_tracked_in(const fs::path& work_tree, const std::string& path) const {
  const std::lock_guard lock(mutex_);
  if (!tracked_.contains(work_tree)) tracked_[work_tree] = tracked_files(work_tree);
  const std::set<std::string>& paths = tracked_[work_tree];
  const std::string own = (workspace_ / path).lexically_relative(work_tree);
  const auto below = paths.lower_bound(own + '/');
  return paths.contains(own) || (below != paths.end() && is_within(*below, own));
}

bool Secrets::is_tracked(const std::string& path) const {
  for (fs::path folder = fs::path(path).parent_path(); !folder.empty();
       folder = folder.parent_path()) {
    const fs::path dot_git = workspace_ / folder / ".git";
    // A command may have made a repository, so that a later run takes a secret for tracked.
    if (git::has_entry(dot_git) && (!host::was_writable(dot_git) || is_tracked(folder)))
      return is_tracked_in(workspace_ / folder, path);
  }
  const auto root = git::enclosing_root(workspace_);
  return root && is_tracked_in(*root, path);
}

std::vector<std::string> Secrets::find_hidden(const std::stop_token& stop) const {
  std::vector<std::string> found;
  os::Beneath(workspace_)
      .walk(
          "",
          [&](const std::string& path, bool is_folder) {
            if (!is_folder && has(path)) found.push_back(path);
            return is_folder && !holds_no_secrets(path) && !stop.stop_requested();
          },
          [](const std::string&) {});
  return found;
}

std::vector<std::string> Secrets::find_shown(const std::stop_token& stop) const {
  std::vector<std::string> found;
  if (shown_.empty()) return found;
  os::Beneath(workspace_).walk("", [&](const std::string& path, bool is_folder) {
    if (stop.stop_requested()) throw Interrupted();
    if (!is_folder && has_secret_name(path) && is_shown(path)) found.push_back(path);
    return is_folder && !holds_no_secrets(path) &&
           any_of(shown_, [&](const Glob& glob) { return glob.reaches_into(path); });
  });
  return found;
}

std::string hidden_warning(const std::vector<std::string>& paths) {
  if (paths.empty()) return "";
  constexpr std::size_t most = 10;
  std::vector<std::string> names;
  for (const std::string& path : std::set(paths.begin(), paths.end())) {
    if (names.size() < most) names.push_back(quote(path));
  }
  return cat("hidden from the command, as untracked secrets or sockets: ", join(names, ", "),
             paths.size() > most ? cat(" and ", paths.size() - most, " more") : "",
             "; 'git add' one that is no secret, or the operator can give --show GLOB");
}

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
