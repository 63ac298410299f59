#include "workspace/workspace.hpp"

#include <cerrno>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/model/refusal.hpp"
#include "base/os/beneath.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "git/command.hpp"
#include "git/objects.hpp"

namespace cordon::workspace {
namespace {

fs::path real_folder(const fs::path& path, std::string_view field, const fs::path& shown) {
  const auto real = host::real_path(path / ".");
  if (!real) {
    throw Refusal(Code::invalid_request,
                  cat(field, ": ", quote(shown.native()), ": ", os::error_text(errno)),
                  "name a folder that exists");
  }
  return *real;
}

/// The home folder, and so whatever holds it.
bool is_too_wide(const fs::path& folder) {
  const auto home = host::home_folder();
  const auto real_home = home ? host::real_path(*home) : std::nullopt;
  return folder == "/" || (real_home && is_within(real_home->native(), folder.native()));
}

}  // namespace

fs::path find_workspace(const fs::path& named) {
  if (!named.empty()) return real_folder(named, "workspace", named);
  fs::path here = real_folder(".", "workspace", ".");
  if (const auto root = git::enclosing_root(here); root && !is_too_wide(*root)) return *root;
  if (is_too_wide(here)) {
    throw Refusal(Code::invalid_request,
                  cat("workspace: ", quote(here.native()), " is used only when it is named"),
                  "run from a project's folder, or name one with --workspace");
  }
  return here;
}

void check_workdir(const fs::path& workspace, const std::string& workdir) {
  if (workdir.starts_with('/')) return;
  const fs::path real = real_folder(workspace / workdir, "workdir", workdir);
  if (!is_within(real.native(), workspace.native())) {
    throw Refusal(Code::invalid_request,
                  cat("workdir: ", quote(workdir), " leads out of the workspace"),
                  "name a folder inside the workspace");
  }
}

GitView view_git(const fs::path& workspace) {
  GitView view{git::open_root(workspace), {workspace}};
  if (view.root && !is_within(view.root->common_dir.native(), workspace.native())) {
    view.areas.push_back(view.root->common_dir);
  }
  return view;
}

void refuse_unreadable(const std::string& path) {
  const int error = errno;
  throw Refusal(Code::invalid_request,
                cat("workspace: cannot read ", quote(path), ": ", os::error_text(error)),
                "make it readable, or leave it out with --hide");
}

std::vector<std::string> workspace_warnings(const Policy& policy, const std::stop_token& stop) {
  const auto repository = git::open_root(policy.workspace);
  const auto pointer = os::Beneath(policy.workspace).status(".git");
  if (!pointer || (!repository && S_ISDIR(pointer->st_mode))) return {};
  const bool is_link = S_ISLNK(pointer->st_mode);
  if (!repository) {
    return {
        cat("git will not work inside: .git points to a folder that does not name this work "
            "tree in return; if that repository is this tree's, run ",
            is_link ? "'git status'" : "'git config core.worktree \"$PWD\"'", " here")};
  }
  std::vector<std::string> warnings;
  if (is_link && policy.mode != Mode::scratch &&
      !is_within(repository->git_dir.native(), policy.workspace.native())) {
    warnings.emplace_back(
        "git will not work inside: .git is a link that leads out; use --mode scratch");
  }
  if (const auto refused = git::find_alternates(*repository).refused; !refused.empty()) {
    warnings.push_back(cat("git may miss objects inside: ", quote(refused[0]),
                           " is not a repository's object folder, or a sandboxed command can have "
                           "chosen it; 'git repack -a -d' copies what is borrowed"));
  }
  const auto globs = hide_globs(policy);
  if (globs.empty() || any_covers(globs, ".git")) return warnings;
  std::string example;
  std::size_t count = 0;
  git::list_files(*repository, policy.workspace, git::Listing::tracked, stop, [&](auto path) {
    if (any_covers(globs, path) && count++ == 0) example = path;
  });
  if (count > 0) {
    warnings.push_back(cat(quote(example), count > 1 ? cat(" (and ", count - 1, " more)") : "",
                           " is hidden but tracked, so git history still holds it"));
  }
  return warnings;
}

Tripwire::Tripwire(const fs::path& workspace, const policy::TreeFacts& tree)
    : workspace_(workspace) {
  std::vector<std::string> paths{".git", config_names[0], config_names[1]};
  for (const auto& guarded : tree.guarded) {
    paths.push_back(fs::path(guarded.source.path).lexically_relative(workspace));
  }
  for (const std::string& path : paths) seen_[path] = fingerprint(path);
}

std::string Tripwire::fingerprint(const std::string& path) const {
  if (!host::status_of(workspace_)) return "";
  os::Beneath tree(workspace_);
  const auto status = tree.status(path);
  if (!status) return "";
  // Another link on the way can be replaced just as well as this one.
  return cat(status->st_ino, " ", tree.link_target(path).value_or(""), " ",
             host::real_path(workspace_ / path).value_or(""));
}

std::vector<std::string> Tripwire::check() {
  std::vector<std::string> warnings;
  for (auto& [path, before] : seen_) {
    const std::string now = fingerprint(path);
    if (now == before) continue;
    warnings.push_back(cat("the run ",
                           before.empty() ? "created "
                           : now.empty()  ? "removed "
                                          : "replaced ",
                           quote(path), "; review that before you run git or cordon in this tree"));
    before = now;
  }
  return warnings;
}

}  // namespace cordon::workspace
