#include "workspace/hiding.hpp"

#include <cerrno>
#include <set>

#include "base/host/files.hpp"
#include "base/host/write_record.hpp"
#include "base/model/refusal.hpp"
#include "base/os/beneath.hpp"
#include "base/text/spelling.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "git/objects.hpp"
#include "policy/validate.hpp"
#include "workspace/workspace.hpp"

namespace cordon::workspace {
namespace {

/// The links that one of `globs` matches or passes through, with their targets.
host::Links links_in_the_way(const fs::path& workspace, const std::vector<Glob>& globs,
                             const std::stop_token& stop) {
  host::Links found;
  os::Beneath(workspace).walk_entries(
      "",
      [&](const std::string& path, const os::FolderEntry& entry) {
        if (stop.stop_requested()) throw Interrupted();
        const auto enters = [&](const Glob& glob) { return glob.reaches_into(path); };
        const auto passes = [&](const Glob& glob) { return !glob.rests_after(path).empty(); };
        if (entry.is_folder) {
          return entry.name != ".git" && !any_covers(globs, path) && any_of(globs, enters);
        }
        if (!entry.is_link || none_of(globs, passes)) return false;
        if (const auto target = target_in_workspace(workspace, path)) found.emplace(path, *target);
        return false;
      },
      // Whoever lists the workspace for the sandbox deals with such a folder.
      [](const std::string&) {});
  return found;
}

bool matches_something(const fs::path& workspace, const std::vector<Glob>& globs) {
  bool found = false;
  os::Beneath(workspace).walk("", [&](const std::string& path, bool) {
    found = found || any_covers(globs, path);
    return !found && any_of(globs, [&](const Glob& glob) { return glob.reaches_into(path); });
  });
  return found;
}

/// Other patterns are often meant for every project, and need not match in this one.
void warn_of_idle_patterns(const Policy& policy, MoreHidden& more) {
  for (const std::string& pattern : policy.hide) {
    if (!pattern.starts_with("./")) continue;
    Policy alone{.workspace = policy.workspace};
    // Its whole path from the caller's folder counts as well.
    std::copy_if(policy.hide.begin(), policy.hide.end(), std::back_inserter(alone.hide),
                 [&](const std::string& other) { return other.ends_with(pattern.substr(1)); });
    if (!matches_something(policy.workspace, hide_globs(alone)))
      more.warnings.push_back(cat("the pattern ", quote(pattern), " hides nothing"));
  }
}

}  // namespace

std::optional<std::string> target_in_workspace(const fs::path& workspace, const std::string& link) {
  host::Route route = host::follow_links(workspace / link);
  if (!is_within(route.end.native(), workspace.native()) && !route.links.empty()) {
    std::error_code gone;
    const fs::path text = fs::read_symlink(route.links.back(), gone);
    if (is_within(text.native(), policy::inside::workspace))
      route = host::follow_links(workspace / text.lexically_relative(policy::inside::workspace));
  }
  if (route.error != 0 || !is_within(route.end.native(), workspace.native())) return std::nullopt;
  return route.end == workspace ? "" : route.end.lexically_relative(workspace).native();
}

std::vector<Glob> hide_globs(const Policy& policy) {
  std::vector<Glob> globs;
  for (const std::string& pattern : policy.hide) {
    globs.push_back(Glob::floating(pattern));
    if (!pattern.starts_with('/')) continue;
    // A leading slash stands for the workspace, but people also give whole paths.
    const fs::path given = policy::normal_target(pattern);
    const fs::path real =
        host::real_path(given.parent_path()).value_or(given.parent_path()) / given.filename();
    for (const auto& [path, root] :
         {std::pair(given, policy.workspace), std::pair(real, policy.workspace),
          std::pair(given, fs::path(policy::inside::workspace))}) {
      if (root.empty() || path == root || !is_within(path.native(), root.native())) continue;
      const fs::path below = path.lexically_relative(root);
      globs.push_back(Glob::anchored(below.native()));
      // In a whole path, a folder such as "[id]" is likely to be meant as it is written.
      const std::string folder = Glob::literal(below.parent_path().native());
      if (folder != below.parent_path())
        globs.push_back(Glob::anchored(child_path(folder, below.filename().native())));
    }
  }
  if (!globs.empty() && host::folds_names(policy.workspace)) {
    for (Glob& glob : globs) glob.fold_names(folded);
  }
  return globs;
}

std::vector<std::string> with_paths_from_here(std::vector<std::string> patterns) {
  const auto here = host::real_path(".");
  if (!here || git::has_entry(*here / ".git")) return patterns;
  for (std::size_t i = 0, given = patterns.size(); i < given; ++i) {
    const std::string pattern = patterns[i];
    if (pattern.starts_with("./")) {
      patterns.push_back(cat(*here, pattern.substr(1)));
    } else if (!pattern.starts_with('/') && split(pattern, '/').size() > 1 &&
               git::has_entry(pattern)) {
      patterns.push_back(*here / pattern);
    }
  }
  return patterns;
}

MoreHidden follow_hidden_links(const Policy& policy, const std::stop_token& stop) {
  MoreHidden more;
  if (policy.hide.empty()) return more;
  warn_of_idle_patterns(policy, more);
  const std::vector<Glob> given = hide_globs(policy);
  // No mount can hold a link in place, so a command may have removed one that an earlier run saw.
  const host::Links recorded = host::recorded_links(policy.workspace);
  host::Links links = recorded;
  std::set<std::string> patterns;
  for (std::vector<Glob> globs = given; !globs.empty();) {
    links.merge(links_in_the_way(policy.workspace, globs, stop));
    for (const Glob& glob : std::exchange(globs, {})) {
      for (const auto& [link, target] : links) {
        for (const std::string& rest : glob.rests_after(link)) {
          const bool is_own_folder = rest.empty() && (target.empty() || is_within(link, target));
          const std::string pattern = "/" + child_path(Glob::literal(target), rest);
          if (is_own_folder || any_covers(given, target) ||
              !git::has_entry(policy.workspace / target) || !patterns.insert(pattern).second) {
            continue;
          }
          globs.push_back(Glob::anchored(pattern));
          more.warnings.push_back(cat(quote(child_path(target, rest)),
                                      " is hidden too, because of the link ", quote(link)));
        }
      }
    }
  }
  if (policy.mode == Mode::workspace_write && links != recorded)
    host::record_links(policy.workspace, links);
  more.patterns.assign(patterns.begin(), patterns.end());
  return more;
}

void find_hidden(const Policy& policy, policy::Placed& mount, const std::stop_token& stop) {
  namespace inside = policy::inside;
  const bool is_lent = mount.target == inside::lent_packages;
  if (!is_lent && !is_within(mount.target, inside::workspace)) return;
  const std::string place =
      fs::path(mount.target).lexically_relative(is_lent ? "/" : inside::workspace);
  const std::vector<Glob> globs = hide_globs(policy);
  // A mount in the place of a hidden path is the operator's stand-in for it.
  if (globs.empty() || !S_ISDIR(mount.source.mode) || any_covers(globs, place)) return;

  const auto visit = [&](const std::string& path, const os::FolderEntry& entry) {
    if (stop.stop_requested()) throw Interrupted();
    if (!any_covers(globs, child_path(place, path))) return true;
    if (entry.is_link) return false;
    (entry.is_folder ? mount.hidden_folders : mount.hidden_files)
        .push_back(child_path(mount.target, path));
    return false;
  };
  os::Beneath(mount.source.path).walk_entries("", visit, [&](const std::string& path) {
    if (errno != EACCES) refuse_unreadable(child_path(mount.source.path, path));
    mount.hidden_folders.push_back(child_path(mount.target, path));
  });
}

std::vector<fs::path> shown_alternates(const git::Repository& repository,
                                       const std::vector<Glob>& hidden) {
  const auto is_hidden = [&](const fs::path& path) {
    return is_within(path.native(), repository.work_tree.native()) &&
           any_covers(hidden, path.lexically_relative(repository.work_tree).native());
  };
  if (is_hidden(repository.work_tree / ".git/objects")) return {};
  auto folders = git::find_alternates(repository).folders;
  std::erase_if(folders, is_hidden);
  return folders;
}

}  // namespace cordon::workspace
