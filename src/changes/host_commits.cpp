#include "changes/host_commits.hpp"

#include <unistd.h>
#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/commits.hpp"

namespace cordon::changes {
namespace {

/// The sandbox's own git does this, since without one nobody is misled. It touches no file: those
/// have been merged, and a file that both sides committed to is taken as it is there.
constexpr const char* move_head = R"sh(set -e
host=$1
git index-pack --stdin > /dev/null
git merge-base --is-ancestor "$host" HEAD && exit
for state in MERGE_HEAD CHERRY_PICK_HEAD rebase-merge rebase-apply; do
  if [ -e "$(git rev-parse --git-path $state)" ]; then echo 'a merge or a rebase is under way' >&2; exit 1; fi
done
git merge-base --is-ancestor HEAD "$host" || host=$(
  export GIT_INDEX_FILE="$(git rev-parse --git-path cordon-index)"
  trap 'rm -f "$GIT_INDEX_FILE"' EXIT
  git read-tree -im --aggressive "$(git merge-base HEAD "$1")" HEAD "$1" &&
    git diff --name-only -z --diff-filter=U --cached | git update-index --add --remove -z --stdin &&
    git commit-tree -p HEAD -p "$1" -m "Merge the host's commits" "$(git write-tree)")
git reset -q "$host" --)sh";

}  // namespace

std::vector<std::string> follow_hosts_head(sandbox::Session& session, const std::stop_token& stop) {
  const auto repository = host_repository({.workspace = session.plan().policy.workspace}, "");
  const std::string head = repository ? git::tip_of(*repository, "HEAD", stop) : "";
  if (!repository || head.empty()) return {};
  const auto run = [&](const Request& request, Stdin input) {
    return session.run(request, {std::move(input)}, stop,
                       {.is_lasting = true, .is_question = true});
  };
  const Result known = run({.argv = {"git", "rev-list", "--max-count=500", "HEAD"}}, {});
  if (!known.succeeded() || contains(known.out.head, head)) return {};

  std::string asked;
  for (const auto line : split(known.out.head, '\n')) {
    if (line.find_first_not_of("0123456789abcdef") == std::string_view::npos)
      asked += cat(line, '\n');
  }
  std::string revisions = head + '\n';
  const std::string shared =
      git::run(git::command(*repository, {"cat-file", "--batch-check=%(objectname)"}), asked, stop);
  for (const auto line : split(shared, '\n'))
    revisions += contains(line, " ") ? "" : cat('^', line, '\n');
  const os::Fd pack = host::unnamed_file();
  const os::Fd input = os::memory_file(revisions);
  host::capture(git::command(*repository, {"pack-objects", "--revs", "--quiet", "--stdout",
                                           "--missing=allow-any"}),
                {.timeout = sandbox::longest_file_work,
                 .stop = stop,
                 .input = input.get(),
                 .on_out = [&](std::string_view bytes) {
                   os::write_all(pack.get(), bytes, "cannot write a temporary file");
                 }});
  ::lseek(pack.get(), 0, SEEK_SET);
  const Result moved =
      run({.argv = {"/bin/sh", "-c", move_head, "sh", head}}, Descriptor{pack.get()});
  if (moved.succeeded()) return {};
  return {
      cat("the copy's HEAD lacks the host's commits, so git shows those as edits, which must not "
          "be undone there: ",
          last_characters(trim(moved.err.text()), 300))};
}

}  // namespace cordon::changes
