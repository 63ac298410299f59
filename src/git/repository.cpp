#include "git/repository.hpp"

#include "host/files.hpp"
#include "posix/beneath.hpp"
#include "text/strings.hpp"

namespace cordon::git {
namespace {

bool exists(const fs::path& path) {
  struct stat found {};
  return ::lstat(path.c_str(), &found) == 0;
}

bool within_any(const fs::path& path, const std::vector<fs::path>& areas) {
  return std::any_of(areas.begin(), areas.end(),
                     [&](const fs::path& area) { return is_within(path.native(), area.native()); });
}

/// Resolves a file that holds one path, relative to the file's own folder.
std::optional<fs::path> read_pointer(const fs::path& file, std::string_view prefix = "") {
  const auto text = read_plain(file, 8192);
  if (!text || !text->starts_with(prefix) || text->find('\0') != std::string::npos) {
    return std::nullopt;
  }
  const auto target = trim(std::string_view(*text).substr(prefix.size()));
  return target.empty() ? std::nullopt : host::real_path(file.parent_path() / target);
}

/// Follows every pointer, and checks only that a git folder is at the end.
std::optional<Repository> resolve(const fs::path& work_tree) {
  auto git_dir = read_pointer(work_tree / ".git", "gitdir:");
  if (!git_dir) git_dir = host::real_path(work_tree / ".git");
  if (!git_dir || !git::exists(*git_dir / "HEAD")) return std::nullopt;
  const auto common_dir =
      git::exists(*git_dir / "commondir") ? read_pointer(*git_dir / "commondir") : git_dir;
  if (!common_dir) return std::nullopt;
  for (const char* name : {"HEAD", "objects", "refs"}) {
    if (!git::exists(*common_dir / name)) return std::nullopt;
  }
  return Repository{work_tree, *git_dir, *common_dir};
}

bool lies_within(const Repository& repository, const std::vector<fs::path>& areas) {
  return within_any(repository.git_dir, areas) && within_any(repository.common_dir, areas);
}

bool points_back(const Repository& repository) {
  if (repository.git_dir != repository.common_dir) {
    return repository.git_dir.parent_path() == repository.common_dir / "worktrees" &&
           !within_any(repository.git_dir, {repository.work_tree}) &&
           read_pointer(repository.git_dir / "gitdir") == repository.work_tree / ".git";
  }
  const auto text = read_plain(repository.git_dir / "config", largest_config);
  const auto settings = parse_config(text.value_or("")).settings;
  return std::any_of(settings.begin(), settings.end(), [&](const Setting& setting) {
    return setting.section == "core" && setting.key == "worktree" && setting.value &&
           host::real_path(repository.git_dir / *setting.value) == repository.work_tree;
  });
}

}  // namespace

std::optional<std::string> read_plain(const fs::path& file, std::size_t limit) {
  return posix::Beneath("/").read(file.relative_path().native(), limit);
}

std::optional<fs::path> enclosing_root(const fs::path& start) {
  for (fs::path folder = start;; folder = folder.parent_path()) {
    if (git::exists(folder / ".git")) return folder;
    if (!folder.has_relative_path()) return std::nullopt;
  }
}

std::optional<Repository> open_root(const fs::path& work_tree) {
  auto repository = resolve(work_tree);
  if (!repository || lies_within(*repository, {work_tree})) return repository;
  const bool is_file = read_plain(work_tree / ".git", 0).has_value();
  return is_file && points_back(*repository) ? repository : std::nullopt;
}

std::optional<Repository> open_enclosing(const fs::path& folder) {
  const auto root = enclosing_root(folder);
  return root ? open_root(*root) : std::nullopt;
}

std::optional<Repository> open_nested(const fs::path& work_tree,
                                      const std::vector<fs::path>& areas) {
  auto repository = resolve(work_tree);
  return repository && lies_within(*repository, areas) ? repository : std::nullopt;
}

bool is_git_bulk(const fs::path& folder) {
  return is_one_of(base_name(folder.native()), {"objects", "refs", "logs"}) &&
         git::exists(folder.parent_path() / "HEAD");
}

bool is_git_entry(std::string_view name) {
  return name.ends_with("HEAD") || name.ends_with(".lock") || name.ends_with("_MSG") ||
         name.starts_with("sharedindex.") ||
         is_one_of(name, {"objects", "refs", "packed-refs", "reftable", "logs", "config",
                          "config.worktree", "index", "info", "shallow", "lfs", "hooks", "modules",
                          "worktrees", "branches", "description", "COMMIT_EDITMSG"});
}

bool ConfigCleaner::has_config_name(std::string_view path) {
  return is_one_of(base_name(path), {"config", "config.worktree"});
}

void ConfigCleaner::consider(const fs::path& file, Placement placement) {
  const fs::path folder = file.parent_path();
  if (!has_config_name(file.native())) return;
  const bool in_git_folder = folder.filename() == ".git" ||
                             (git::exists(folder / "HEAD") && (git::exists(folder / "objects") ||
                                                               git::exists(folder / "commondir")));
  int budget = 100;  // Includes can form a cycle.
  if (in_git_folder) add(file, placement, budget);
}

void ConfigCleaner::add(const fs::path& file, Placement placement, int& budget) {
  const auto real = host::real_path(file);
  if (!real || !within_any(*real, areas_) || --budget < 0) return;
  const auto text = read_plain(*real, largest_config);
  if (!text) return;
  Config config = parse_config(*text);
  if (text->size() > largest_config) config = {.is_whole = false};
  if (auto cleaned = clean_config(config, placement)) replacements_[*real] = std::move(*cleaned);
  for (const Setting& setting : config.settings) {
    if (is_one_of(setting.section, {"include", "includeif"}) && setting.value) {
      add(file.parent_path() / *setting.value, Placement::in_place, budget);
    }
  }
}

}  // namespace cordon::git
