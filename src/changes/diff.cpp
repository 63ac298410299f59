// The patch is git's own work, on two trees that hold only what changed.
#include <fcntl.h>

#include "changes/access.hpp"
#include "git/own_repository.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::changes {
namespace {

std::string quoted_for_git(std::string_view path) {
  std::string text = "\"";
  for (const unsigned char byte : path) text += cat('\\', byte >> 6U, (byte >> 3U) & 7U, byte & 7U);
  return text + '"';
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
    const char* mode = state.kind == FileState::Kind::link         ? "120000"
                       : state.kind == FileState::Kind::executable ? "100755"
                                                                   : "100644";
    const os::Fd file(
        blobs.has(state.id) ? ::open(blobs.path(state.id).c_str(), O_RDONLY | O_CLOEXEC) : -1);
    put(cat("M ", mode, " inline ", quoted_for_git(change.path), "\ndata ",
            file ? fs::file_size(blobs.path(state.id)) : 0, '\n'));
    if (file) read_pieces(file.get(), put);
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

Diff diff(const Access& access, const DiffOptions& options, const std::stop_token& stop) {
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
  const git::OwnRepository git(stop);
  const os::Fd commits = host::unnamed_file();
  write_commit(commits.get(), "before", &Change::before, changes, blobs);
  write_commit(commits.get(), "after", &Change::after, changes, blobs);
  git.run({"-c", "core.compression=0", "-c", "core.protectNTFS=false", "-c", "core.fsync=none",
           "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--depth=1"},
          commits.get());
  const auto compare = [&](const host::Argv& form) {
    host::Argv arguments{"-c", "core.quotePath=false", "diff-tree", "-r", "--no-renames"};
    append(arguments, form);
    append(arguments, {"before", "after", "--"});
    return git.run(arguments);
  };
  count_lines(made.files, compare({"--numstat", "-z"}));
  if (options.patch != DiffOptions::Patch::none)
    made.patch =
        compare({"--abbrev", options.patch == DiffOptions::Patch::whole ? "--binary" : "--patch"});
  return made;
}

}  // namespace cordon::changes

std::string_view cordon::to_string(FileChange::Kind kind) {
  return kind == FileChange::Kind::added     ? "added"
         : kind == FileChange::Kind::deleted ? "deleted"
                                             : "modified";
}
