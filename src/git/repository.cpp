#include "git/repository.hpp"

#include "base/host/environment.hpp"
#include "base/host/write_record.hpp"
#include "base/model/refusal.hpp"
#include "base/os/beneath.hpp"
#include "base/os/file_times.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "git/index.hpp"

namespace cordon::git {
namespace {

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
  return git_dir ? open_git_folder(*git_dir, work_tree) : std::nullopt;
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
  return any_of(settings, [&](const Setting& setting) {
    return setting.section == "core" && setting.key == "worktree" && setting.value &&
           host::real_path(repository.git_dir / *setting.value) == repository.work_tree;
  });
}

/// --separate-git-dir leaves no pointer back. But the index holds the inodes and the times of
/// change of the files that git saw, and no program can give those to other files.
bool has_indexed(const Repository& repository) {
  os::Beneath tree(repository.work_tree);
  bool found = false;
  Index(repository).for_each([&](const IndexEntry& entry) {
    const auto status = found ? std::nullopt : tree.status(entry.path);
    found = found || (status && entry.is_untouched(*status));
  });
  return found;
}

/// For a repository without an untouched file. Git writes the pointer and then fills the folder, so
/// this pointer was there before anybody could know of the repository.
bool was_made_for(const Repository& repository) {
  const fs::path pointer = repository.work_tree / ".git";
  struct stat status {};
  const auto filled = os::birth_time(repository.git_dir / "objects");
  if (!filled || ::lstat(pointer.c_str(), &status) != 0) return false;
  const auto later = *filled - os::file_time(os::changed(status));
  return later.count() >= 0 && later < std::chrono::seconds(2) &&
         repository.git_dir.filename() != ".git" && !host::was_writable(pointer);
}

/// What it takes to read the repository, to name its commits, and to tell which files are ignored
/// or changed.
bool is_harmless(const Setting& setting) {
  const std::string& key = setting.key;
  if (setting.subsection) {
    return (setting.section == "remote" && is_one_of(key, {"url", "fetch"})) ||
           (setting.section == "branch" && is_one_of(key, {"remote", "merge"}));
  }
  if (setting.section == "extensions") return is_one_of(key, {"objectformat", "refstorage"});
  return setting.section == "core" &&
         is_one_of(key, {"repositoryformatversion", "filemode", "symlinks", "ignorecase",
                         "precomposeunicode", "autocrlf", "eol", "checkstat", "trustctime",
                         "excludesfile", "attributesfile", "sparsecheckout", "sparsecheckoutcone"});
}

std::vector<Setting> settings_in(const fs::path& file) {
  const auto real = host::real_path(file);
  const auto text = real ? read_plain(*real, largest_config) : std::nullopt;
  Config config = parse_config(text.value_or(""));
  if (!config.is_whole || (text && text->size() > largest_config)) {
    throw Refusal(Code::invalid_request,
                  cat("workspace: git's config ", quote(file.native()), " cannot be understood"),
                  "repair that file; 'git config --list' names the line");
  }
  return std::move(config.settings);
}

/// The shared config, and the work tree's own where that is switched on.
std::vector<fs::path> own_config_files(const Repository& repository) {
  std::vector<fs::path> files{repository.common_dir / "config"};
  bool has_second = false;
  for (const Setting& setting : settings_in(files[0])) {
    if (setting.section == "extensions" && setting.key == "worktreeconfig")
      has_second = is_true(setting);
  }
  if (has_second) files.push_back(repository.git_dir / "config.worktree");
  return files;
}

/// An included file gets a harmless copy too, so that git still decides whether it applies.
std::string harmless_text(const fs::path& file, const fs::path& stand_in, int& budget) {
  std::vector<Setting> kept;
  for (Setting setting : settings_in(file)) {
    if (is_include(setting) && --budget > 0) {
      const std::string named = setting.value.value_or("");
      const fs::path included = named.starts_with("~/")
                                    ? host::home_folder().value_or("/") / named.substr(2)
                                    : file.parent_path() / named;
      const std::string name = cat("included-", budget);
      host::replace_file(stand_in / name, harmless_text(included, stand_in, budget), 0600);
      setting.value = name;
    } else if (!is_harmless(setting)) {
      continue;
    }
    kept.push_back(std::move(setting));
  }
  return write_config(kept);
}

void fill_stand_in(const fs::path& folder, const Repository& repository) {
  fs::create_directory(folder);
  for (const char* name :
       {"objects", "refs", "packed-refs", "reftable", "logs", "info", "shallow", "worktrees"}) {
    if (host::status_of(repository.common_dir / name))
      fs::create_symlink(repository.common_dir / name, folder / name);
  }
  std::string config;
  int budget = 100;  // Includes can form a cycle.
  for (const fs::path& file : own_config_files(repository))
    config += harmless_text(file, folder, budget);
  host::replace_file(folder / "config", config, 0600);
}

}  // namespace

bool has_entry(const fs::path& path) {
  struct stat found {};
  return ::lstat(path.c_str(), &found) == 0;
}

bool within_any(const fs::path& path, const std::vector<fs::path>& areas) {
  return any_of(areas,
                [&](const fs::path& area) { return is_within(path.native(), area.native()); });
}

std::optional<std::string> read_plain(const fs::path& file, std::size_t limit) {
  return os::Beneath("/").read(file.relative_path().native(), limit);
}

std::optional<fs::path> enclosing_root(const fs::path& start) {
  for (fs::path folder = start;; folder = folder.parent_path()) {
    if (has_entry(folder / ".git")) return folder;
    if (!folder.has_relative_path()) return std::nullopt;
  }
}

std::optional<Repository> open_root(const fs::path& work_tree) {
  auto repository = resolve(work_tree);
  if (!repository || lies_within(*repository, {work_tree})) return repository;
  const bool is_file = read_plain(work_tree / ".git", 0).has_value();
  if (is_file && points_back(*repository)) return repository;
  // A git folder of the workspace's own making could name any other as its shared part.
  const bool is_whole = repository->git_dir == repository->common_dir;
  return is_whole && (has_indexed(*repository) || was_made_for(*repository)) ? repository
                                                                             : std::nullopt;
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

std::optional<Repository> open_git_folder(const fs::path& git_dir, const fs::path& work_tree) {
  if (!has_entry(git_dir / "HEAD")) return std::nullopt;
  const auto common_dir =
      has_entry(git_dir / "commondir") ? read_pointer(git_dir / "commondir") : git_dir;
  if (!common_dir) return std::nullopt;
  for (const char* name : {"HEAD", "objects", "refs"}) {
    if (!has_entry(*common_dir / name)) return std::nullopt;
  }
  return Repository{work_tree, git_dir, *common_dir};
}

Repository make_empty(const fs::path& work_tree, const fs::path& git_dir) {
  for (const char* name : {"objects", "refs", "info"}) fs::create_directories(git_dir / name);
  host::replace_file(git_dir / "HEAD", "ref: refs/heads/main\n", 0600);
  return {work_tree, git_dir, git_dir};
}

std::optional<Repository> open_for_ignoring(const fs::path& work_tree, const fs::path& git_dir) {
  const auto unbelieved = resolve(work_tree);
  std::error_code ignored;
  if (!unbelieved && fs::is_directory(fs::symlink_status(work_tree / ".git", ignored)))
    return std::nullopt;
  Repository made = make_empty(work_tree, git_dir);
  if (unbelieved) {
    const auto excluded = read_plain(unbelieved->common_dir / "info/exclude", largest_config);
    host::replace_file(git_dir / "info/exclude", excluded.value_or(""), 0600);
  }
  return made;
}

bool is_git_bulk(const fs::path& folder) {
  return is_one_of(base_name(folder.native()), {"objects", "refs", "logs"}) &&
         has_entry(folder.parent_path() / "HEAD");
}

bool is_git_entry(std::string_view name) {
  return name.ends_with("HEAD") || name.ends_with(".lock") || name.ends_with("_MSG") ||
         name.starts_with("sharedindex.") ||
         is_one_of(name, {"objects", "refs", "packed-refs", "reftable", "logs", "config",
                          "config.worktree", "index", "info", "shallow", "lfs", "hooks", "modules",
                          "worktrees", "branches", "description", "COMMIT_EDITMSG"});
}

const fs::path& stand_in_folder(const Repository& repository) {
  if (!repository.stand_in) {
    auto folder = std::make_shared<const host::TemporaryPath>();
    fill_stand_in(folder->get(), repository);
    repository.stand_in = std::move(folder);
  }
  return repository.stand_in->get();
}

std::vector<Setting> harmless_settings(const Repository& repository) {
  std::vector<Setting> settings;
  for (const fs::path& file : own_config_files(repository)) append(settings, settings_in(file));
  std::erase_if(settings, [](const Setting& setting) { return !is_harmless(setting); });
  return settings;
}

}  // namespace cordon::git
