#include "sandbox/bound_tree.hpp"

#include <cerrno>

#include "host/files.hpp"
#include "model/refusal.hpp"
#include "posix/beneath.hpp"
#include "sandbox/workspace.hpp"
#include "text/strings.hpp"

namespace cordon::sandbox {
namespace {

namespace inside = policy::inside;

class Surveyor {
 public:
  Surveyor(const Policy& policy, const Sources& sources, std::stop_token stop)
      : workspace_(policy.workspace),
        sources_(sources),
        stop_(std::move(stop)),
        tree_(workspace_),
        git_(view_git(workspace_)),
        cleaner_(git_.areas),
        hide_(hide_globs(policy)) {}

  policy::TreeFacts run(const std::vector<std::string>& own_folders) {
    tree_.walk(
        "", [this](const std::string& path, bool is_folder) { return visit(path, is_folder); },
        [this](const std::string& path) { cover_unreadable(inside::workspace, path); });
    if (git_.areas.size() > 1 && !any_covers(hide_, ".git")) add_external_git(git_.areas[1]);
    for (const fs::path own : own_folders) {
      if (in_workspace(own)) pin_parents(own.lexically_relative(workspace_));
    }
    for (const char* name : config_names) {
      // Through a link, the file that holds the checks is somewhere else in the tree.
      if (const auto real = host::real_path(workspace_ / name)) guard(*real);
    }
    for (const auto& [path, content] : cleaner_.replacements()) {
      facts_.replaced_files.emplace(inside_path(path), content);
    }
    for (const auto& [target, source] : guarded_) facts_.guarded.push_back({source, target});
    for (const auto& [target, source] : pinned_) facts_.pinned.push_back({source, target, true});
    return std::move(facts_);
  }

 private:
  bool visit(const std::string& path, bool is_folder) {
    if (stop_.stop_requested()) throw Interrupted();
    if (any_covers(hide_, path)) {
      hide(tree_, inside::workspace, path, is_folder);
      // A pattern for its name alone would find it again in any folder.
      if (!any_covers(hide_, cat("any/folder/", base_name(path)))) pin_parents(path);
      return false;
    }
    if (base_name(path) == ".git") add_repository(path);
    if (is_folder) {
      const fs::path folder = workspace_ / path;
      // Anywhere else, a command could have moved something to such a name.
      if (path.starts_with(".git/") && git::is_git_bulk(folder)) return false;
      if (sources_.is_kernel_mount(folder)) return false;
      // One that can be listed but not searched.
      if (tree_.status(child_path(path, "."))) return true;
      if (errno != ENOENT) cover_unreadable(inside::workspace, path);
      return false;
    }
    if (git::ConfigCleaner::has_config_name(path)) {
      cleaner_.consider(workspace_ / path, git::Placement::in_place);
    }
    return false;
  }

  void hide(posix::Beneath& tree, const char* root, const std::string& path, bool is_folder) {
    const std::string target = child_path(root, path);
    if (is_folder) {
      facts_.hidden_folders.push_back(target);
    } else if (!tree.link_target(path)) {
      // A mount would follow a link, and a link holds nothing but a name.
      facts_.replaced_files[target] = "";
    }
  }

  /// What needs a guard in there is unknown, and a command may well be able to reach it.
  void cover_unreadable(const char* root, const std::string& path) {
    if (path.empty()) {
      throw Refusal(
          Code::invalid_request,
          cat("workspace: it or its git folder cannot be listed: ", posix::error_text(errno)),
          "make it readable");
    }
    facts_.hidden_folders.push_back(child_path(root, path));
  }

  /// A mount point cannot be renamed, but a folder above it can, and the next run would miss it.
  void pin_parents(const fs::path& path) {
    for (fs::path folder = path.parent_path(); !folder.empty(); folder = folder.parent_path()) {
      const auto status = tree_.status(folder.native());
      if (!status || !S_ISDIR(status->st_mode)) continue;
      pinned_[inside_path(workspace_ / folder)] =
          sources_.describe((workspace_ / folder).native(), *status);
    }
  }

  void add_repository(const std::string& dot_git) {
    const fs::path entry = workspace_ / dot_git;
    guard(entry);
    const auto repository =
        dot_git == ".git" ? git_.root : git::open_nested(entry.parent_path(), git_.areas);
    if (!repository) return;
    guard(repository->git_dir);
    guard(repository->common_dir);
    const auto pointer = tree_.read(dot_git, 8192);
    if (pointer && (pointer->starts_with("gitdir: /") || !in_workspace(repository->git_dir))) {
      facts_.replaced_files[inside_path(entry)] =
          cat("gitdir: ", inside_path(repository->git_dir), "\n");
    }
  }

  void add_external_git(const fs::path& folder) {
    facts_.external_git = sources_.describe(folder, "workspace");
    posix::Beneath files(folder);
    const auto visit_entry = [&](const std::string& path, bool is_folder) {
      // People keep work trees, and files that those share, in the folder of a bare repository.
      if (!contains(path, "/") && !git::is_git_entry(path)) {
        hide(files, inside::git, path, is_folder);
        return false;
      }
      if (!is_folder) cleaner_.consider(folder / path, git::Placement::moved);
      return is_folder && !git::is_git_bulk(folder / path);
    };
    files.walk("", visit_entry,
               [this](const std::string& path) { cover_unreadable(inside::git, path); });
  }

  void guard(const fs::path& path) {
    if (path == workspace_ || !in_workspace(path)) return;
    const auto status = tree_.status(path.lexically_relative(workspace_).native());
    if (!status || !(S_ISDIR(status->st_mode) || S_ISREG(status->st_mode))) return;
    const std::string target = inside_path(path);
    const bool covered = std::any_of(guarded_.begin(), guarded_.end(), [&](const auto& entry) {
      return is_within(target, entry.first);
    });
    if (!covered) guarded_[target] = sources_.describe(path.native(), *status);
  }

  bool in_workspace(const fs::path& path) const {
    return is_within(path.native(), workspace_.native());
  }

  std::string inside_path(const fs::path& path) const {
    const bool own = in_workspace(path);
    const std::string below = path.lexically_relative(own ? workspace_ : git_.areas.back());
    return child_path(own ? inside::workspace : inside::git, below == "." ? "" : below);
  }

  fs::path workspace_;
  const Sources& sources_;
  std::stop_token stop_;
  posix::Beneath tree_;
  GitView git_;
  git::ConfigCleaner cleaner_;
  std::vector<Glob> hide_;
  std::map<std::string, policy::Source> guarded_;
  std::map<std::string, policy::Source> pinned_;
  policy::TreeFacts facts_;
};

}  // namespace

policy::TreeFacts survey_tree(const Policy& policy, const Sources& sources,
                              const std::vector<std::string>& own_folders,
                              const std::stop_token& stop) {
  return Surveyor(policy, sources, stop).run(own_folders);
}

void find_hidden(const Policy& policy, policy::Placed& mount, const std::stop_token& stop) {
  const bool is_lent = mount.target == inside::lent_modules;
  if (!is_lent && !is_within(mount.target, inside::workspace)) return;
  const std::string place =
      fs::path(mount.target).lexically_relative(is_lent ? "/" : inside::workspace);
  const std::vector<Glob> globs = hide_globs(policy);
  // A mount in the place of a hidden path is the operator's stand-in for it.
  if (globs.empty() || !S_ISDIR(mount.source.mode) || any_covers(globs, place)) return;

  posix::Beneath tree(mount.source.path);
  const auto cover = [&](const std::string& path) {
    mount.hidden_folders.push_back(child_path(mount.target, path));
  };
  const auto visit = [&](const std::string& path, bool is_folder) {
    if (stop.stop_requested()) throw Interrupted();
    if (!any_covers(globs, child_path(place, path))) return true;
    if (is_folder) {
      cover(path);
    } else if (!tree.link_target(path)) {
      mount.hidden_files.push_back(child_path(mount.target, path));
    }
    return false;
  };
  tree.walk("", visit, cover);
}

}  // namespace cordon::sandbox
