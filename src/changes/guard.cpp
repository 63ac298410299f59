#include "changes/guard.hpp"

#include "base/host/environment.hpp"
#include "base/text/spelling.hpp"
#include "base/text/strings.hpp"
#include "policy/facts.hpp"
#include "workspace/workspace.hpp"

namespace cordon::changes {
namespace {

/// With the spellings that some file systems take for the same name, and that git refuses.
bool belongs_to_git(std::string_view path, FileState::Kind kind) {
  const std::string lower = replace_all(folded(path), "\\", "/");
  const auto names = split(lower, '/');
  return any_of(names, [&](std::string_view name) {
    name = name.substr(0, name.find(':'));
    name = name.substr(0, name.find_last_not_of(". ") + 1);
    return is_one_of(name, {".git", "git~1"}) ||
           (name == ".gitmodules" && kind == FileState::Kind::link);
  });
}

}  // namespace

bool Guard::holds(const fs::path& folder, std::string_view path) const {
  return folds_ ? is_within(folded(path), folded(folder.native()))
                : is_within(path, folder.native());
}

bool Guard::is_on(const host::Route& route, const std::string& path) const {
  const auto is_it = [&](const fs::path& link) {
    return holds(link, path) && holds(path, link.native());
  };
  return holds(route.end, path) || any_of(route.links, is_it);
}

Guard::Guard(const About& about, const std::vector<fs::path>& configs)
    : about_(about),
      folds_(host::folds_names(about.workspace)),
      hidden_(workspace::hide_globs({.workspace = about.workspace, .hide = about.hide})) {
  const auto holds_workspace = [&](const fs::path& folder) {
    return folder != about.workspace && is_within(about.workspace.native(), folder.native());
  };
  if (const auto repository = git::open_enclosing(about.workspace))
    git_folders_ = {repository->git_dir, repository->common_dir};
  std::erase_if(git_folders_, holds_workspace);
  for (const fs::path& folder : host::own_folders()) own_.push_back(host::follow_links(folder));
  if (const auto file = host::config_file()) own_.push_back(host::follow_links(*file));
  for (const char* name : workspace::config_names)
    configs_.push_back(host::follow_links(about.workspace / name));
  for (const fs::path& file : configs) configs_.push_back(host::follow_links(file));
}

std::string Guard::why_not(const std::string& path, FileState::Kind kind) const {
  const bool is_inside = is_within(path, about_.workspace.native());
  const std::string below = is_inside ? fs::path(path).lexically_relative(about_.workspace) : "";
  if (belongs_to_git(is_inside ? below : path, kind) ||
      any_of(git_folders_, [&](const fs::path& folder) { return holds(folder, path); }))
    return "belongs to git";
  for (const host::Route& route : own_) {
    if (is_on(route, path) || (kind != FileState::Kind::folder && holds(path, route.end.native())))
      return "is among Cordon's own config and state";
  }
  if (!is_inside || below == ".") return "";
  if (any_covers(hidden_, below)) return "is hidden";
  const bool is_borrowed =
      (!about_.owns_package_folders &&
       workspace::has_component(folds_ ? folded(below) : below, policy::inside::package_folder)) ||
      any_of(about_.borrowed, [&](const std::string& folder) { return holds(folder, below); });
  return is_borrowed ? "is among the installed dependencies or the mounts" : "";
}

bool Guard::is_config(const std::string& path) const {
  const auto& names = workspace::config_names;
  return has_item(names, folded(base_name(path))) ||
         any_of(configs_, [&](const host::Route& route) { return is_on(route, path); });
}

void Guard::note_new_link(const fs::path& path, const std::string& target) {
  if (is_config(path)) configs_.push_back(host::follow_links(path.parent_path() / target));
}

}  // namespace cordon::changes
