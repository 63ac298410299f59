#include "changes/install.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "host/environment.hpp"
#include "host/files.hpp"
#include "model/refusal.hpp"
#include "os/beneath.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::changes {
namespace {

/// New files are first written whole into a folder of their own. Then only names change, and the
/// old files wait in that folder until the end, so each step can be undone.
class Installation {
 public:
  Installation(const fs::path& root, const Blobs& blobs)
      : root_(root), blobs_(blobs), tree_(root), stage_name_(".cordon-" + host::new_id()) {
    owner_ = host::status_of(root / ".").value_or(owner_);
    require(::mkdirat(tree_.locate("").folder, stage_name_.c_str(), 0700) == 0, "");
    stage_ = tree_.open_folder(stage_name_);
  }
  Installation(const Installation&) = delete;
  Installation& operator=(const Installation&) = delete;
  ~Installation() {
    bool is_whole = true;
    for (auto step = undo_.rbegin(); step != undo_.rend(); ++step) is_whole &= undo(*step);
    std::error_code ignored;
    if (is_whole) fs::remove_all(root_ / stage_name_, ignored);
  }

  void run(const std::vector<Change>& changes) {
    for (std::size_t i = 0; i < changes.size(); ++i) stage(changes[i], cat("new", i));
    for (std::size_t i = 0; i < changes.size(); ++i) {
      if (changes[i].after.kind == Kind::none) set_aside(changes[i].path, cat("old", i), false);
    }
    for (std::size_t i = 0; i < changes.size(); ++i) {
      if (changes[i].after.kind != Kind::none) place(changes[i], cat("new", i), cat("old", i));
    }
    undo_.clear();
    for (const Change& change : changes) {
      if (change.after.kind == Kind::none) remove_empty_folders_above(change.path);
    }
  }

 private:
  using Kind = FileState::Kind;
  struct Step {
    std::string path;
    std::string old_name;  ///< Empty if nothing was there.
    bool is_folder = false;
  };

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
      require(::symlinkat(host::read_file(blob, 4096).c_str(), stage_.get(), name.c_str()) == 0,
              change.path);
    } else {
      const os::Fd file(::openat(stage_.get(), name.c_str(),
                                 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                 kind == Kind::executable ? 0777 : 0666));
      require(static_cast<bool>(file), change.path);
      if (old) ::fchmod(file.get(), mode_like(old->st_mode & 0777U, kind == Kind::executable));
      const std::string what = cat("cannot write ", quote(change.path));
      read_pieces(os::checked(::open(blob.c_str(), O_RDONLY | O_CLOEXEC), what).get(),
                  [&](std::string_view bytes) { os::write_all(file.get(), bytes, what); });
    }
    hand_over(stage_.get(), name, old.value_or(owner_));
  }

  static mode_t mode_like(mode_t old, bool is_executable) {
    if (((old & S_IXUSR) != 0) == is_executable) return old;
    return is_executable ? old | S_IXUSR | ((old & 0444U) >> 2U) : old & 0666U;
  }

  /// A file that is to be replaced stays in place meanwhile, where it can have a second name.
  void set_aside(const std::string& path, const std::string& old_name, bool is_replaced) {
    if (!tree_.status(path)) return;
    const auto place = tree_.locate(path);
    const char* name = place.name.c_str();
    require((is_replaced && ::linkat(place.folder, name, stage_.get(), old_name.c_str(), 0) == 0) ||
                ::renameat(place.folder, name, stage_.get(), old_name.c_str()) == 0,
            path);
    undo_.push_back({path, old_name});
  }

  void make_folder(const std::string& path) {
    if (const auto found = tree_.status(path)) {
      errno = ENOTDIR;
      return require(S_ISDIR(found->st_mode), path);
    }
    const auto place = tree_.locate(path);
    require(place.folder >= 0 && ::mkdirat(place.folder, place.name.c_str(), 0777) == 0, path);
    hand_over(place.folder, place.name, owner_);
    undo_.push_back({path, "", true});
  }

  void place(const Change& change, const std::string& new_name, const std::string& old_name) {
    const std::string& path = change.path;
    if (tree_.locate(path).folder < 0) {
      for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1))
        make_folder(path.substr(0, end));
    }
    if (change.after.kind == Kind::folder) return make_folder(path);
    set_aside(path, old_name, true);
    const auto target = tree_.locate(path);
    require(::renameat(stage_.get(), new_name.c_str(), target.folder, target.name.c_str()) == 0,
            path);
    undo_.push_back({path, ""});
  }

  bool undo(const Step& step) noexcept try {
    os::Beneath tree(root_);
    const auto place = tree.locate(step.path);
    const char* name = place.name.c_str();
    return step.old_name.empty()
               ? ::unlinkat(place.folder, name, step.is_folder ? AT_REMOVEDIR : 0) == 0
               : ::renameat(stage_.get(), step.old_name.c_str(), place.folder, name) == 0;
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
  os::Beneath tree_;
  struct stat owner_ {};
  std::string stage_name_;
  os::Fd stage_;
  std::vector<Step> undo_;
};

}  // namespace

void install(const fs::path& root, const std::vector<Change>& changes, const Blobs& blobs) {
  if (!changes.empty()) Installation(root, blobs).run(changes);
}

}  // namespace cordon::changes
