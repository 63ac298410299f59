#include "supervisor/checkpoint_jobs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <thread>

#include "base/os/proc.hpp"
#include "base/text/glob.hpp"
#include "base/text/strings.hpp"
#include "protocol/copied_tree.hpp"

namespace cordon::supervisor {
namespace {

using protocol::Item;

/// Paths are as in an Item.
class Mounts {
 public:
  explicit Mounts(const std::string& workspace) {
    for (const std::string& point : os::mount_points()) {
      points_.insert(point);
      if (point != workspace && is_within(point, workspace))
        points_.insert(point.substr(workspace.size() + 1));
    }
  }
  bool has(const std::string& path) const { return points_.contains(path); }

 private:
  std::set<std::string> points_;
};

class Lister {
 public:
  Lister(const protocol::FileJob& job, const std::string& workspace, const StoredTree& stored)
      : stored_(stored),
        left_out_(anchored_globs(job.left_out)),
        places_(workspace),
        mounts_(workspace) {}

  /// `top` is a mount, and no other mount is entered.
  void list(const std::string& top) {
    is_root_ = top == "/";
    if (!add(top, true)) return;
    const std::string start = top.starts_with('/') ? "/" : "";
    places_.of(top).first.walk(
        top.substr(start.size()),
        [&](const std::string& path, bool /*is_folder*/) {
          return !mounts_.has(start + path) && !any_covers(left_out_, path) &&
                 add(start + path, false);
        },
        [&](const std::string& path) {
          if (end_.notes.size() < 20) end_.notes.push_back(start + path.substr(0, 4096));
        });
  }

  void finish() {
    outbox_.add(end_);
    drain_();
  }

 private:
  bool is_other_folder(const std::string& path, const struct stat& status) const {
    if (is_root_) return stored_.root->is_other_folder(path, status);
    const auto known = stored_.folders.find(path);
    return known == stored_.folders.end() || known->second != status.st_ino;
  }

  /// True for a folder that may hold more.
  bool add(const std::string& path, bool is_top) {
    const auto [tree, below] = places_.of(path);
    const auto status = tree.status(below);
    if (!status) return false;
    const bool is_folder = S_ISDIR(status->st_mode);
    const bool is_link = S_ISLNK(status->st_mode);
    if (!is_folder && !is_link && !S_ISREG(status->st_mode)) return false;
    // The files of a folder that was renamed are as old as they were.
    const bool is_other = is_folder && !is_top && is_other_folder(path, *status);
    if (is_other) other_folders_.insert(path);
    const bool is_new = is_root_ ? stored_.root->is_written(*status)
                                 : os::file_time(os::changed(*status)) >= stored_.stored_at;
    const bool is_written =
        is_new || is_other || (!other_folders_.empty() && other_folders_.contains(folder_of(path)));
    if (!path.empty())
      outbox_.add(Item{.path = path,
                       .kind = is_folder ? Item::Kind::folder
                               : is_link ? Item::Kind::link
                                         : Item::Kind::file,
                       .mode = static_cast<std::uint16_t>(status->st_mode & 07777U),
                       .uid = status->st_uid,
                       .gid = status->st_gid,
                       .size = is_folder ? 0 : static_cast<std::uint64_t>(status->st_size),
                       .modified_s = os::modified(*status).tv_sec,
                       .modified_ns = static_cast<std::uint32_t>(os::modified(*status).tv_nsec),
                       .link_target = is_link ? tree.link_target(below).value_or(".") : "",
                       .is_written = is_written,
                       .stamp = is_written ? stamp_of(*status) : ""});
    if (outbox_.pending().size() >= protocol::chunk_size / 2) drain_();
    return is_folder && (!is_root_ || stored_.root->may_hold_writes(path, *status));
  }

  const StoredTree& stored_;
  std::vector<Glob> left_out_;
  Places places_;
  Mounts mounts_;
  bool is_root_ = false;
  std::set<std::string> other_folders_;
  protocol::TreeEnd end_;
  protocol::Outbox outbox_;
  std::function<void()> drain_ = protocol::drain_to(STDOUT_FILENO, outbox_);
};

class Restorer {
 public:
  explicit Restorer(const std::string& workspace)
      : places_(workspace), mounts_(workspace), in_copy_(workspace) {}

  void take(const protocol::Frame& frame) {
    if (frame.type == protocol::Type::tree_data) return receiver_->write(frame.payload);
    if (frame.type == protocol::Type::removal) return remove(frame.as<protocol::Removal>());
    if (frame.type == protocol::Type::ownership) {
      next_owner_ = frame.as<protocol::Ownership>();
      return;
    }
    auto entry = frame.as<protocol::TreeEntry>();
    const bool is_folder = entry.kind == protocol::TreeEntry::Kind::folder;
    const auto [tree, below] = places_.of(entry.path);
    const auto there = tree.status(below);
    if (there && S_ISDIR(there->st_mode) != is_folder) remove_all(entry.path);
    // It gets its own mode at the end.
    if (const auto place = tree.locate(below); there && is_folder && S_ISDIR(there->st_mode))
      ::fchmodat(place.folder, place.name.c_str(), (there->st_mode & 07777U) | S_IRWXU, 0);
    if (next_owner_) owners_.emplace_back(entry.path, *std::exchange(next_owner_, std::nullopt));
    receiver_ = entry.path.starts_with('/') ? &elsewhere_ : &in_copy_;
    entry.path = below;
    receiver_->begin(entry);
  }

  /// A write and a change of owner each clear the set-id bits, so the modes come last.
  void finish() {
    in_copy_.finish();
    elsewhere_.finish();
    for (const auto& [path, owner] : owners_) {
      const auto [tree, below] = places_.of(path);
      const auto status = tree.status(below);
      const auto place = tree.locate(below);
      if (!status ||
          ::fchownat(place.folder, place.name.c_str(), owner.uid, owner.gid, AT_SYMLINK_NOFOLLOW) !=
              0 ||
          (!S_ISLNK(status->st_mode) &&
           ::fchmodat(place.folder, place.name.c_str(), owner.mode, 0) != 0))
        os::throw_errno(cat("cannot give '", path, "' its owner and mode"));
    }
  }

 private:
  void remove_one(const std::string& path) {
    const auto [tree, below] = places_.of(path);
    const auto place = tree.locate(below);
    if (::unlinkat(place.folder, place.name.c_str(), 0) != 0)
      ::unlinkat(place.folder, place.name.c_str(), AT_REMOVEDIR);
  }

  std::vector<os::FolderEntry> entries_of(const std::string& folder) {
    const auto [tree, below] = places_.of(folder);
    return os::list_folder(tree.open_folder(below));
  }
  static std::string path_in(const std::string& folder, const std::string& name) {
    return folder == "/" ? folder + name : child_path(folder, name);
  }

  void remove_all(const std::string& top) {
    std::vector<std::string> found;
    if (!mounts_.has(top)) found.push_back(top);
    for (std::size_t i = 0; i < found.size(); ++i) {
      for (const os::FolderEntry& entry : entries_of(found[i])) {
        std::string path = path_in(found[i], entry.name);
        if (!mounts_.has(path)) found.push_back(std::move(path));
      }
    }
    for (auto path = found.rbegin(); path != found.rend(); ++path) remove_one(*path);
  }

  void remove(const protocol::Removal& removal) {
    if (!removal.kept) return remove_one(removal.path);
    kept_.insert(removal.kept->begin(), removal.kept->end());
    if (removal.goes_on) return;
    for (const os::FolderEntry& entry : entries_of(removal.path)) {
      if (!kept_.contains(entry.is_folder ? entry.name + '/' : entry.name))
        remove_all(path_in(removal.path, entry.name));
    }
    kept_.clear();
  }

  Places places_;
  Mounts mounts_;
  protocol::TreeReceiver in_copy_;
  protocol::TreeReceiver elsewhere_{"/"};
  protocol::TreeReceiver* receiver_ = &in_copy_;
  std::set<std::string> kept_;
  std::optional<protocol::Ownership> next_owner_;
  std::vector<std::pair<std::string, protocol::Ownership>> owners_;
};

}  // namespace

std::string stamp_of(const struct stat& status) {
  const os::FileTime changed = os::file_time(os::changed(status));
  const auto margin = std::chrono::milliseconds(os::changed(status).tv_nsec == 0 ? 2000 : 20);
  if (changed + margin >= std::chrono::system_clock::now().time_since_epoch()) return "";
  return protocol::encode(
      std::vector<std::uint64_t>{status.st_ino, static_cast<std::uint64_t>(changed.count())});
}

void read_frames(const std::function<void(const protocol::Frame&)>& take) {
  protocol::Link input(os::duplicate(STDIN_FILENO), {});
  while (const auto frame = input.receive()) {
    if (frame->type == protocol::Type::tree_end) return;
    take(*frame);
  }
  throw std::runtime_error("the files did not come whole");
}

void list_all(const protocol::FileJob& job, const std::string& workspace,
              const StoredTree& stored) {
  Lister lister(job, workspace, stored);
  lister.list("");
  for (const std::string& folder : job.folders) lister.list(folder);
  lister.finish();
}

void restore(const std::string& workspace, const StoredTree& stored) {
  // What comes now must not pass for a part of the copy as it was sent.
  while (time_for_files() <= stored.ended_at) std::this_thread::sleep_for(1ms);
  ::umask(0);
  Restorer restorer(workspace);
  read_frames([&](const protocol::Frame& frame) { restorer.take(frame); });
  restorer.finish();
}

}  // namespace cordon::supervisor
