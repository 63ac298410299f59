#include "workspace/copy_git.hpp"

#include "base/text/strings.hpp"
#include "git/index_copy.hpp"
#include "git/objects.hpp"
#include "workspace/hiding.hpp"

namespace cordon::workspace {
namespace {

namespace fs = std::filesystem;

void add_git_files(CopyList& list, const fs::path& git_dir, const std::string& target,
                   const std::function<bool(std::string_view)>& wanted) {
  auto origin = list.add_origin(git_dir, target);
  if (!list.add(origin, "")) return;
  list.cleaner().consider(git_dir / "HEAD", git::Placement::moved);
  list.add_below(origin, "", [&](const std::string& path, bool) {
    return !path.ends_with(".lock") && !is_one_of(path, {"modules", "worktrees"}) && wanted(path);
  });
}

/// The rest belongs to the main worktree: its index, HEAD, merge state and so on.
bool is_shared_by_worktrees(std::string_view path) {
  return is_one_of(path.substr(0, path.find('/')), {"objects", "refs", "packed-refs", "reftable",
                                                    "config", "info", "shallow", "lfs", "hooks"});
}

void add_borrowed_objects(CopyList& list, const fs::path& objects, const std::string& target) {
  auto origin = list.add_origin(objects, target, CopyList::Room::borrowed);
  list.add_below(origin, "", [&](const std::string& path, bool is_folder) {
    const auto status = origin.files.status(path);
    return git::holds_objects(path) && (is_folder || (status && S_ISREG(status->st_mode)));
  });
}

void extend_config(CopyList& list, const fs::path& file, const std::string& target) {
  const auto& cleaned = list.cleaner().replacements();
  const auto found = cleaned.find(file);
  const auto text =
      found != cleaned.end() ? found->second : git::read_plain(file, git::largest_config);
  if (text) list.edit(target, {.content = *text + git::settings_of_a_copy});
}

}  // namespace

std::time_t add_git_folder(CopyList& list, const git::Repository& repository,
                           const std::string& folder, std::string_view callers_attributes) {
  const std::string target = child_path(folder, ".git");
  if (list.is_hidden(target)) return 0;
  const bool linked = repository.git_dir != repository.common_dir;
  // Two reftable stacks cannot be merged by copying files, and each has a HEAD. So they stay apart.
  const bool stays_linked = linked && git::has_entry(repository.git_dir / "reftable");
  const std::string common = stays_linked ? child_path(target, "common") : target;
  // A nested repository is more likely to be somebody else's work than the caller's own clone.
  const auto lenders =
      folder.empty() ? shown_alternates(repository, list.hidden()) : std::vector<fs::path>();

  add_git_files(list, repository.common_dir, common, [&](std::string_view path) {
    // These refer to files of the lenders that the copy does not have.
    if (!lenders.empty() &&
        is_one_of(path, {"objects/info/alternates", "objects/info/commit-graphs"}))
      return false;
    return !linked || is_shared_by_worktrees(path) || (stays_linked && path == "HEAD");
  });
  if (linked) {
    add_git_files(list, repository.git_dir, target, [](std::string_view path) {
      return !is_one_of(path, {"commondir", "gitdir", "locked"});
    });
  }
  if (stays_linked) list.add_made(child_path(target, "commondir"), "common\n");
  for (const fs::path& objects : lenders)
    add_borrowed_objects(list, objects, child_path(common, "objects"));

  extend_config(list, repository.common_dir / "config", child_path(common, "config"));
  auto index = git::index_for_copy(repository, callers_attributes);
  if (!index) return 0;
  list.edit(child_path(target, "index"), {std::move(index->content), index->modified});
  return index->not_before;
}

}  // namespace cordon::workspace
