#include "sandbox/scratch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "git/command.hpp"
#include "host/files.hpp"
#include "host/log.hpp"
#include "posix/beneath.hpp"
#include "posix/link.hpp"
#include "sandbox/workspace.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"
#include "text/utf8.hpp"

namespace cordon::sandbox {
namespace {

using namespace std::chrono_literals;

/// One line of the list. It is stored as a frame, for the sake of the frame reader.
struct Listed {
  static constexpr wire::Type type = wire::Type::tree_entry;
  std::uint32_t origin = 0;
  std::string path;

  static auto fields(auto& m) { return std::tie(m.origin, m.path); }
};

[[noreturn]] void refuse_unreadable(const fs::path& path) {
  throw Refusal(
      Code::invalid_request,
      cat("workspace: cannot read ", quote(path.native()), ": ", posix::error_text(errno)),
      "make it readable, or leave it out with --hide");
}

/// Deleted since it was listed, or below what is now a file or a link.
bool is_gone() {
  return errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
}

}  // namespace

class ScratchCopy::Lister {
 public:
  Lister(ScratchCopy& copy, const policy::Plan& plan, std::stop_token stop)
      : copy_(copy),
        workspace_(plan.policy.workspace),
        limit_(plan.policy.limits.disk),
        stop_(std::move(stop)),
        tree_(workspace_),
        git_(view_git(workspace_)),
        cleaner_(git_.areas),
        hide_(hide_globs(plan.policy)),
        borrowed_(plan.borrowed) {
    for (const auto& entry : plan.binds) mounted_.push_back(entry.first);
  }

  void run() {
    copy_.origins_.push_back({workspace_, ""});
    if (git_.root) {
      add_repository(*git_.root, "");
    } else if (const auto outer = git::open_enclosing(workspace_);
               !outer || add_listed(*outer, "") == 0) {
      // A workspace that the repository around it ignores is outside git too.
      add_everything("");
    }
    while (!nested_.empty()) {
      const std::string folder = std::move(nested_.back());
      nested_.pop_back();
      if (const auto repository = git::open_nested(workspace_ / folder, git_.areas)) {
        add_repository(*repository, folder);
      } else {
        add_everything(folder);
      }
    }
    for (const policy::Borrowed& borrowed : std::exchange(borrowed_, {})) add_borrowed(borrowed);
    flush();
    copy_.replacements_ = cleaner_.replacements();
  }

 private:
  /// Every repository gets a whole .git folder, so no pointer to the host's layout is needed.
  void add_repository(const git::Repository& repository, const std::string& folder) {
    add_listed(repository, folder);
    const std::string target = child_path(folder, ".git");
    const bool linked = repository.git_dir != repository.common_dir;
    add_git_files(repository.common_dir, target, [&](std::string_view path) {
      // In a linked worktree these belong to the main one: its index, HEAD, merge state and so on.
      return linked && !is_one_of(path.substr(0, path.find('/')),
                                  {"objects", "refs", "packed-refs", "reftable", "config", "info",
                                   "shallow", "lfs", "hooks"});
    });
    if (linked) {
      add_git_files(repository.git_dir, target, [](std::string_view path) {
        return is_one_of(path, {"commondir", "gitdir", "locked", "reftable"});
      });
    }
  }

  template <class Skip>
  void add_git_files(const fs::path& git_dir, const std::string& target, Skip skip) {
    const auto origin = static_cast<std::uint32_t>(copy_.origins_.size());
    copy_.origins_.push_back({git_dir, target});
    posix::Beneath files(git_dir);
    if (!add(files, origin, "")) return;
    files.walk(
        "",
        [&](const std::string& path, bool) {
          const bool is_lock = path.ends_with(".lock");
          return !is_lock && !is_one_of(path, {"modules", "worktrees"}) && !skip(path) &&
                 add(files, origin, path);
        },
        [&](const std::string& path) { refuse_unreadable(git_dir / path); });
  }

  std::size_t add_listed(const git::Repository& repository, const std::string& folder) {
    std::size_t count = 0;
    std::string previous;
    git::list_files(repository, workspace_ / folder, git::Listing::both, stop_,
                    [&](std::string_view name) {
                      if (name == ".") return;
                      ++count;
                      const std::string path = child_path(folder, name);
                      // Git lists no folders, but their modes and times are kept too.
                      for (auto slash = path.find('/', folder.size() + 1);
                           slash != std::string::npos; slash = path.find('/', slash + 1)) {
                        if (previous.compare(0, slash + 1, path, 0, slash + 1) != 0)
                          add(tree_, 0, path.substr(0, slash));
                      }
                      previous = path;
                      // Otherwise a listed folder is one that took the place of a tracked file.
                      if (add(tree_, 0, path) && tree_.status(child_path(path, ".git")))
                        nested_.push_back(path);
                    });
    return count;
  }

  void add_everything(const std::string& start) {
    tree_.walk(
        start,
        [&](const std::string& path, bool) {
          if (base_name(path) == ".git" || !add(tree_, 0, path)) return false;
          if (!tree_.status(child_path(path, ".git"))) return true;
          nested_.push_back(path);
          return false;
        },
        [&](const std::string& path) { refuse_unreadable(workspace_ / path); });
  }

  /// A copy, since a mount could not be written, and an overlay not by a user who does not own it.
  void add_borrowed(const policy::Borrowed& borrowed) {
    const auto origin = static_cast<std::uint32_t>(copy_.origins_.size());
    copy_.origins_.push_back({borrowed.project, ""});
    posix::Beneath files(borrowed.project);
    const auto visit = [&](const std::string& path, bool) {
      return base_name(path) != ".git" && add(files, origin, path, Room::borrowed);
    };
    if (!visit(borrowed.path, true)) return;
    files.walk(borrowed.path, visit, [&](const std::string& path) {
      refuse_unreadable(fs::path(borrowed.project) / path);
    });
  }

  enum class Room { limited, borrowed };

  /// True if it is a folder that belongs in the copy.
  bool add(posix::Beneath& files, std::uint32_t origin, const std::string& path,
           Room room = Room::limited) {
    if (stop_.stop_requested()) throw Interrupted();
    const Origin& from = copy_.origins_[origin];
    if (is_left_out(child_path(from.target, path))) return false;
    const auto status = files.status(path);
    if (!status && (is_gone() || errno == EXDEV)) return false;
    if (!status) refuse_unreadable(from.folder / path);
    const auto size = static_cast<std::uint64_t>(status->st_size);
    if (room == Room::borrowed) {
      constexpr std::uint64_t block = 4096;
      copy_.borrowed_bytes_ += (size + block - 1) / block * block;
    } else if (S_ISREG(status->st_mode)) {
      copy_.bytes_ += size;
    }
    if (copy_.bytes_ > limit_.count) {
      throw Refusal(Code::invalid_request,
                    cat("workspace: its scratch copy would be larger than the --disk limit of ",
                        format_size(limit_)),
                    "have git ignore its large files, leave them out with --hide, or set --disk");
    }
    if (!S_ISDIR(status->st_mode) && git::ConfigCleaner::has_config_name(path)) {
      cleaner_.consider(from.folder / path,
                        origin == 0 ? git::Placement::in_place : git::Placement::moved);
    }
    pending_.add(Listed{origin, path});
    if (pending_.pending().size() > wire::chunk_size) flush();
    return S_ISDIR(status->st_mode);
  }

  bool is_left_out(const std::string& target) const {
    const std::string inside = child_path(policy::inside::workspace, target);
    return any_covers(hide_, target) ||
           std::any_of(borrowed_.begin(), borrowed_.end(),
                       [&](const auto& borrowed) { return is_within(target, borrowed.path); }) ||
           std::any_of(mounted_.begin(), mounted_.end(),
                       [&](const auto& point) { return is_within(inside, point); });
  }

  void flush() {
    posix::write_all(copy_.list_.get(), pending_.pending(), "cannot write the list of files");
    pending_ = {};
  }

  ScratchCopy& copy_;
  fs::path workspace_;
  Bytes limit_;
  std::stop_token stop_;
  posix::Beneath tree_;
  GitView git_;
  git::ConfigCleaner cleaner_;
  std::vector<Glob> hide_;
  std::vector<policy::Borrowed> borrowed_;  ///< Those that are still to be listed.
  std::vector<std::string> mounted_;
  std::vector<std::string> nested_;
  wire::Outbox pending_;
};

ScratchCopy::ScratchCopy(const policy::Plan& plan, const std::stop_token& stop)
    : list_(host::unnamed_file()) {
  Lister(*this, plan, stop).run();
}

void ScratchCopy::send(wire::Outbox& outbox, const std::function<void()>& drain) const {
  std::uint64_t sent = 0;
  auto next_report = posix::Clock::now() + 1s;
  tree::Sender sender(outbox, [&] {
    sent += outbox.pending().size();
    drain();
    if (posix::Clock::now() < next_report) return;
    next_report = posix::Clock::now() + 200ms;
    const std::uint64_t total = bytes_ + borrowed_bytes_;
    log::progress(cat("copying the workspace: ", format_size({std::min(sent, total)}), " of ",
                      format_size({total})));
  });
  ::lseek(list_.get(), 0, SEEK_SET);
  posix::Link list(posix::duplicate(list_.get()), {});
  std::optional<posix::Beneath> files;
  const Origin* origin = nullptr;

  while (const auto frame = list.receive()) {
    const auto listed = frame->as<Listed>();
    if (origin != &origins_.at(listed.origin)) {
      origin = &origins_[listed.origin];
      files.emplace(origin->folder);
    }
    const std::string target = child_path(origin->target, listed.path);
    const std::string source = child_path(origin->folder.native(), listed.path);
    const auto status = files->status(listed.path);
    if (!status) {
      if (!is_gone()) refuse_unreadable(source);
    } else if (S_ISDIR(status->st_mode)) {
      sender.folder(target, *status);
    } else if (S_ISLNK(status->st_mode)) {
      if (const auto link = files->link_target(listed.path)) sender.link(target, *status, *link);
    } else if (const auto replaced = replacements_.find(source); replaced != replacements_.end()) {
      sender.file(target, *status, replaced->second);
    } else if (S_ISREG(status->st_mode)) {
      const posix::Fd file = files->open_regular(listed.path);
      if (file) sender.file(target, *status, file.get());
      if (!file && !is_gone()) refuse_unreadable(source);
    }
  }
  sender.finish();
  log::progress("");
}

}  // namespace cordon::sandbox
