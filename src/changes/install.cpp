#include "changes/install.hpp"

#include <sys/file.h>

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include <cerrno>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "base/os/beneath.hpp"
#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/host_state.hpp"
#include "changes/stage.hpp"

namespace cordon::changes {
namespace {

/// Somebody else has written to that path.
struct Conflict {
  std::string path;
};

/// New files are first written whole into a stage. Then only names change, and the old files wait
/// in the stage until the end, so each step can be undone. What is checked is the file that was
/// taken away, since a look before the taking could miss a save.
class Installation {
 public:
  Installation(const fs::path& root, const Blobs& blobs, const Replaceable* seen,
               std::vector<std::string>& warnings)
      : root_(root), blobs_(blobs), seen_(seen), warnings_(warnings), tree_(root), stage_(root) {
    owner_ = host::status_of(root / ".").value_or(owner_);
  }

  ~Installation() {
    bool is_whole = true;
    for (auto step = undo_.rbegin(); step != undo_.rend(); ++step) is_whole &= undo(*step);
    if (!undo_.empty()) let_writers_arrive();
    for (const Step& step : undo_) is_whole &= rescue(step);
    if (is_whole) stage_.remove();
  }

  void run(const std::vector<Change>& changes) {
    for (std::size_t i = 0; i < changes.size(); ++i) stage(changes[i], cat("new", i));
    if (seen_ != nullptr) check_before(changes);
    for (std::size_t i = 0; i < changes.size(); ++i) {
      if (changes[i].after.kind == Kind::none) set_aside(changes[i], cat("old", i));
    }
    for (std::size_t i = 0; i < changes.size(); ++i) {
      if (changes[i].after.kind != Kind::none) place(changes[i], cat("new", i), cat("old", i));
    }
    let_writers_arrive();
    for (const Step& step : undo_) check_taken(step);
    undo_.clear();
    for (const Change& change : changes) {
      if (change.after.kind == Kind::none) remove_empty_folders_above(change.path);
    }
  }

 private:
  using Kind = FileState::Kind;
  struct Step {
    enum class Action { took, swapped, put, made_folder };
    Action action;
    std::string path;
    std::string slot{};  ///< Its name in the stage.
    FileState after{};
  };
  using Action = Step::Action;

  /// A program may have found a file by its name just before that changed, and not have it open
  /// yet.
  void let_writers_arrive() const {
    if (seen_ != nullptr) std::this_thread::sleep_for(20ms);
  }

  /// A folder counts as nothing if it holds no file.
  static bool is(os::Beneath& tree, const std::string& path, const FileState& state) {
    const os::Fd file = tree.open_regular(path);
    if (file && os::is_being_written(file.get())) return false;
    const FileState found = state_on_host(tree, path);
    bool holds_a_file = false;
    if (found.kind == Kind::folder)
      tree.walk(path,
                [&](const std::string&, bool is_folder) { return !(holds_a_file |= !is_folder); });
    return found.kind == Kind::folder ? state.kind == Kind::none && !holds_a_file : found == state;
  }

  /// Most saves are found here, before anything has changed.
  void check_before(const std::vector<Change>& changes) {
    std::set<std::string> ids;
    for (const Change& change : changes) ids.insert({change.after.id, seen_->at(change.path).id});
    stage_.note_contents(ids);
    for (const Change& change : changes) {
      const FileState& seen = seen_->at(change.path);
      if (seen.kind != Kind::none && !is(tree_, change.path, seen)) throw Conflict{change.path};
    }
  }

  void check_taken(const Step& step) {
    const bool has_taken = step.action == Action::took || step.action == Action::swapped;
    if (seen_ != nullptr && has_taken && !is(stage_.files(), step.slot, seen_->at(step.path)))
      throw Conflict{step.path};
  }

  void require(bool holds, const std::string& path) const {
    if (holds) return;
    const bool is_blocked = errno == ENOTDIR || errno == ELOOP;
    throw Refusal(Code::invalid_request,
                  cat("cannot write ", quote((root_ / path).native()), ": ",
                      is_blocked ? "a file or a link is in the way" : os::error_text(errno)),
                  "nothing was written; mend that, and try again");
  }

  /// Root leaves no file of its own in a user's tree.
  static void hand_over(int folder, const std::string& name, const struct stat& like) {
    if (::geteuid() != 0) return;
    [[maybe_unused]] const int may_fail =
        ::fchownat(folder, name.c_str(), like.st_uid, like.st_gid, AT_SYMLINK_NOFOLLOW);
  }

  void stage(const Change& change, const std::string& name) {
    const Kind kind = change.after.kind;
    if (kind == Kind::none || kind == Kind::folder) return;
    const fs::path blob = blobs_.path(change.after.id);
    auto old = tree_.status(change.path);
    if (old && !S_ISREG(old->st_mode)) old.reset();
    if (kind == Kind::link) {
      require(::symlinkat(host::read_file(blob, 4096).c_str(), stage_.fd(), name.c_str()) == 0,
              change.path);
    } else {
      const os::Fd file(::openat(stage_.fd(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                 kind == Kind::executable ? 0777 : 0666));
      require(static_cast<bool>(file), change.path);
      if (old) ::fchmod(file.get(), mode_like(old->st_mode & 0777U, kind == Kind::executable));
      const std::string what = cat("cannot write ", quote(change.path));
      os::read_pieces(os::open_file(blob, O_RDONLY, what).get(),
                      [&](std::string_view bytes) { os::write_all(file.get(), bytes, what); });
    }
    hand_over(stage_.fd(), name, old.value_or(owner_));
  }

  static mode_t mode_like(mode_t old, bool is_executable) {
    if (((old & S_IXUSR) != 0) == is_executable) return old;
    return is_executable ? old | S_IXUSR | ((old & 0444U) >> 2U) : old & 0666U;
  }

  /// A file that came or went meanwhile is somebody's save.
  void require_renamed(bool is_done, const std::string& path) const {
    if (!is_done && seen_ != nullptr && (errno == EEXIST || errno == ENOENT)) throw Conflict{path};
    require(is_done, path);
  }

  void set_aside(const Change& change, const std::string& slot) {
    if (!tree_.status(change.path)) return;
    const auto place = tree_.locate(change.path);
    require_renamed(os::rename_if_absent(place.folder, place.name, stage_.fd(), slot), change.path);
    check_taken(undo_.emplace_back(Step{Action::took, change.path, slot}));
  }

  void make_folder(const std::string& path) {
    if (const auto found = tree_.status(path)) {
      errno = ENOTDIR;
      return require(S_ISDIR(found->st_mode), path);
    }
    const auto place = tree_.locate(path);
    require(place.folder >= 0 && ::mkdirat(place.folder, place.name.c_str(), 0777) == 0, path);
    hand_over(place.folder, place.name, owner_);
    undo_.push_back({Action::made_folder, path});
  }

  void place(const Change& change, const std::string& new_name, const std::string& old_name) {
    const std::string& path = change.path;
    if (tree_.locate(path).folder < 0) {
      for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1))
        make_folder(path.substr(0, end));
    }
    if (change.after.kind == Kind::folder) return make_folder(path);
    const auto there = tree_.status(path);
    const bool is_folder = there && S_ISDIR(there->st_mode);
    if (is_folder) set_aside(change, old_name);
    const bool swaps =
        !is_folder && (seen_ != nullptr ? seen_->at(path).kind != Kind::none : there.has_value());
    const auto target = tree_.locate(path);
    require_renamed((swaps ? os::swap_names : os::rename_if_absent)(stage_.fd(), new_name,
                                                                    target.folder, target.name),
                    path);
    check_taken(undo_.emplace_back(
        Step{swaps ? Action::swapped : Action::put, path, new_name, change.after}));
  }

  /// What somebody has saved on top of a new file stays.
  bool undo(const Step& step) noexcept try {
    os::Beneath tree(root_);
    const bool is_ours = step.action == Action::swapped || step.action == Action::put;
    if (is_ours && seen_ != nullptr && !is(tree, step.path, step.after)) return true;
    const auto place = tree.locate(step.path);
    switch (step.action) {
      case Action::took:
        return os::rename_if_absent(stage_.fd(), step.slot, place.folder, place.name) ||
               errno == EEXIST;
      case Action::swapped: return os::swap_names(stage_.fd(), step.slot, place.folder, place.name);
      case Action::put:
        return os::rename_if_absent(place.folder, place.name, stage_.fd(), step.slot);
      case Action::made_folder:
        return ::unlinkat(place.folder, place.name.c_str(), AT_REMOVEDIR) == 0 ||
               errno == ENOTEMPTY;
    }
    return false;
  } catch (const std::exception&) {
    return false;
  }

  /// After the undoing, a file in the stage that is neither the old nor the new one holds a save.
  bool rescue(const Step& step) noexcept try {
    const auto is_known = [&] {
      return !stage_.files().status(step.slot) || is(stage_.files(), step.slot, step.after) ||
             is(stage_.files(), step.slot, seen_->at(step.path));
    };
    if (seen_ == nullptr || step.slot.empty() || is_known()) return true;
    os::Beneath tree(root_);
    const bool is_untouched = is(tree, step.path, seen_->at(step.path));
    const auto place = tree.locate(step.path);
    if (os::rename_if_absent(stage_.fd(), step.slot, place.folder, place.name)) return true;
    if (is_untouched && os::swap_names(stage_.fd(), step.slot, place.folder, place.name)) {
      let_writers_arrive();
      if (is_known()) return true;
    }
    const std::string ending = ".saved-" + host::new_id().substr(0, 6);
    warnings_.push_back(cat(quote(step.path),
                            " was saved twice during the apply; the other version is ",
                            quote(step.path + ending)));
    return os::rename_if_absent(stage_.fd(), step.slot, place.folder, place.name + ending);
  } catch (const std::exception&) {
    return false;
  }

  /// As git does.
  void remove_empty_folders_above(const std::string& path) {
    os::Beneath tree(root_);
    for (fs::path folder = fs::path(path).parent_path(); !folder.empty() && root_ / folder != here_;
         folder = folder.parent_path()) {
      const auto place = tree.locate(folder.native());
      if (::unlinkat(place.folder, place.name.c_str(), AT_REMOVEDIR) != 0) return;
    }
  }

  fs::path root_;
  fs::path here_ = host::real_path(".").value_or("");
  const Blobs& blobs_;
  const Replaceable* seen_;  ///< Null if anything may be replaced.
  std::vector<std::string>& warnings_;
  os::Beneath tree_;
  struct stat owner_ {};
  Stage stage_;
  std::vector<Step> undo_;
};

}  // namespace

Destination::Destination(fs::path root, const std::stop_token& stop)
    : root_(std::move(root)), lock_(::open(root_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  // The folder itself is the lock, so it holds between users and leaves no file.
  for (int round = 0; ::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       ++round) {
    if (stop.stop_requested()) throw Interrupted();
    if (round == 200)
      log::info(cat("waiting for another program's lock on ", quote(root_.native())));
    std::this_thread::sleep_for(10ms);
  }
  if (lock_) warnings_ = Stage::remove_abandoned(root_);
}

void Destination::install(const std::vector<Change>& changes, const Blobs& blobs) {
  if (!changes.empty()) Installation(root_, blobs, nullptr, warnings_).run(changes);
}

std::optional<std::string> Destination::install_over(const Replaceable& seen,
                                                     const std::vector<Change>& changes,
                                                     const Blobs& blobs) {
  try {
    if (!changes.empty()) Installation(root_, blobs, &seen, warnings_).run(changes);
  } catch (const Conflict& conflict) {
    return conflict.path;
  }
  return std::nullopt;
}

}  // namespace cordon::changes
