#include "workspace/copy_list.hpp"

#include <unistd.h>

#include <cerrno>
#include <future>

#include "base/host/files.hpp"
#include "base/os/file_times.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "git/objects.hpp"
#include "protocol/frame.hpp"
#include "workspace/hiding.hpp"
#include "workspace/workspace.hpp"

namespace cordon::workspace {

/// One line of the list. It is stored as a frame, for the sake of the frame reader.
struct CopyList::Listed {
  static constexpr protocol::Type type = protocol::Type::tree_entry;
  std::uint32_t origin = 0;
  std::string path;
  Mark mark = no_mark;
  std::uint64_t size = 0;
};

/// Keeps an origin open from one line to the next.
struct CopyList::Cursor {
  const Root* place = nullptr;
  std::optional<os::Beneath> files;
};

namespace {

/// Frames on their way into an unnamed file.
class ListFile {
 public:
  void add(const auto& line) {
    pending_.add(line);
    if (pending_.pending().size() > protocol::chunk_size)
      protocol::drain_to(file_.get(), pending_)();
  }
  os::Fd finish() {
    protocol::drain_to(file_.get(), pending_)();
    return std::move(file_);
  }

 private:
  os::Fd file_ = host::unnamed_file();
  protocol::Outbox pending_;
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
  auto origin = list.add_origin(objects, target, CopyList::Room::borrowed_objects);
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

void CopyList::Batches::add(std::string path) {
  paths_.push_back(std::move(path));
  if (paths_.size() == 4096) finish();
}

void CopyList::Batches::finish() {
  const std::vector<std::string> paths = std::exchange(paths_, {});
  std::vector<std::optional<struct stat>> statuses(paths.size());
  const std::size_t parts = paths.size() < 512 ? 1 : std::min<std::size_t>(os::usable_cores(), 8);
  const auto look = [&](std::size_t part) {
    os::Beneath files(list_.roots_[origin_.number].folder);
    for (auto i = paths.size() * part / parts; i < paths.size() * (part + 1) / parts; ++i)
      statuses[i] = files.status(paths[i]);
  };
  std::vector<std::future<void>> helpers;
  for (std::size_t part = 1; part < parts; ++part)
    helpers.push_back(std::async(std::launch::async, look, part));
  look(0);
  for (auto& helper : helpers) helper.get();
  for (std::size_t i = 0; i < paths.size(); ++i) list_.add(origin_, paths[i], statuses[i], added_);
}

bool CopyList::add(Origin& origin, const std::string& path, std::optional<struct stat> status,
                   const Batches::Added& added) {
  if (stop_.stop_requested()) throw Interrupted();
  const Root& from = roots_[origin.number];
  const std::string target = child_path(from.target, path);
  if (is_left_out(target, from.room)) return false;
  if (!status) status = origin.files.status(path);
  if (!status && (is_gone() || errno == EXDEV)) return false;
  if (!status) refuse_unreadable(child_path(from.folder, path));

  auto size = static_cast<std::uint64_t>(status->st_size);
  if (S_ISREG(status->st_mode) && protocol::may_have_holes(*status)) {
    if (const auto file = origin.files.open_regular(path))
      size = protocol::data_size(file.get(), *status);
  }
  if (from.room != Room::limited || S_ISREG(status->st_mode)) count(size, from.room);
  if (!S_ISDIR(status->st_mode) && git::Cleaner::is_of_interest(path)) {
    cleaner_.consider(child_path(from.folder, path),
                      origin.number == 0 ? git::Placement::in_place : git::Placement::moved);
  }
  pending_.add(Listed{origin.number, path, mark_of(target, *status), size});
  if (pending_.pending().size() > protocol::chunk_size) flush();
  if (added) added(path, *status);
  return S_ISDIR(status->st_mode);
}

void CopyList::add_below(Origin& origin, const std::string& start,
                         const os::Beneath::Visitor& wanted) {
  Batches files(*this, origin);
  origin.files.walk(
      start,
      [&](const std::string& path, bool is_folder) {
        if (!wanted(path, is_folder)) return false;
        if (!is_folder) files.add(path);
        return is_folder && add(origin, path);
      },
      [&](const std::string& path) {
        refuse_unreadable(child_path(roots_[origin.number].folder, path));
      });
  files.finish();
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
  if (room != Room::limited) {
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

void CopyList::for_each(const os::Fd& list, const std::function<void(const Listed&)>& visit) const {
  ::lseek(list.get(), 0, SEEK_SET);
  protocol::Link lines(os::duplicate(list.get()), {});
  while (const auto frame = lines.receive()) {
    if (stop_.stop_requested()) throw Interrupted();
    visit(frame->as<Listed>());
  }
}

std::string CopyList::target_of(const Listed& listed) const {
  return child_path(roots_.at(listed.origin).target, listed.path);
}

void CopyList::send(protocol::TreeSender& sender) const {
  send_listed(list_, sender);
}

void CopyList::send(const Difference& difference, protocol::TreeSender& sender) const {
  send_listed(difference.sent, sender);
}

void CopyList::send_listed(const os::Fd& list, protocol::TreeSender& sender) const {
  Cursor cursor;
  for_each(list, [&](const Listed& listed) { send_one(listed, cursor, sender); });
  struct stat plain {};
  for (const auto& [target, content] : made_) {
    plain.st_mode = content.starts_with("#!") ? 0755 : 0644;
    sender.file(target, plain, content);
  }
}

/// What the copy has in place of the host's file depends on more than that file's status.
bool CopyList::can_be_shared(const Listed& listed, bool has_own_files) const {
  const Root& root = roots_.at(listed.origin);
  if (root.room != Room::packages && !has_own_files) return false;
  const std::string target = target_of(listed);
  const auto& cleaned = cleaner_.replacements();
  return !withheld_.contains(target) && !edits_.contains(target) &&
         (cleaned.empty() || !cleaned.contains(child_path(root.folder, listed.path)));
}

CopyList::Difference CopyList::compare(
    const fs::path& shared, bool has_own_files,
    const std::function<bool(const std::string&)>& wants_kept) const {
  SharedIndex index(shared);
  ListFile sent;
  ListFile kept;
  std::uint64_t weight = 0;
  for_each(list_, [&](const Listed& listed) {
    const bool could_be_there = can_be_shared(listed, has_own_files);
    if (!could_be_there || !index.keep(listed.mark)) {
      sent.add(listed);
      if (could_be_there) weight += weight_of(listed.size);
    } else if (wants_kept && wants_kept(target_of(listed))) {
      kept.add(listed);
    }
  });
  Difference difference{index.outdated(), sent.finish(), kept.finish()};
  difference.weight = std::max(weight, difference.removed.size() * weight_of(0));
  return difference;
}

void CopyList::send_kept(const Difference& difference, const fs::path& shared,
                         protocol::TreeSender& sender) const {
  os::Beneath files(shared / policy::shared::workspace);
  for_each(difference.kept, [&](const Listed& listed) {
    const std::string target = target_of(listed);
    const auto status = files.status(target);
    const bool is_file = status && S_ISREG(status->st_mode);
    const os::Fd file = is_file ? files.open_regular(target) : os::Fd();
    if (file) return sender.file_with_holes(target, *status, file.get());
    if (!sender.any(files, target, target)) os::throw_errno("cannot read the shared copy");
  });
}

CopyList::Weights CopyList::update_shared(const fs::path& shared, bool has_own_files,
                                          protocol::Outbox& outbox,
                                          const std::function<void()>& drain) const {
  for (const std::string& path : compare(shared, has_own_files, {}).removed)
    outbox.add(protocol::Removal{path});
  drain();
  const SharedIndex before(shared);
  SharedIndex::Writer after;
  os::Beneath stored(shared / policy::shared::workspace);
  protocol::TreeSender sender(outbox, drain);
  Cursor cursor;
  Weights weights;
  for_each(list_, [&](const Listed& listed) {
    if (!can_be_shared(listed, has_own_files)) return;
    const std::string target = target_of(listed);
    Mark mark = listed.mark;
    if (!before.has(mark)) {
      // The snapshot's file must come back once this one has gone.
      if (const auto there = stored.status(target); there && !S_ISDIR(there->st_mode)) {
        weights.left_out += weight_of(listed.size);
        return;
      }
      const auto status = send_one(listed, cursor, sender);
      drain();
      if (!status) return;
      if (mark_of(target, *status) != mark) mark = no_mark;
    }
    after.add(target, mark);
    weights.shared += weight_of(listed.size);
  });
  after.save(shared);
  return weights;
}

std::optional<struct stat> CopyList::send_one(const Listed& listed, Cursor& cursor,
                                              protocol::TreeSender& sender) const {
  const Root& place = roots_.at(listed.origin);
  if (std::exchange(cursor.place, &place) != &place) cursor.files.emplace(place.folder);
  os::Beneath& files = cursor.files.value();
  const std::string target = target_of(listed);
  if (withheld_.contains(target)) return std::nullopt;
  const auto status = files.status(listed.path);
  if (!status) {
    if (!is_gone()) refuse_unreadable(child_path(place.folder, listed.path));
  } else if (S_ISDIR(status->st_mode)) {
    sender.folder(target, *status);
  } else if (const auto link =
                 S_ISLNK(status->st_mode) ? files.link_target(listed.path) : std::nullopt) {
    sender.link(target, *status, *link);
  } else if (!S_ISREG(status->st_mode) || !send_file(sender, files, place, listed.path, *status)) {
    return std::nullopt;
  }
  return status;
}

bool CopyList::send_file(protocol::TreeSender& sender, os::Beneath& files, const Root& place,
                         const std::string& path, struct stat status) const {
  const std::string target = child_path(place.target, path);
  const std::string source = child_path(place.folder, path);
  const std::string* content = nullptr;
  const auto& cleaned = cleaner_.replacements();
  if (const auto found = cleaned.find(source); found != cleaned.end()) content = &found->second;
  if (const auto found = edits_.find(target); found != edits_.end()) {
    const Edit& edit = found->second;
    if (edit.modified) os::set_modified(status, {*edit.modified, 0});
    if (edit.content) content = &*edit.content;
  }
  if (content != nullptr) {
    sender.file(target, status, *content);
    return true;
  }
  const os::Fd file = files.open_regular(path);
  if (file) sender.file_with_holes(target, status, file.get());
  if (!file && !is_gone()) refuse_unreadable(source);
  return static_cast<bool>(file);
}

std::time_t add_git_folder(CopyList& list, const git::Repository& repository,
                           const std::string& folder, std::string_view callers_attributes,
                           git::SeenFiles seen) {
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
  auto index = git::index_for_copy(repository, callers_attributes, std::move(seen));
  if (!index) return 0;
  list.edit(child_path(target, "index"), {std::move(index->content), index->modified});
  return index->not_before;
}

}  // namespace cordon::workspace
