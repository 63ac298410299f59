#include "changes/merge.hpp"

#include "base/host/process.hpp"
#include "base/text/strings.hpp"
#include "changes/host_state.hpp"
#include "git/command.hpp"

namespace cordon::changes {
namespace {

constexpr std::size_t largest_merged_file = 16U << 20U;
/// So long that no file has such a line of its own.
constexpr std::size_t mark_size = 1009;

bool is_regular(const FileState& state) {
  return state.kind == FileState::Kind::file || state.kind == FileState::Kind::executable;
}

/// By git's rule.
bool is_text(const FileState& state, const Blobs& blobs) {
  return is_regular(state) && blobs.has(state.id) &&
         fs::file_size(blobs.path(state.id)) <= largest_merged_file &&
         host::read_file(blobs.path(state.id), 8000).find('\0') >= 8000;
}

FileState keep_text(FileState::Kind kind, std::string_view text, Blobs& blobs) {
  blobs.begin();
  blobs.add(text);
  return {kind, blobs.finish()};
}

/// What `git merge-file` wrote, taken apart.
struct Marked {
  std::string with_usual_marks;
  std::string hosts_side;
  std::vector<ConflictingLines> conflicts;  ///< By the lines of `hosts_side`.
};

Marked read_marks(std::string_view text, const std::string& path) {
  Marked marked;
  std::uint64_t count = 0;
  bool is_sandboxes = false;
  while (!text.empty()) {
    const auto line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    const bool is_mark =
        contains("<=>", line.substr(0, 1)) && line.find_first_not_of(line[0]) == mark_size;
    marked.with_usual_marks += is_mark ? line.substr(mark_size - 7) : line;
    if (is_mark && line[0] == '<') marked.conflicts.push_back({path, count + 1, count + 1});
    if (is_mark && line[0] == '=' && !marked.conflicts.empty())
      marked.conflicts.back().last = std::max(count, marked.conflicts.back().first);
    if (is_mark) is_sandboxes = line[0] == '=';
    if (is_mark || is_sandboxes) continue;
    marked.hosts_side += line;
    ++count;
  }
  return marked;
}

/// Takes the lines that the sandbox's other changes add or delete out of the count.
void count_as_on_host(std::vector<ConflictingLines>& conflicts, std::string_view patch) {
  const std::vector<ConflictingLines> in_merge = conflicts;
  for (const auto line : split(patch, '\n')) {
    if (!line.starts_with("@@ -")) continue;
    const auto words = split(line, ' ');
    const auto size_of = [](std::string_view range) {
      return contains(range, ",")
                 ? to_number<std::uint64_t>(range.substr(range.find(',') + 1)).value_or(1)
                 : 1;
    };
    const auto start = to_number<std::uint64_t>(words.at(2).substr(1, words[2].find(',') - 1));
    const std::uint64_t shift = size_of(words[1]) - size_of(words[2]);
    for (std::size_t i = 0; i < conflicts.size(); ++i) {
      if (start.value_or(0) < in_merge[i].first)
        conflicts[i].first += shift, conflicts[i].last += shift;
    }
  }
}

}  // namespace

std::optional<Merged> merge(const Change& change, const FileState& on_host,
                            const std::map<std::string, Change>& applied, Blobs blobs,
                            const std::stop_token& stop) {
  // The host has what was applied earlier, so both sides have gone on from that.
  const auto last = applied.find(change.path);
  FileState base = last != applied.end() ? last->second.after : change.before;
  if (!is_regular(on_host) || !is_regular(change.after)) return std::nullopt;
  if (base.kind == FileState::Kind::none) base = keep_text(FileState::Kind::file, "", blobs);
  const FileState::Kind kind = on_host.kind == base.kind ? change.after.kind : on_host.kind;
  if (on_host.id == base.id || on_host.id == change.after.id)
    return Merged{{kind, change.after.id}};
  if (change.after.id == base.id) return Merged{{kind, on_host.id}};
  if (!is_text(base, blobs) || !is_text(on_host, blobs) || !is_text(change.after, blobs) ||
      !host::find_program("git"))
    return std::nullopt;

  const git::OwnRepository git(stop);
  constexpr int most_counted_conflicts = 127;
  Marked marked = read_marks(git.run({"merge-file", "--stdout", cat("--marker-size=", mark_size),
                                      "-Lhost", "-Lbase", "-Lsandbox", blobs.path(on_host.id),
                                      blobs.path(base.id), blobs.path(change.after.id)},
                                     -1, {}, most_counted_conflicts),
                             change.path);
  if (!marked.conflicts.empty()) {
    const FileState side = keep_text(kind, marked.hosts_side, blobs);
    count_as_on_host(marked.conflicts, git.run({"diff", "--no-index", "--text", "--unified=0", "--",
                                                blobs.path(on_host.id), blobs.path(side.id)}));
  }
  return Merged{keep_text(kind, marked.with_usual_marks, blobs), std::move(marked.conflicts)};
}

std::optional<Merged> merge_with_host(const Change& change, const FileState& on_host,
                                      os::Beneath& tree,
                                      const std::map<std::string, Change>& applied, Blobs blobs,
                                      const std::stop_token& stop) {
  const auto status = tree.status(change.path);
  if (!status || std::cmp_greater(status->st_size, largest_merged_file) ||
      state_on_host(tree, change.path, &blobs) != on_host)
    return std::nullopt;
  return merge(change, on_host, applied, Blobs(blobs.folder()), stop);
}

bool has_marks(const FileState& state, const Blobs& blobs) {
  const std::string text = is_text(state, blobs)
                               ? '\n' + host::read_file(blobs.path(state.id), largest_merged_file)
                               : "";
  return contains(text, "\n<<<<<<< host") && contains(text, "\n>>>>>>> sandbox");
}

}  // namespace cordon::changes
