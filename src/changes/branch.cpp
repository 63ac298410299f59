// Taking a copy's work into the host's repository as commits. No file of the work tree is touched.
#include <unistd.h>

#include <algorithm>

#include "base/host/environment.hpp"
#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/access.hpp"
#include "changes/commits.hpp"
#include "changes/install.hpp"
#include "git/command.hpp"
#include "git/lfs.hpp"

namespace cordon::changes {
namespace {

[[noreturn]] void refuse_branch(const std::string& problem, const std::string& remedy) {
  throw Refusal(Code::invalid_request, "branch: " + problem, remedy);
}

[[noreturn]] void refuse_commits(std::string_view cause) {
  refuse_branch(cat("git refuses the copy's commits: ", cause), "take the files without --branch");
}

/// Commits the changes on top of `head`, in the caller's name. Returns `head` if it has them all.
std::string commit_the_rest(const CopiedRepository& git, const git::Repository& on_host,
                            const std::string& head, const std::vector<Change>& changes,
                            const Store& store, const std::stop_token& stop) {
  const fs::path& tree = git.paths().work_tree;
  Destination(tree, stop).install(changes, store.blobs());
  const auto in_head = mapped(changes, [&](const Change& change) {
    return has_control_character(change.path) ? "none" : cat(head, ':', change.path);
  });
  const auto pointers = git::read_objects(git.paths(), in_head, git::largest_pointer, stop);
  std::string paths;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (!git::points_to(pointers[i].value_or(""), tree / changes[i].path))
      paths += cat(changes[i].path, '\0');
  }
  try {
    git.run({"read-tree", head.empty() ? "--empty" : head});
  } catch (const std::runtime_error& error) {
    refuse_commits(error.what());
  }
  git.run({"update-index", "--add", "--remove", "--replace", "-z", "--stdin"},
          os::memory_file(paths).get());
  const std::string made(trim(git.run({"write-tree", "--missing-ok"})));
  if (head.empty() ? changes.empty() : made == trim(git.run({"rev-parse", head + "^{tree}"})))
    return head;
  const std::string name = git::answer_of(on_host, {"config", "user.name"}, stop);
  const std::string address = git::answer_of(on_host, {"config", "user.email"}, stop);
  host::Argv arguments{"-c",
                       "user.name=" + (name.empty() ? "Cordon" : name),
                       "-c",
                       "user.email=" + (address.empty() ? "cordon@localhost" : address),
                       "commit-tree",
                       "-m",
                       cat("Add what was not committed in the sandbox ", store.folder().filename()),
                       made};
  if (!head.empty()) append(arguments, {"-p", head});
  return std::string(trim(git.run(arguments)));
}

/// As in a fetch from a stranger, git computes each object's name itself and checks its content.
void send_objects(const CopiedRepository& git, const git::Repository& on_host,
                  const std::vector<std::string>& tips, const std::stop_token& stop) {
  const os::Fd pack = host::unnamed_file();
  try {
    git.run({"pack-objects", "--revs", "--local", "--quiet", "--stdout",
             git.is_partial() ? "--missing=allow-any" : "--missing=error"},
            os::memory_file(git.revisions(tips)).get(), [&](std::string_view bytes) {
              os::write_all(pack.get(), bytes, "cannot write a temporary file");
            });
  } catch (const std::runtime_error& error) {
    refuse_commits(cat("has the repository lost a commit that they build on? ", error.what()));
  }
  constexpr off_t largest_empty_pack = 12 + 32;
  if (::lseek(pack.get(), 0, SEEK_CUR) <= largest_empty_pack) return;
  ::lseek(pack.get(), 0, SEEK_SET);
  const auto done = host::capture(
      git::command(on_host,
                   {"index-pack", "--stdin", git.is_partial() ? "--fsck-objects" : "--strict"}),
      {.timeout = std::chrono::minutes(10), .stop = stop, .input = pack.get()});
  if (!done.ok()) refuse_commits(trim(done.err));
}

void send_lfs_objects(const Commits& commits, const git::Repository& on_host, const Blobs& blobs) {
  for (const auto& [name, id] : commits.objects) {
    if (name.starts_with("lfs/")) git::add_lfs_object(on_host, blobs.path(id));
  }
}

/// Git cannot have both "a" and "a/b". So what an earlier apply left in the way gets another name.
void make_way(const git::Repository& repository, const std::string& top, const Commits& commits,
              const std::stop_token& stop) {
  const std::string listed =
      git::answer_of(repository, {"for-each-ref", "--format=%(objectname) %(refname)", top}, stop);
  std::string updates;
  for (const auto line : split(listed, '\n')) {
    const auto tip = line.substr(0, line.find(' '));
    const auto old = line.substr(tip.size() + 1 + top.size());
    if (any_of(commits.refs, [&](const auto& ref) {
          return ref.first != old && (is_within(ref.first, old) || is_within(old, ref.first));
        }))
      updates += cat("create ", top, "old-", host::new_id(), ' ', tip, "\ndelete ", top, old, '\n');
  }
  if (!updates.empty())
    git::run(git::command(repository, {"update-ref", "--no-deref", "--stdin"}), updates, stop);
}

/// Root leaves no file of its own in a user's repository.
void hand_over(const git::Repository& repository) {
  const auto owner = host::status_of(repository.common_dir);
  if (::geteuid() != 0 || !owner || owner->st_uid == 0) return;
  os::Beneath files(repository.common_dir);
  files.walk("", [&](const std::string& path, bool /*is_folder*/) {
    const auto is_below = [&](const char* folder) { return is_within(path, folder); };
    if (!is_below("refs") && !is_below("reftable") && !is_below("logs") && !is_below("lfs") &&
        !is_below("objects/pack"))
      return path == "objects";
    const auto status = files.status(path);
    const auto place = files.locate(path);
    if (!status || status->st_uid != 0 || (!S_ISDIR(status->st_mode) && status->st_nlink > 1))
      return true;
    return ::fchownat(place.folder, place.name.c_str(), owner->st_uid, owner->st_gid,
                      AT_SYMLINK_NOFOLLOW) == 0;
  });
}

/// Work that is on one branch, which the copy has left since, is what the new branch is for.
std::string main_tip(const Commits& commits) {
  std::set<std::string> tips;
  for (const auto& [name, tip] : commits.refs) {
    if (name.starts_with("heads/") || name == "HEAD") tips.insert(tip);
  }
  return tips.size() == 1 ? *tips.begin() : commits.head;
}

class BranchTaker {
 public:
  BranchTaker(const Access& access, const ApplyOptions& options, std::stop_token stop)
      : store_(access.store),
        current_(access, stop),
        branch_("refs/heads/" + options.branch),
        stop_(std::move(stop)) {}

  Applied run() {
    applied_.warnings = current_.set.warnings;
    // The repository of a worktree that was removed is still there.
    const auto root =
        is_gone_ ? git::open_enclosing(fs::current_path()) : host_repository(current_.about, "");
    if (!root && is_gone_)
      refuse_branch(cat(quote(current_.about.workspace.native()), " is gone"),
                    "run this in another checkout of that repository");
    if (!root) {
      refuse_branch(
          cat(quote(current_.about.workspace.native()), " is not the top of a git repository"),
          "take the files without --branch, or run 'git init' there first");
    }
    if (branch_.starts_with("refs/heads/-") || branch_ == "refs/heads/HEAD" ||
        git::answer_of(*root, {"check-ref-format", "--normalize", branch_}, stop_) != branch_)
      refuse_branch(cat(quote(branch_.substr(11)), " is not a name that git takes"),
                    "give another");
    AllCommits all = store_.commits();
    // Release 2 kept no commits.
    if (!all.contains("")) all[""].head = git::tip_of(*root, "HEAD", stop_);
    // The workspace's own comes first, so nothing is taken if the branch is refused.
    for (const auto& [folder, commits] : all) {
      if (const auto repository = folder.empty() ? root : host_repository(current_.about, folder))
        take(*repository, folder, commits);
    }
    store_.set_taken(taken_);
    return std::move(applied_);
  }

 private:
  bool is_the_roots(const Change& change) const {
    const fs::path& top = current_.about.workspace;
    return is_gone_ || git::enclosing_root((top / change.path).parent_path()) == top;
  }

  std::vector<Change> changes_of_the_root() {
    std::vector<Change> changes = current_.set.changes;
    std::erase_if(changes, [&](const Change& change) {
      if (is_the_roots(change)) return false;
      applied_.withheld.push_back(change.path);
      applied_.warnings.push_back(
          cat(quote(change.path),
              " is in another repository, so only an apply without --branch takes the file"));
      return true;
    });
    return changes;
  }

  /// The line for `git update-ref`.
  std::string create_branch(const git::Repository& repository, const CopiedRepository& git,
                            const Commits& commits, std::vector<std::string>& tips) {
    const std::vector<Change> changes = changes_of_the_root();
    const std::string start = changes.empty() ? main_tip(commits) : commits.head;
    std::vector<Change> rest = changes;
    if (start == commits.head) {
      std::copy_if(commits.restored.begin(), commits.restored.end(), std::back_inserter(rest),
                   [this](const Change& change) { return is_the_roots(change); });
    }
    const std::string tip = commit_the_rest(git, repository, start, rest, store_, stop_);
    if (tip.empty()) refuse_branch("the copy has no commit and no change", "leave out --branch");
    // With HEAD on a branch that has no commit yet, creating it would change what the checkout is
    // at.
    if (!git::tip_of(repository, branch_, stop_).empty() ||
        git::answer_of(repository, {"symbolic-ref", "--quiet", "HEAD"}, stop_) == branch_)
      refuse_branch(cat(quote(branch_.substr(11)), " exists already"), "give a new name");
    for (const Change& change : changes) taken_.changes[change.path] = change;
    tips.push_back(tip);
    applied_.refs.push_back(branch_);
    return cat("create ", branch_, ' ', tip, '\n');
  }

  void take(const git::Repository& repository, const std::string& folder, const Commits& commits) {
    if (!folder.empty() && commits.refs.empty()) return;
    const CopiedRepository git(repository, commits, store_.blobs(), stop_);
    std::vector<std::string> tips;
    std::string updates = folder.empty() ? create_branch(repository, git, commits, tips) : "";
    const std::string top = cat("refs/cordon/", store_.folder().filename(), '/');
    for (const auto& [name, tip] : commits.refs) {
      const std::string ref = top + name;
      updates += cat("update ", ref, ' ', tip, '\n');
      tips.push_back(tip);
      applied_.refs.push_back(folder.empty() ? ref : cat(folder, ':', ref));
    }
    send_objects(git, repository, tips, stop_);
    send_lfs_objects(commits, repository, store_.blobs());
    make_way(repository, top, commits, stop_);
    git::run(
        git::command(repository, {"update-ref", "--no-deref", "-m", "cordon apply", "--stdin"}),
        updates, stop_);
    hand_over(repository);
    append(taken_.tips, tips);
  }

  const Store& store_;
  Current current_;
  bool is_gone_ = !host::status_of(current_.about.workspace);
  std::string branch_;
  std::stop_token stop_;
  Taken taken_ = store_.taken();
  Applied applied_;
};

}  // namespace

Applied apply_as_commits(const Access& access, const ApplyOptions& options,
                         const std::stop_token& stop) {
  if (!options.paths.empty()) refuse_branch("it takes all of the changes", "leave out the paths");
  return BranchTaker(access, options, stop).run();
}

}  // namespace cordon::changes
