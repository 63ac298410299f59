// The patch is git's own work, on two trees that hold only what changed.

#include <fcntl.h>
#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "base/host/digest.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/access.hpp"
#include "changes/store.hpp"
#include "git/command.hpp"

namespace cordon::changes {
namespace {

using Write = std::function<void(std::string_view)>;

// Git holds a file in memory several times over to make its patch. This writes the same binary
// patch piece by piece.

std::uint64_t size_of(const FileState& state, const Blobs& blobs) {
  return state.kind == FileState::Kind::none ? 0 : fs::file_size(blobs.path(state.id));
}

void read_content(const FileState& state, const Blobs& blobs, const Write& take) {
  if (state.kind == FileState::Kind::none) return;
  os::read_pieces(os::open_file(blobs.path(state.id), O_RDONLY, "cannot read a change").get(),
                  take);
}

std::string object_name(const FileState& state, const Blobs& blobs) {
  if (state.kind == FileState::Kind::none) return std::string(40, '0');
  host::Digest digest(host::Digest::Kind::sha1);
  digest.add(cat("blob ", size_of(state, blobs), '\0'));
  read_content(state, blobs, [&](std::string_view bytes) { digest.add(bytes); });
  return to_hex(digest.finish());
}

/// A letter for the length, and then git's own base 85.
void add_line(std::string& text, std::string_view bytes) {
  constexpr std::string_view digits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
  text += digits[9 + bytes.size()];
  for (std::size_t at = 0; at < bytes.size(); at += 4) {
    std::uint32_t word = 0;
    for (std::size_t i = at; i < at + 4; ++i)
      word = word << 8U | (i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0U);
    for (const std::uint32_t unit : {52200625U, 614125U, 7225U, 85U, 1U})
      text += digits[word / unit % 85];
  }
  text += '\n';
}

void write_literal(const FileState& state, const Blobs& blobs, const Write& write) {
  constexpr std::size_t line_size = 52;
  z_stream stream{};
  if (::deflateInit(&stream, Z_BEST_SPEED) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ends_it(&stream, ::deflateEnd);
  std::string packed;
  const auto pack = [&](std::string_view bytes, int flush) {
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = bytes.size();
    do {
      std::array<char, 65536> buffer;
      stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
      stream.avail_out = buffer.size();
      ::deflate(&stream, flush);
      packed.append(buffer.data(), buffer.size() - stream.avail_out);
    } while (stream.avail_out == 0);
    std::string text;
    std::size_t at = 0;
    for (; at + (flush == Z_FINISH ? 1 : line_size) <= packed.size(); at += line_size)
      add_line(text, std::string_view(packed).substr(at, line_size));
    packed.erase(0, at);
    write(text);
  };
  write(cat("literal ", size_of(state, blobs), '\n'));
  read_content(state, blobs, [&](std::string_view bytes) { pack(bytes, Z_NO_FLUSH); });
  pack({}, Z_FINISH);
  write("\n");
}

/// As git reads a name with any bytes in it.
std::string quoted_for_git(std::string_view path) {
  const auto is_plain = [](unsigned char byte) {
    return byte > ' ' && byte < 127 && byte != '"' && byte != '\\';
  };
  if (all_of(path, is_plain)) return std::string(path);
  std::string text = "\"";
  for (const unsigned char byte : path)
    text += is_plain(byte) ? cat(char(byte)) : cat('\\', byte >> 6U, (byte >> 3U) & 7U, byte & 7U);
  return text + '"';
}

const char* git_mode(FileState::Kind kind) {
  return kind == FileState::Kind::link         ? "120000"
         : kind == FileState::Kind::executable ? "100755"
                                               : "100644";
}

/// Neither side is a link, and `blobs` has each that exists.
void write_large_patch(const Change& change, const Blobs& blobs, const Write& write) {
  const auto& [path, before, after] = change;
  write(cat("diff --git ", quoted_for_git("a/" + path), ' ', quoted_for_git("b/" + path), '\n'));
  if (before.kind == FileState::Kind::none) {
    write(cat("new file mode ", git_mode(after.kind), '\n'));
  } else if (after.kind == FileState::Kind::none) {
    write(cat("deleted file mode ", git_mode(before.kind), '\n'));
  } else if (before.kind != after.kind) {
    write(cat("old mode ", git_mode(before.kind), "\nnew mode ", git_mode(after.kind), '\n'));
  }
  if (before.id == after.id) return;
  write(cat("index ", object_name(before, blobs), "..", object_name(after, blobs),
            before.kind == after.kind ? cat(' ', git_mode(after.kind)) : "",
            "\nGIT binary patch\n"));
  write_literal(after, blobs, write);
  write_literal(before, blobs, write);
}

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
