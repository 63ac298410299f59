#include "workspace/secrets.hpp"

#include <algorithm>

#include "base/host/write_record.hpp"
#include "base/os/beneath.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "git/command.hpp"
#include "git/index.hpp"
#include "workspace/secret_names.hpp"
#include "workspace/workspace.hpp"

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

}  // namespace cordon::workspace
