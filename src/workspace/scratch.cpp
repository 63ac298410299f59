#include "workspace/scratch.hpp"

#include <fcntl.h>

#include <thread>

#include "base/host/log.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"
#include "git/caller.hpp"
#include "git/command.hpp"
#include "git/ignore.hpp"
#include "workspace/secrets.hpp"
#include "workspace/workspace.hpp"

namespace cordon::workspace {
namespace {

/// Chooses the workspace's files: in a repository those that git lists, and elsewhere all.
class Lister {
 public:
  Lister(CopyList& list, const Policy& policy, const GitView& git, std::stop_token stop)
      : list_(list),
        policy_(policy),
        workspace_(policy.workspace),
        git_(git),
        stop_(std::move(stop)),
        tree_(list.add_origin(workspace_, "")),
        secrets_(policy) {}

  /// Returns the second before which no command may start.
  std::time_t run() {
    if (git_.root) {
      callers_attributes_ = git::caller_settings(*git_.root, stop_).attributes;
      add_repository(*git_.root, "");
      listed_by = git_.root;
    } else if (const auto root = git::enclosing_root(workspace_)) {
      const auto outer = git::open_root(*root);
      const auto count = outer ? add_listed(*outer, "") : add_unignored(*root, "");
      // A workspace that the repository around it ignores is outside git too.
      if (!count || (count == 0U && *root != workspace_)) {
        add_everything("");
      } else {
        listed_by = outer;
      }
    } else {
      add_everything("");
    }
    while (!nested_.empty()) {
      const std::string folder = std::move(nested_.back());
      nested_.pop_back();
      if (const auto repository = git::open_nested(workspace_ / folder, git_.areas)) {
        add_repository(*repository, folder);
      } else if (!add_unignored(workspace_ / folder, folder)) {
        add_everything(folder);
      }
    }
    // Git may well ignore what the operator asked to see.
    for (const std::string& path : secrets_.find_shown(stop_)) {
      if (shown_.contains(path)) continue;
      add_folders_of(path, "");
      if (admits(path)) list_.add(tree_, path);
    }
    return not_before_;
  }

  std::optional<git::Repository> listed_by;  ///< Whose ignore rules hold at the top.

 private:
  void add_repository(const git::Repository& repository, const std::string& folder) {
    add_listed(repository, folder);
    not_before_ = std::max(
        not_before_,
        add_git_folder(list_, repository, folder, callers_attributes_, std::exchange(seen_, {})));
  }

  /// A .git that is not believed stays outside, but what its work tree ignores may well be secret.
  std::optional<std::size_t> add_unignored(const fs::path& work_tree, const std::string& folder) {
    const host::TemporaryPath empty;
    const auto repository = git::open_for_ignoring(work_tree, empty.get());
    return repository ? std::optional(add_listed(*repository, folder)) : std::nullopt;
  }

  std::size_t add_listed(const git::Repository& repository, const std::string& folder) {
    std::size_t count = 0;
    std::string previous = folder.empty() ? "" : folder + '/';
    CopyList::Batches files(list_, tree_, [&](const std::string& path, const struct stat& status) {
      seen_.add(std::string_view(path).substr(folder.empty() ? 0 : folder.size() + 1), status);
      // Otherwise a listed folder is one that took the place of a tracked file.
      if (S_ISDIR(status.st_mode) && has_dot_git(path)) nested_.push_back(path);
    });
    const auto visit = [&](std::string_view name) {
      if (name == ".") return;
      ++count;
      std::string path = child_path(folder, name);
      add_folders_of(path, previous);
      previous = path;
      if (admits(path)) files.add(std::move(path));
    };
    const auto unlisted = [&](const git::Unlisted& missed) {
      const std::string path = child_path(folder, missed.folder);
      if (list_.is_hidden(path)) return;
      if (!missed.is_closed()) throw missed.refusal();
      log::warn(cat(quote(path), " cannot be read, so its untracked files are not in the copy"));
    };
    const auto left_out =
        git::list_trusted_files(repository, workspace_ / folder, git::Listing::both,
                                policy_.trusted_refs, stop_, visit, unlisted);
    files.finish();
    if (!left_out.empty()) {
      log::warn(cat(quote(child_path(folder, left_out[0])),
                    left_out.size() > 1 ? cat(" (and ", left_out.size() - 1, " more)") : "",
                    " is not in the copy: git does not track it, and a trusted commit ignores it"));
    }
    return count;
  }

  /// Git lists no folders, but their modes and times are kept too. Those of `previous` are listed.
  void add_folders_of(const std::string& path, const std::string& previous) {
    for (auto slash = path.find('/', os::shared_length(path, previous)); slash != std::string::npos;
         slash = path.find('/', slash + 1)) {
      list_.add(tree_, path.substr(0, slash));
    }
  }

  bool admits(const std::string& path) {
    if (!policy_.show.empty() && secrets_.is_shown(path)) shown_.insert(path);
    const std::vector<std::string> hidden = secrets_.behind(path);
    for (const std::string& one : hidden) list_.withhold(one);
    return hidden.empty() || hidden[0] != path;
  }

  void add_everything(const std::string& start) {
    list_.add_below(tree_, start, [&](const std::string& path, bool is_folder) {
      if (base_name(path) == ".git") return false;
      if (!is_folder) return admits(path);
      if (!has_dot_git(path)) return true;
      if (list_.add(tree_, path)) nested_.push_back(path);
      return false;
    });
  }

  bool has_dot_git(const std::string& folder) {
    return tree_.files.status(child_path(folder, ".git")).has_value();
  }

  CopyList& list_;
  const Policy& policy_;
  const fs::path& workspace_;
  const GitView& git_;
  std::stop_token stop_;
  CopyList::Origin tree_;
  Secrets secrets_;
  std::set<std::string> shown_;
  git::SeenFiles seen_;  ///< Of the repository that is being listed.
  std::string callers_attributes_;
  std::vector<std::string> nested_;
  std::time_t not_before_ = 0;
};

void for_each_frame(const fs::path& file, const std::function<void(const protocol::Frame&)>& take) {
  protocol::Link stored(os::open_file(file, O_RDONLY, "cannot read the shared copy"), {});
  while (const auto frame = stored.receive()) take(*frame);
}

void add_borrowed(CopyList& list, const policy::Borrowed& borrowed) {
  auto origin = list.add_origin(borrowed.project, "", CopyList::Room::packages);
  if (!list.add(origin, borrowed.path)) return;
  list.add_below(origin, borrowed.path,
                 [](const std::string& path, bool) { return base_name(path) != ".git"; });
}

}  // namespace

ScratchCopy::ScratchCopy(const policy::Plan& plan, const std::stop_token& stop, Part part)
    : ScratchCopy(plan, view_git(plan.policy.workspace), stop, part) {}

ScratchCopy::ScratchCopy(const policy::Plan& plan, const GitView& git, const std::stop_token& stop,
                         Part part)
    : list_(plan, git.areas, stop) {
  if (plan.additions.given_tree) given_ = plan.additions.given_tree();
  if (given_) {
    snapshot_bytes_ = given_->borrowed_bytes;
    return;
  }
  if (const auto& packages = plan.additions.packages) {
    if (!packages->layers.empty() && part == Part::all) snapshot_.emplace(plan);
    snapshot_bytes_ = packages->bytes();
    for (const std::string& path : packages->replaced) list_.reserve(path);
    for (const auto& [path, content] : packages->inputs) list_.add_made(path, content);
  }
  if (plan.mode() != Mode::scratch) return;
  for (const policy::Borrowed& borrowed : plan.additions.borrowed) list_.reserve(borrowed.path);
  Lister lister(list_, plan.policy, git, stop);
  if (part == Part::all) {
    for (const policy::Borrowed& borrowed : plan.additions.borrowed) add_borrowed(list_, borrowed);
  }
  not_before_ = lister.run();
  listed_by_ = lister.listed_by;
  list_.flush();
}

void ScratchCopy::compare_with(std::shared_ptr<const SharedCopy> shared, const Manifest* manifest) {
  shared_ = std::move(shared);
  if (!shared_) return;
  std::function<bool(const std::string&)> is_noted;
  if (manifest != nullptr) is_noted = std::bind_front(&Manifest::is_of_project, manifest);
  difference_ = list_.compare(shared_->folder(), shared_->has_own_files(), is_noted);
  shared_->note_sent(difference_.weight);
}

void ScratchCopy::note_shared_files(Manifest& manifest) const {
  protocol::Outbox unsent;
  for_each_frame(shared_->snapshot_names(), [&](const protocol::Frame& frame) {
    unsent.add(frame.type, frame.payload);
    manifest.note_snapshot(std::exchange(unsent, {}).pending());
  });
  const auto only_note = [&] {
    manifest.note_copy(unsent.pending());
    unsent.consume(unsent.pending().size());
  };
  protocol::TreeSender sender(unsent, only_note);
  given_ ? given_->send(sender) : list_.send_kept(difference_, shared_->folder(), sender);
  only_note();
}

std::unique_ptr<Manifest> ScratchCopy::new_manifest(const policy::Plan& plan,
                                                    const std::stop_token& stop) const {
  if (given_) return std::make_unique<Manifest>(given_->borrowed, given_->rules);
  std::vector<std::string> borrowed = list_.mounted();
  for (const policy::Borrowed& one : plan.additions.borrowed) borrowed.push_back(one.path);
  return std::make_unique<Manifest>(
      std::move(borrowed),
      listed_by_ ? git::rules_above(*listed_by_, plan.policy.workspace, stop) : git::IgnoreRules());
}

void ScratchCopy::send(protocol::Outbox& outbox, const std::function<void()>& drain,
                       Manifest* manifest) const {
  auto note = &Manifest::note_snapshot;
  std::uint64_t sent = 0;
  auto next_report = os::Clock::now() + 1s;
  const auto drain_and_report = [&] {
    if (manifest != nullptr) (manifest->*note)(outbox.pending());
    sent += outbox.pending().size();
    drain();
    if (os::Clock::now() < next_report) return;
    next_report = os::Clock::now() + 200ms;
    const std::uint64_t total = given_ ? given_->bytes : list_.bytes() + borrowed_bytes();
    log::progress(cat("copying the workspace: ", format_size({std::min(sent, total)}), " of ",
                      format_size({total})));
  };
  if (manifest != nullptr) drain();  // It takes only the tree's frames, and only whole ones.
  // Where both have a file, the repository's replaces the snapshot's.
  if (shared_) {
    if (manifest != nullptr) note_shared_files(*manifest);
    for_each_frame(shared_->snapshot_rest(), [&](const protocol::Frame& frame) {
      outbox.add(frame.type, frame.payload);
      drain();
    });
    for (const std::string& path : difference_.removed) outbox.add(protocol::Removal{path});
    drain();
  } else if (snapshot_) {
    snapshot_->send(list_, outbox, drain_and_report);
    drain_and_report();
  }
  note = &Manifest::note_copy;
  protocol::TreeSender sender(outbox, drain_and_report);
  shared_ ? list_.send(difference_, sender) : given_ ? given_->send(sender) : list_.send(sender);
  // The clock that stamps files lags by up to a tick.
  std::this_thread::sleep_until(std::chrono::system_clock::from_time_t(not_before_) + 20ms);
  sender.finish();
  if (manifest != nullptr) manifest->finish();
  log::progress("");
}

}  // namespace cordon::workspace
