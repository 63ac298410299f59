#include "supervisor/file_jobs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <set>

#include "base/os/beneath.hpp"
#include "base/text/glob.hpp"
#include "base/text/strings.hpp"
#include "protocol/copied_tree.hpp"
#include "protocol/tree_receiver.hpp"
#include "supervisor/checkpoint_jobs.hpp"
#include "supervisor/copy_watch.hpp"

namespace cordon::supervisor {
namespace {

namespace fs = std::filesystem;
using protocol::FileJob;
using protocol::Found;

Found describe(os::Beneath& tree, const std::string& path, const struct stat& status,
               const StoredTree& stored) {
  const os::FileTime changed = os::file_time(os::changed(status));
  Found found{.path = path,
              .is_touched = changed >= stored.stored_at,
              .size = static_cast<std::uint64_t>(status.st_size),
              .modified_s = os::modified(status).tv_sec,
              .modified_ns = static_cast<std::uint32_t>(os::modified(status).tv_nsec),
              .was_sent = changed < stored.stored_at};
  if (found.is_touched) {
    const auto place = tree.locate(path);
    const auto born = os::birth_time(place.name, place.folder, AT_SYMLINK_NOFOLLOW);
    // One of the last tick may be either. It is safer to keep a file, and to fetch an object.
    found.was_sent =
        stored.shared.has(path, status) ||
        (born && (contains(path, ".git/") ? *born < stored.stored_at : *born <= stored.ended_at));
  }
  found.stamp = stamp_of(status);
  return found;
}

void list_copy(const FileJob& job, const std::string& workspace, const StoredTree& stored,
               int watch) {
  const std::vector<Glob> left_out = anchored_globs(job.left_out);
  os::Beneath tree(workspace);
  std::set<std::string, std::less<>> replaced_folders;
  protocol::Outbox outbox;
  const auto drain = protocol::drain_to(STDOUT_FILENO, outbox);
  const auto unreadable = [&](const std::string& path) {
    if (errno != ENOENT) outbox.add(Found{.path = path, .is_unreadable = true});
  };
  // Each folder is watched before it is read, so no change falls between the two.
  bool is_watched = watch >= 0;
  const auto watch_folder = [&](const std::string& path) {
    const os::Fd folder = is_watched ? tree.open_folder(path) : os::Fd();
    if (folder) is_watched = CopyWatch::add(watch, folder);
  };
  CopyWatch::forget_events(watch);
  watch_folder("");
  const auto visit = [&](const std::string& path, bool) {
    if (any_covers(left_out, path)) return false;
    const auto status = tree.status(path);
    if (!status) {
      unreadable(path);
    } else if (S_ISDIR(status->st_mode)) {
      watch_folder(path);
      const auto known = stored.folders.find(path);
      if (known == stored.folders.end() || known->second != status->st_ino)
        replaced_folders.insert(path + '/');
    } else if (S_ISREG(status->st_mode) || S_ISLNK(status->st_mode)) {
      const std::string_view folder(path.data(), path.size() - base_name(path).size());
      Found found = describe(tree, path, *status, stored);
      found.is_touched = found.is_touched || replaced_folders.contains(folder);
      outbox.add(found);
    }
    if (outbox.pending().size() >= protocol::chunk_size / 2) drain();
    return status.has_value();
  };
  tree.walk("", visit, unreadable);
  outbox.add(is_watched ? protocol::TreeEnd() : protocol::TreeEnd{{"not watched"}});
  drain();
}

/// The host sees for itself which ones did not come.
void send_listed(const FileJob& job, const std::string& workspace) {
  const std::string paths = os::read_up_to(STDIN_FILENO, SIZE_MAX / 2, "cannot read the list");
  Places places(workspace);
  protocol::Outbox outbox;
  protocol::TreeSender sender(outbox, protocol::drain_to(STDOUT_FILENO, outbox));
  std::uint64_t left = job.max_bytes;
  for (const std::string_view path : split(paths, '\0')) {
    const auto [tree, below] = places.of(path);
    const auto status = tree.status(below);
    const auto size = status ? static_cast<std::uint64_t>(status->st_size) : 0;
    if (size <= left && sender.any(tree, below, std::string(path))) left -= size;
  }
  sender.finish();
}

/// With a `name`, that takes the place of the top one.
void store_below(const fs::path& root, const std::string& name) {
  protocol::TreeReceiver receiver(root);
  read_frames([&](const protocol::Frame& frame) {
    if (frame.type == protocol::Type::tree_data) return receiver.write(frame.payload);
    auto entry = frame.as<protocol::TreeEntry>();
    if (!name.empty()) entry.path = protocol::renamed(entry.path, name);
    receiver.begin(entry);
  });
  receiver.finish();
}

void store_copy(fs::path target, const std::string& name) {
  if (fs::is_directory(target)) target = fs::canonical(target) / name;
  if (!target.has_filename()) target = target.parent_path();
  if (std::error_code error; !fs::create_directories(target.parent_path(), error) && error)
    throw std::runtime_error(cat("cannot make '", target.parent_path(), "': ", error.message()));
  store_below(target.parent_path(), target.filename());
}

void set_times(const std::string& workspace) {
  os::Beneath tree(workspace);
  read_frames([&](const protocol::Frame& frame) {
    const auto entry = frame.as<protocol::TreeEntry>();
    const timespec time{entry.modified_s, entry.modified_ns};
    const auto place = tree.locate(entry.path);
    if (::utimensat(place.folder, place.name.c_str(), std::array{time, time}.data(),
                    AT_SYMLINK_NOFOLLOW) != 0)
      os::throw_errno(cat("cannot set the time of '", entry.path, "'"));
  });
}

os::Fd open_regular_file(const fs::path& path, int flags, const std::string& what) {
  os::Fd file = os::checked(::open(path.c_str(), flags | O_NONBLOCK | O_NOCTTY, 0666), what);
  struct stat status {};
  if (::fstat(file.get(), &status) != 0) os::throw_errno(what);
  // As in an editor, a mode that keeps everybody out keeps root out too.
  if ((status.st_mode & ((flags & O_WRONLY) != 0 ? 0222U : 0444U)) == 0)
    throw std::system_error(EACCES, std::generic_category(), what);
  if (S_ISREG(status.st_mode)) return file;
  throw std::runtime_error(
      what + (S_ISDIR(status.st_mode) ? ": it is a folder" : ": it is not a regular file"));
}

void read_whole(const fs::path& path, std::uint64_t limit) {
  const std::string what = cat("cannot read '", path, "'");
  const std::string content =
      os::read_up_to(open_regular_file(path, O_RDONLY, what).get(), limit, what);
  if (content.size() > limit)
    throw std::runtime_error(
        cat(what, ": it is larger than ",
            limit % (1U << 20U) == 0 ? cat(limit >> 20U, " MiB") : counted(limit, "byte")));
  os::write_all(STDOUT_FILENO, content, what);
}

void write_whole(const fs::path& path) {
  const std::string what = cat("cannot write '", path, "'");
  const std::string content = os::read_up_to(STDIN_FILENO, SIZE_MAX / 2, what);
  std::error_code reported_below;
  fs::create_directories(path.parent_path(), reported_below);
  const os::Fd file = open_regular_file(path, O_WRONLY | O_CREAT, what);
  if (::ftruncate(file.get(), 0) != 0) os::throw_errno(what);
  os::write_all(file.get(), content, what);
}

class MatchingFiles {
 public:
  MatchingFiles(const std::string& root, const protocol::Fetch& fetch)
      : left_(fetch), tree_(root) {}

  void send() {
    os::Beneath::Unreadable unreadable;
    if (left_.is_for_snapshot)
      unreadable = [this](const std::string& path) { note(path, "cannot be listed"); };
    tree_.walk(
        "", [this](const std::string& path, bool is_folder) { return visit(path, is_folder); },
        unreadable);
    for (std::size_t i = 0; i < globs_.size() && !left_.is_for_snapshot; ++i) {
      if (!matched_[i]) note(cat("nothing matches '", left_.patterns[i], "'"));
    }
    sender_.finish(end_);
  }

 private:
  void note(const std::string& text) {
    constexpr std::size_t most_notes = 20;
    if (end_.notes.size() < most_notes) end_.notes.push_back(text.substr(0, 4096));
  }
  void note(const std::string& path, const char* problem) { note(cat("'", path, "' ", problem)); }

  bool visit(const std::string& path, bool is_folder) {
    // On the host, git would take it for a repository's and obey its config.
    if (left_.is_for_snapshot ? any_covers(left_out_, path) : base_name(path) == ".git")
      return false;
    bool is_wanted = false;
    bool leads_on = false;
    for (std::size_t i = 0; i < globs_.size(); ++i) {
      if (globs_[i].covers(path)) matched_[i] = is_wanted = true;
      leads_on = leads_on || (is_folder && (is_wanted || globs_[i].reaches_into(path)));
    }
    if (!is_wanted) return leads_on;
    const auto status = left_.is_for_snapshot ? tree_.status(path) : std::nullopt;
    if (status && S_ISDIR(status->st_mode)) {
      sender_.folder(path, *status);
    } else if (status && S_ISLNK(status->st_mode)) {
      sender_.link(path, *status, tree_.link_target(path).value_or("."));
    } else if (!is_folder && (!status || S_ISREG(status->st_mode))) {
      send_file(path);
    }
    return leads_on;
  }

  void send_file(const std::string& path) {
    const os::Fd file = tree_.open_regular(path);
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0)
      return note(path, "is not a readable regular file");
    const auto size = static_cast<std::uint64_t>(status.st_size);
    if (left_.max_files == 0 || size > left_.max_bytes) return note(path, "is past the limit");
    --left_.max_files;
    left_.max_bytes -= size;
    sender_.file(path, status, file.get());
  }

  protocol::Fetch left_;
  os::Beneath tree_;
  std::vector<Glob> globs_ = anchored_globs(left_.patterns);
  std::vector<Glob> left_out_ = anchored_globs(left_.left_out);
  std::vector<bool> matched_ = std::vector<bool>(globs_.size());
  protocol::TreeEnd end_;
  protocol::Outbox outbox_;
  protocol::TreeSender sender_{outbox_, protocol::drain_to(STDOUT_FILENO, outbox_)};
};

}  // namespace

void do_file_job(const FileJob& job, const std::string& workspace, const StoredTree& stored,
                 int watch) {
  const fs::path path = fs::path(workspace) / job.path;
  switch (job.kind) {
    case FileJob::Kind::list: return list_copy(job, workspace, stored, watch);
    case FileJob::Kind::list_all: return list_all(job, workspace, stored);
    case FileJob::Kind::restore: return restore(workspace, stored);
    case FileJob::Kind::send_listed: return send_listed(job, workspace);
    case FileJob::Kind::send:
      protocol::send_copy(STDOUT_FILENO, path, [](const std::string&) { return true; });
      return;
    case FileJob::Kind::store: return store_copy(path, job.name);
    case FileJob::Kind::read: return read_whole(path, job.max_bytes);
    case FileJob::Kind::write: return write_whole(path);
    case FileJob::Kind::store_from_root: ::umask(0); return store_below("/", "");
    case FileJob::Kind::set_times: return set_times(workspace);
  }
}

void write_matching_files(const std::string& workspace, const protocol::Fetch& fetch) {
  MatchingFiles(fetch.is_for_snapshot ? "/" : workspace, fetch).send();
}

}  // namespace cordon::supervisor
