#include "workspace/copy_list.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/host/files.hpp"
#include "base/os/file_times.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "git/index_copy.hpp"
#include "git/objects.hpp"
#include "protocol/frame.hpp"
#include "workspace/hiding.hpp"
#include "workspace/workspace.hpp"

namespace cordon::workspace {
namespace {

/// One line of the list. It is stored as a frame, for the sake of the frame reader.
struct Listed {
  static constexpr protocol::Type type = protocol::Type::tree_entry;
  std::uint32_t origin = 0;
  std::string path;
};

/// Deleted since it was listed, or below what is now a file or a link.
bool is_gone() {
  return errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
}

void add_git_files(CopyList& list, const fs::path& git_dir, const std::string& target,
                   const std::function<bool(std::string_view)>& wanted) {
  auto origin = list.add_origin(git_dir, target);
  if (!list.add(origin, "")) return;
  list.cleaner().consider(git_dir / "HEAD", git::Placement::moved);
  list.add_below(origin, "", [&](const std::string& path, bool) {
    return !path.ends_with(".lock") && !is_one_of(path, {"modules", "worktrees"}) && wanted(path);
  });
}

/// The rest belongs to the main worktree: its index, HEAD, merge state and so on.
bool is_shared_by_worktrees(std::string_view path) {
  return is_one_of(path.substr(0, path.find('/')), {"objects", "refs", "packed-refs", "reftable",
                                                    "config", "info", "shallow", "lfs", "hooks"});
}

void add_borrowed_objects(CopyList& list, const fs::path& objects, const std::string& target) {
  auto origin = list.add_origin(objects, target, CopyList::Room::borrowed);
  list.add_below(origin, "", [&](const std::string& path, bool is_folder) {
    const auto status = origin.files.status(path);
    return git::holds_objects(path) && (is_folder || (status && S_ISREG(status->st_mode)));
  });
}

void extend_config(CopyList& list, const fs::path& file, const std::string& target) {
  const auto& cleaned = list.cleaner().replacements();
  const auto found = cleaned.find(file);
  const auto text =
      found != cleaned.end() ? found->second : git::read_plain(file, git::largest_config);
  if (text) list.edit(target, {.content = *text + git::settings_of_a_copy});
}

}  // namespace

CopyList::CopyList(const policy::Plan& plan, const std::vector<fs::path>& git_areas,
                   const std::stop_token& stop)
    : limit_(plan.policy.limits.disk),
      stop_(stop),
      hide_(hide_globs(plan.policy)),
      cleaner_(git_areas, stop),
      list_(host::unnamed_file()) {
  const std::string below = cat(policy::inside::workspace, '/');
  for (const auto& entry : plan.binds) {
    if (entry.first.starts_with(below)) mounted_.push_back(entry.first.substr(below.size()));
  }
}

CopyList::Origin CopyList::add_origin(const fs::path& folder, const std::string& target,
                                      Room room) {
  roots_.push_back({folder, target, room});
  return {static_cast<std::uint32_t>(roots_.size() - 1), os::Beneath(folder)};
}

bool CopyList::add(Origin& origin, const std::string& path) {
  if (stop_.stop_requested()) throw Interrupted();
  const Root& from = roots_[origin.number];
  if (is_left_out(child_path(from.target, path), from.room)) return false;
  const auto status = origin.files.status(path);
  if (!status && (is_gone() || errno == EXDEV)) return false;
  if (!status) refuse_unreadable(child_path(from.folder, path));

  auto size = static_cast<std::uint64_t>(status->st_size);
  if (S_ISREG(status->st_mode) && protocol::may_have_holes(*status)) {
    if (const auto file = origin.files.open_regular(path))
      size = protocol::data_size(file.get(), *status);
  }
  if (from.room == Room::borrowed || S_ISREG(status->st_mode)) count(size, from.room);
  if (!S_ISDIR(status->st_mode) && git::Cleaner::is_of_interest(path)) {
    cleaner_.consider(child_path(from.folder, path),
                      origin.number == 0 ? git::Placement::in_place : git::Placement::moved);
  }
  pending_.add(Listed{origin.number, path});
  if (pending_.pending().size() > protocol::chunk_size) flush();
  return S_ISDIR(status->st_mode);
}

void CopyList::add_below(Origin& origin, const std::string& start,
                         const os::Beneath::Visitor& wanted) {
  origin.files.walk(
      start,
      [&](const std::string& path, bool is_folder) {
        return wanted(path, is_folder) && add(origin, path);
      },
      [&](const std::string& path) {
        refuse_unreadable(child_path(roots_[origin.number].folder, path));
      });
}

void CopyList::add_made(const std::string& target, std::string content) {
  if (!is_left_out(target, Room::limited)) made_[target] = std::move(content);
}

bool CopyList::is_left_out(const std::string& target, Room room) const {
  const auto holds_it = [&](const std::string& folder) { return is_within(target, folder); };
  return is_hidden(target) || any_of(mounted_, holds_it) ||
         (room == Room::limited && any_of(reserved_, holds_it));
}

void CopyList::count(std::uint64_t size, Room room) {
  constexpr std::uint64_t block = 4096;
  if (room == Room::borrowed) {
    borrowed_bytes_ += (size + block - 1) / block * block;
  } else if ((bytes_ += size) > limit_.count) {
    throw Refusal(Code::invalid_request,
                  cat("workspace: its scratch copy would be larger than the --disk limit of ",
                      format_size(limit_)),
                  "have git ignore its large files, leave them out with --hide, or set --disk");
  }
}

void CopyList::flush() {
  os::write_all(list_.get(), pending_.pending(), "cannot write the list of files");
  pending_ = {};
}

void CopyList::end_packages() {
  pending_.add(protocol::Type::tree_end);
  flush();
  packages_end_ = ::lseek(list_.get(), 0, SEEK_CUR);
}

void CopyList::send_rest(protocol::TreeSender& sender) const {
  send_from(packages_end_.value(), sender);
  struct stat plain {};
  for (const auto& [target, content] : made_) {
    plain.st_mode = content.starts_with("#!") ? 0755 : 0644;
    sender.file(target, plain, content);
  }
}

void CopyList::send_from(off_t offset, protocol::TreeSender& sender) const {
  ::lseek(list_.get(), offset, SEEK_SET);
  protocol::Link list(os::duplicate(list_.get()), {});
  std::optional<os::Beneath> files;
  const Root* place = nullptr;
  while (const auto frame = list.receive()) {
    if (frame->type == protocol::Type::tree_end) return;
    const auto listed = frame->as<Listed>();
    if (place != &roots_.at(listed.origin)) {
      place = &roots_[listed.origin];
      files.emplace(place->folder);
    }
    const std::string target = child_path(place->target, listed.path);
    if (withheld_.contains(target)) continue;
    const auto status = files->status(listed.path);
    if (!status) {
      if (!is_gone()) refuse_unreadable(child_path(place->folder, listed.path));
    } else if (S_ISDIR(status->st_mode)) {
      sender.folder(target, *status);
    } else if (S_ISLNK(status->st_mode)) {
      if (const auto link = files->link_target(listed.path)) sender.link(target, *status, *link);
    } else if (S_ISREG(status->st_mode)) {
      send_file(sender, *files, *place, listed.path, *status);
    }
  }
}

void CopyList::send_file(protocol::TreeSender& sender, os::Beneath& files, const Root& place,
                         const std::string& path, struct stat status) const {
  const std::string target = child_path(place.target, path);
  const std::string source = child_path(place.folder, path);
  if (const auto found = edits_.find(target); found != edits_.end()) {
    const Edit& edit = found->second;
    if (edit.modified) os::set_modified(status, {*edit.modified, 0});
    if (edit.content) return sender.file(target, status, *edit.content);
  }
  const auto& cleaned = cleaner_.replacements();
  if (const auto found = cleaned.find(source); found != cleaned.end())
    return sender.file(target, status, found->second);
  const os::Fd file = files.open_regular(path);
  if (file) sender.file_with_holes(target, status, file.get());
  if (!file && !is_gone()) refuse_unreadable(source);
}

std::time_t add_git_folder(CopyList& list, const git::Repository& repository,
                           const std::string& folder, std::string_view callers_attributes) {
  const std::string target = child_path(folder, ".git");
  if (list.is_hidden(target)) return 0;
  const bool linked = repository.git_dir != repository.common_dir;
  // Two reftable stacks cannot be merged by copying files, and each has a HEAD. So they stay apart.
  const bool stays_linked = linked && git::has_entry(repository.git_dir / "reftable");
  const std::string common = stays_linked ? child_path(target, "common") : target;
  // A nested repository is more likely to be somebody else's work than the caller's own clone.
  const auto lenders =
      folder.empty() ? shown_alternates(repository, list.hidden()) : std::vector<fs::path>();

  add_git_files(list, repository.common_dir, common, [&](std::string_view path) {
    // These refer to files of the lenders that the copy does not have.
    if (!lenders.empty() &&
        is_one_of(path, {"objects/info/alternates", "objects/info/commit-graphs"}))
      return false;
    return !linked || is_shared_by_worktrees(path) || (stays_linked && path == "HEAD");
  });
  if (linked) {
    add_git_files(list, repository.git_dir, target, [](std::string_view path) {
      return !is_one_of(path, {"commondir", "gitdir", "locked"});
    });
  }
  if (stays_linked) list.add_made(child_path(target, "commondir"), "common\n");
  for (const fs::path& objects : lenders)
    add_borrowed_objects(list, objects, child_path(common, "objects"));

  extend_config(list, repository.common_dir / "config", child_path(common, "config"));
  auto index = git::index_for_copy(repository, callers_attributes);
  if (!index) return 0;
  list.edit(child_path(target, "index"), {std::move(index->content), index->modified});
  return index->not_before;
}

}  // namespace cordon::workspace
