#include "workspace/survey.hpp"

#include <cerrno>

#include "base/host/files.hpp"
#include "base/model/refusal.hpp"
#include "base/os/beneath.hpp"
#include "base/text/strings.hpp"
#include "git/cleaner.hpp"
#include "workspace/secrets.hpp"
#include "workspace/workspace.hpp"

namespace cordon::workspace {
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
        cleaner_(git_.areas, stop_),
        hide_(hide_globs(policy)),
        secrets_(policy) {}

  policy::TreeFacts run(const OwnFiles& own) {
    tree_.walk_entries(
        "", [this](const std::string& path, const auto& entry) { return visit(path, entry); },
        [this](const std::string& path) { cover_unreadable(inside::workspace, path); });
    hide_secrets();
    if (git_.areas.size() > 1 && !any_covers(hide_, ".git")) add_external_git(git_.areas[1]);
    if (git_.root) add_alternates(*git_.root);
    const Protection protection = protection_within(own, workspace_);
    for (const std::string& folder : protection.pinned) pin(folder);
    if (protection.read_only) guard(workspace_ / *protection.read_only);
    for (const char* name : config_names) {
      // Through a link, the file that holds the checks is somewhere else in the tree.
      if (const auto real = host::real_path(workspace_ / name)) guard_in_place(*real);
    }
    if (git_.root) guard_in_place(git_.root->git_dir);
    add_cleaned_files();
    for (const auto& [target, source] : guarded_) facts_.guarded.push_back({source, target});
    for (const auto& [target, source] : pinned_) facts_.pinned.push_back({source, target, true});
    return std::move(facts_);
  }

 private:
  bool visit(const std::string& path, const os::FolderEntry& entry) {
    const bool is_folder = entry.is_folder;
    if (stop_.stop_requested()) throw Interrupted();
    if (any_covers(hide_, path)) {
      hide(tree_, inside::workspace, path, is_folder);
      // A pattern for its name alone would find it again in any folder.
      if (!any_covers(hide_, cat("any/folder/", base_name(path)))) pin_parents(path);
      return false;
    }
    if (base_name(path) == ".git") add_repository(path);
    if (is_folder) {
      const std::string folder =
          workspace_ == "/" ? "/" + path : child_path(workspace_.native(), path);
      // Anywhere else, a command could have moved something to such a name.
      if (path.starts_with(".git/") && git::is_git_bulk(folder)) return false;
      if (sources_.is_kernel_mount(folder)) {
        facts_.kernel_mounts.push_back(path);
        return false;
      }
      // One that can be listed but not searched.
      if (tree_.status(child_path(path, "."))) return true;
      if (errno != ENOENT) cover_unreadable(inside::workspace, path);
      return false;
    }
    // A read-only bind does not keep a command from talking to whoever listens there.
    if (entry.is_socket && !secrets_.is_shown(path)) facts_.secrets.push_back(path);
    append(facts_.secrets, secrets_.behind(path));
    if (git::Cleaner::is_of_interest(path)) {
      cleaner_.consider(workspace_ / path, git::Placement::in_place);
    }
    return false;
  }

  /// Each file takes a mount. Where there are very many, their folder takes one for all.
  void hide_secrets() {
    constexpr std::size_t many = 50;
    std::map<fs::path, std::size_t> counts;
    for (const std::string& path : facts_.secrets) {
      for (fs::path above = fs::path(path).parent_path(); !above.empty();
           above = above.parent_path())
        ++counts[above];
    }
    std::set<fs::path> covered;
    for (const std::string& path : facts_.secrets) {
      fs::path folder = fs::path(path).parent_path();
      while (!folder.empty() && counts[folder] < many) folder = folder.parent_path();
      const bool goes_whole =
          facts_.secrets.size() > 4 * many && !folder.empty() && !secrets_.is_tracked(folder);
      if (!covered.insert(goes_whole ? folder : fs::path(path)).second) continue;
      hide(tree_, inside::workspace, goes_whole ? folder.native() : path, goes_whole);
      pin_parents(goes_whole ? folder : fs::path(path));
    }
  }

  void hide(os::Beneath& tree, const char* root, const std::string& path, bool is_folder) {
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
          cat("workspace: it or its git folder cannot be listed: ", os::error_text(errno)),
          "make it readable");
    }
    // An empty folder in place of one that failed would let a check pass on half its input.
    if (errno != EACCES) refuse_unreadable(path);
    facts_.hidden_folders.push_back(child_path(root, path));
  }

  /// A mount point cannot be renamed, but a folder above it can, and the next run would miss it.
  void pin_parents(const fs::path& path) {
    for (fs::path folder = path.parent_path(); !folder.empty(); folder = folder.parent_path())
      pin(folder);
  }

  void pin(const fs::path& folder) {
    const auto status = tree_.status(folder.native());
    if (!status || !S_ISDIR(status->st_mode)) return;
    pinned_[inside_path(workspace_ / folder)] =
        sources_.describe((workspace_ / folder).native(), *status);
  }

  void guard_in_place(const fs::path& path) {
    guard(path);
    if (in_workspace(path)) pin_parents(path.lexically_relative(workspace_));
  }

  void add_alternates(const git::Repository& repository) {
    std::string targets;
    for (const fs::path& folder : shown_alternates(repository, hide_)) {
      const std::string target = cat(inside::own, "/objects-", facts_.read_only.size());
      facts_.read_only.push_back({sources_.describe(folder, "workspace"), target});
      sources_.refuse_engine_sockets(facts_.read_only.back().source, "workspace");
      targets += target + "\n";
      // Those that it borrows from in turn are in the same list.
      if (host::status_of(folder / "info/alternates"))
        facts_.replaced_files[target + "/info/alternates"] = "";
    }
    if (!targets.empty())
      facts_.replaced_files[inside_path(repository.common_dir / "objects/info/alternates")] =
          targets;
  }

  void add_cleaned_files() {
    // One fetch from a URL can leave it in the reflog of every ref, and each file takes a mount.
    constexpr std::size_t most_reflogs = 20;
    std::map<std::string, std::size_t> reflogs;
    for (const auto& [path, content] : cleaner_.replacements()) {
      const std::string target = inside_path(path);
      facts_.replaced_files.emplace(target, content);
      if (const auto at = target.rfind("/logs/refs/"); at != std::string::npos) {
        const std::string folder = target.substr(0, at) + "/logs/refs";
        if (++reflogs[folder] == most_reflogs) facts_.hidden_folders.push_back(folder);
      }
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
    os::Beneath files(folder);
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
    const bool covered =
        any_of(guarded_, [&](const auto& entry) { return is_within(target, entry.first); });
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
  os::Beneath tree_;
  GitView git_;
  git::Cleaner cleaner_;
  std::vector<Glob> hide_;
  Secrets secrets_;
  std::map<std::string, policy::Source> guarded_;
  std::map<std::string, policy::Source> pinned_;
  policy::TreeFacts facts_;
};

}  // namespace

policy::TreeFacts survey_tree(const Policy& policy, const Sources& sources, const OwnFiles& own,
                              const std::stop_token& stop) {
  return Surveyor(policy, sources, stop).run(own);
}

}  // namespace cordon::workspace
