#include "changes/commits.hpp"

#include <algorithm>

#include "base/host/files.hpp"
#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"
#include "git/repository.hpp"
#include "protocol/copied_tree.hpp"
#include "workspace/workspace.hpp"

namespace cordon::changes {
namespace {

using Refs = std::map<std::string, std::string>;

/// The host says what kind of repository it is. The copy's config is never read.
void copy_format(const std::optional<git::Repository>& on_host, const fs::path& git_dir,
                 bool has_reftable) {
  std::vector<git::Setting> settings{{"core", std::nullopt, "repositoryformatversion", "1"}};
  for (const git::Setting& setting :
       on_host ? git::harmless_settings(*on_host) : std::vector<git::Setting>()) {
    if (is_one_of(setting.key, {"objectformat", "autocrlf", "eol"})) settings.push_back(setting);
  }
  if (has_reftable) settings.push_back({"extensions", std::nullopt, "refstorage", "reftable"});
  host::replace_file(git_dir / "config", git::write_config(settings), 0600);
}

Refs read_refs(const CopiedRepository& git) {
  Refs refs;
  const std::string listed = git.run({"show-ref", "--head"});
  for (const auto line : split(listed, '\n')) {
    const auto name = line.substr(line.find(' ') + 1);
    if (name.starts_with("refs/remotes/") || name.starts_with("refs/bisect/")) continue;
    refs[std::string(name.substr(name == "HEAD" ? 0 : 5))] = line.substr(0, line.find(' '));
  }
  if (!refs.contains("stash")) return refs;
  const std::string stashes = git.run({"rev-list", "--walk-reflogs", "refs/stash"});
  int number = 0;
  for (const auto commit : split(stashes, '\n')) {
    if (number++ > 0) refs[cat("stash-", number - 1)] = commit;
  }
  return refs;
}

/// A tip stays the copy's work after the host has taken it.
void remove_old_refs(Refs& refs, const std::optional<git::Repository>& on_host,
                     const Commits& before, const std::stop_token& stop) {
  if (!on_host || refs.empty()) return;
  std::string asked;
  for (const auto& ref : refs) asked += ref.second + '\n';
  const std::string answer =
      git::run(git::command(*on_host, {"cat-file", "--batch-check=%(objectname)"}), asked, stop);
  const auto lines = split(answer, '\n');
  std::set<std::string_view> old(lines.begin(), lines.end());
  for (const auto& ref : before.refs) old.erase(ref.second);
  std::erase_if(refs, [&](const auto& ref) { return old.contains(ref.second); });
}

}  // namespace

std::optional<git::Repository> host_repository(const About& about, const std::string& folder) {
  const fs::path tree = folder.empty() ? about.workspace : about.workspace / folder;
  if (host::real_path(tree) != tree) return std::nullopt;
  return folder.empty() ? git::open_root(tree)
                        : git::open_nested(tree, workspace::view_git(about.workspace).areas);
}

CopiedRepository::CopiedRepository(const std::optional<git::Repository>& on_host,
                                   const Commits& commits, const Blobs& blobs,
                                   const std::stop_token& stop)
    : OwnRepository(stop) {
  const fs::path objects = paths().git_dir / "objects";
  for (const auto& [path, id] : commits.objects) {
    fs::create_directories((objects / path).parent_path());
    fs::create_symlink(blobs.path(id), objects / path);
  }
  copy_format(on_host, paths().git_dir, false);
  if (!on_host) return;
  fs::create_directories(objects / "info");
  host::replace_file(objects / "info/alternates", cat(on_host->common_dir / "objects", '\n'), 0600);
  if (const auto shallow = git::read_plain(on_host->common_dir / "shallow", 64U << 20U))
    host::replace_file(paths().git_dir / "shallow", *shallow, 0600);
  std::error_code absent;
  for (const auto& pack : fs::directory_iterator(on_host->common_dir / "objects/pack", absent))
    is_partial_ = is_partial_ || pack.path().extension() == ".promisor";
  const std::string tips =
      host::capture(git::command(*on_host, {"show-ref", "--head", "--hash"}), {.stop = stop}).out;
  for (const auto tip : split(tips, '\n')) known_ += cat('^', tip, '\n');
}

std::string CopiedRepository::revisions(const std::vector<std::string>& tips) const {
  return cat(join(tips, "\n"), '\n', known_);
}

Commits collect_commits(const About& about, const std::string& folder,
                        const std::vector<Found>& files, const Commits& before, Fetcher& kept,
                        Fetcher& helpers, std::set<std::string>& committed,
                        const std::stop_token& stop) {
  const auto on_host = host_repository(about, folder);
  std::vector<const Found*> objects;
  std::vector<const Found*> ref_files;
  for (const Found& file : files) {
    const std::string path(below_git(file.path));
    if (!path.starts_with("objects/") && !path.starts_with("lfs/")) {
      if (path != "index") ref_files.push_back(&file);
    } else if (!on_host || !git::has_entry(on_host->common_dir / path)) {
      objects.push_back(&file);
    }
  }
  const auto blob_of = [](const Fetcher& fetcher, const Found& file) {
    const FileState* state = fetcher.state_of(file.path);
    if (state == nullptr) throw std::runtime_error("a file of git's " + fetcher.why_not(file.path));
    return state->id;
  };
  helpers.fetch(ref_files, stop);
  kept.fetch(objects, stop);
  Commits commits;
  // One that is absent may well be needed by no ref, which git is asked below.
  for (const Found* file : objects) {
    const std::string_view path = below_git(file->path);
    if (path.starts_with("lfs/")) {
      commits.objects[cat("lfs/", base_name(path))] = blob_of(kept, *file);
    } else if (const FileState* state = kept.state_of(file->path)) {
      commits.objects[std::string(path.substr(8))] = state->id;
    }
  }
  const CopiedRepository git(on_host, commits, kept.blobs(), stop);
  const fs::path& git_dir = git.paths().git_dir;
  const bool has_common =
      any_of(files, [](const Found& file) { return contains(file.path, ".git/common/"); });
  for (const Found* file : ref_files) {
    if (has_common && !contains(file->path, ".git/common/")) continue;
    const fs::path blob = helpers.blobs().path(blob_of(helpers, *file));
    fs::path place = below_git(file->path);
    if (place.native().starts_with("worktrees/")) {
      // Only a detached one has a commit that no branch has.
      if (git::read_plain(blob, 4096).value_or("ref:").starts_with("ref:")) continue;
      place = "refs" / place.parent_path();
    }
    place = git_dir / place;
    fs::create_directories(place.parent_path());
    fs::copy_file(blob, place, fs::copy_options::overwrite_existing);
  }
  if (git::has_entry(git_dir / "reftable")) copy_format(on_host, git_dir, true);
  try {
    commits.refs = read_refs(git);
    if (const auto head = commits.refs.find("HEAD"); head != commits.refs.end())
      commits.head = head->second;
    remove_old_refs(commits.refs, on_host, before, stop);
    const auto is_at_head = [&](const auto& ref) { return ref.second == commits.head; };
    if (std::count_if(commits.refs.begin(), commits.refs.end(), is_at_head) > 1)
      commits.refs.erase("HEAD");
    const auto tips = mapped(commits.refs, &Refs::value_type::second);
    if (tips.empty()) return {.head = commits.head};
    git.run({"rev-list", "--objects", "--quiet",
             git.is_partial() ? "--missing=allow-any" : "--missing=error", "--stdin"},
            os::memory_file(git.revisions(tips)).get());
    if (commits.head.empty()) return commits;
    const std::string names = git.run(
        {"log", "--format=", "--name-only", "--no-renames", "--ignore-submodules", "-z", "--stdin"},
        os::memory_file(git.revisions({commits.head})).get());
    for (const auto name : split(names, '\0')) {
      if (protocol::is_plain_path(name)) committed.insert(child_path(folder, name));
    }
  } catch (const std::runtime_error&) {
    for (const Found* file : objects) blob_of(kept, *file);  // That is the better reason.
    throw;
  }
  return commits;
}

}  // namespace cordon::changes
