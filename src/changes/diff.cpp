// The patch is git's own work, on two trees that hold only what changed.
#include <fcntl.h>

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/access.hpp"
#include "changes/large_patch.hpp"
#include "git/own_repository.hpp"

namespace cordon::changes {
namespace {

/// Takes out of `changes` what git would need too much memory for. Between a link and a large file,
/// git gets the link's half.
std::vector<Change> take_large(std::vector<Change>& changes, const Blobs& blobs) {
  constexpr std::uint64_t largest = 16U << 20U;
  const auto is_large = [&](const FileState& state) {
    return blobs.has(state.id) && fs::file_size(blobs.path(state.id)) > largest;
  };
  const auto fits_in = [&](const FileState& state) {
    return state.kind != FileState::Kind::link && blobs.has(state.id);
  };
  std::vector<Change> large;
  for (Change& change : changes) {
    if (!is_large(change.before) && !is_large(change.after)) continue;
    Change& taken = large.emplace_back(Change{change.path});
    if (fits_in(change.before)) std::swap(taken.before, change.before);
    if (fits_in(change.after)) std::swap(taken.after, change.after);
  }
  return large;
}

/// In the format of `git fast-import`.
void write_commit(int fd, const char* branch, FileState Change::*side,
                  const std::vector<Change>& changes, const Blobs& blobs) {
  const auto put = [fd](std::string_view bytes) {
    os::write_all(fd, bytes, "cannot write a temporary file");
  };
  put(cat("commit refs/heads/", branch, "\ncommitter Cordon <> 0 +0000\ndata 0\n"));
  for (const Change& change : changes) {
    const FileState& state = change.*side;
    if (state.kind == FileState::Kind::none) continue;
    const os::Fd file(
        blobs.has(state.id) ? ::open(blobs.path(state.id).c_str(), O_RDONLY | O_CLOEXEC) : -1);
    put(cat("M ", git_mode(state.kind), " inline ", quoted_for_git(change.path), "\ndata ",
            file ? fs::file_size(blobs.path(state.id)) : 0, '\n'));
    if (file) os::read_pieces(file.get(), put);
    put("\n");
  }
}

void count_lines(std::vector<FileChange>& files, std::string_view numstat) {
  std::map<std::string_view, FileChange*> by_path;
  for (FileChange& file : files) by_path[file.path] = &file;
  for (const std::string_view record : split(numstat, '\0')) {
    const auto first = record.find('\t');
    const auto second = record.find('\t', first + 1);
    FileChange& file = *by_path.at(record.substr(second + 1));
    const auto added = to_number<std::uint64_t>(record.substr(0, first));
    file.is_binary = !added;
    file.added_lines = added.value_or(0);
    file.deleted_lines =
        to_number<std::uint64_t>(record.substr(first + 1, second - first - 1)).value_or(0);
  }
}

}  // namespace

Diff diff(const Access& access, const DiffOptions& options, const std::stop_token& stop,
          const std::function<void(std::string_view)>& on_patch) {
  Current current(access, stop);
  std::vector<Change>& changes = current.set.changes;
  select(changes, options.paths);
  Diff made{.warnings = current.set.warnings};
  if (changes.empty()) return made;
  const Blobs blobs = access.store.blobs();
  for (const Change& change : changes) {
    const bool is_new = change.before.kind == FileState::Kind::none;
    made.files.push_back({change.path, is_new ? FileChange::Kind::added
                                       : change.after.kind == FileState::Kind::none
                                           ? FileChange::Kind::deleted
                                           : FileChange::Kind::modified});
    if (!is_new && !blobs.has(change.before.id)) {
      made.warnings.push_back(cat("what ", quote(change.path),
                                  " held when it was sent is no longer known, so the patch shows "
                                  "it as if it had been empty"));
    }
  }
  const std::vector<Change> large = take_large(changes, blobs);
  const git::OwnRepository git(stop);
  const os::Fd commits = host::unnamed_file();
  write_commit(commits.get(), "before", &Change::before, changes, blobs);
  write_commit(commits.get(), "after", &Change::after, changes, blobs);
  git.run({"-c", "core.compression=0", "-c", "core.protectNTFS=false", "-c", "core.fsync=none",
           "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--depth=1"},
          commits.get());
  const auto compare = [&](const host::Argv& form,
                           const std::function<void(std::string_view)>& on_out) {
    host::Argv arguments{
        "-c",          "core.quotePath=false",        "-c",        "core.packedGitLimit=32m",
        "-c",          "core.packedGitWindowSize=8m", "diff-tree", "-r",
        "--no-renames"};
    append(arguments, form);
    append(arguments, {"before", "after", "--"});
    return git.run(arguments, -1, on_out);
  };
  std::string numstat = compare({"--numstat", "-z"}, {});
  for (const Change& change : large) numstat += cat("-\t-\t", change.path, '\0');
  count_lines(made.files, numstat);
  if (options.patch == DiffOptions::Patch::none) return made;

  const std::function<void(std::string_view)> write =
      on_patch ? on_patch : [&](std::string_view bytes) { made.patch += bytes; };
  const bool is_whole = options.patch == DiffOptions::Patch::whole;
  const auto write_large = [&](bool deletions) {
    for (const Change& change : large) {
      if ((change.after.kind == FileState::Kind::none) != deletions) continue;
      if (is_whole) write_large_patch(change, blobs, write);
      if (!is_whole)
        write(cat("diff --git a/", change.path, " b/", change.path, "\nLarge files differ\n"));
    }
  };
  write_large(true);
  compare({"--abbrev", is_whole ? "--binary" : "--patch"}, write);
  write_large(false);
  return made;
}

}  // namespace cordon::changes

std::string_view cordon::to_string(FileChange::Kind kind) {
  return kind == FileChange::Kind::added     ? "added"
         : kind == FileChange::Kind::deleted ? "deleted"
                                             : "modified";
}
