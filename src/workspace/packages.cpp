#include "workspace/packages.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <future>

#include "base/model/refusal.hpp"
#include "base/os/proc.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "protocol/frame.hpp"

namespace cordon::workspace {
namespace {

/// What one thread takes at a time: a borrowed path alone, or an entry of it with all below that.
struct Branch {
  const policy::Borrowed* top = nullptr;
  std::string path;
  BorrowedStamp stamp{};
};

void stamp_branch(Branch& branch, const CopyList& list) {
  os::Beneath files(branch.top->project);
  BorrowedStamp& stamp = branch.stamp;
  Hasher hasher;
  const auto add = [&](const std::string& path, bool /*is_folder*/) {
    if (base_name(path) == ".git" || list.is_left_out(path, CopyList::Room::borrowed)) return false;
    const auto status = files.status(path);
    if (!status) return false;
    const protocol::FileId id = protocol::file_id(*status);
    hasher.add(protocol::encode(id));
    hasher.add(protocol::encode(status->st_size));
    hasher.add(base_name(path));
    stamp.last_change = std::max(stamp.last_change, os::FileTime(id.changed_ns));
    if (!S_ISDIR(status->st_mode) && git::Cleaner::is_of_interest(path))
      stamp.for_cleaner.push_back(child_path(branch.top->project, path));
    return S_ISDIR(status->st_mode);
  };
  if (add(branch.path, true) && branch.path != branch.top->path) files.walk(branch.path, add);
  stamp.hash = hasher.finish();
}

}  // namespace

SnapshotSender::SnapshotSender(const policy::Plan& plan)
    : is_for_copy_(plan.mode() == Mode::scratch) {
  for (const policy::Layer& layer : plan.additions.packages.value().layers)
    files_.push_back(
        os::open_file(layer.file, O_RDONLY, "cannot read the snapshot of the packages"));
  for (const auto& entry : plan.binds) mounted_.push_back(entry.first);
}

std::optional<std::string> SnapshotSender::place_of(const std::string& stored,
                                                    const CopyList& list) const {
  const std::string whole = "/" + stored;
  const bool is_in_workspace = is_within(whole, policy::inside::workspace);
  const std::string below = stored.substr(stored.find('/') + 1);
  if (is_in_workspace && !is_for_copy_)
    return child_path(policy::inside::packages_of_project, below);
  if ((is_in_workspace && list.is_hidden(below)) ||
      any_of(mounted_, [&](const std::string& mount) { return is_within(whole, mount); }))
    return std::nullopt;
  return is_in_workspace ? below : whole;
}

std::string SnapshotSender::stamp() const {
  std::string stamp;
  for (const os::Fd& file : files_) {
    struct stat status {};
    if (::fstat(file.get(), &status) != 0) os::throw_errno("cannot read the snapshot");
    stamp += cat(status.st_dev, ":", status.st_ino, ":", status.st_size, " ");
  }
  return stamp;
}

void SnapshotSender::send(const CopyList& list, protocol::Outbox& outbox,
                          const std::function<void()>& drain) const {
  for (const os::Fd& file : files_) send_layer(file.get(), list, outbox, drain);
}

void SnapshotSender::send_layer(int file, const CopyList& list, protocol::Outbox& outbox,
                                const std::function<void()>& drain) const {
  ::lseek(file, 0, SEEK_SET);
  protocol::Link stored(os::duplicate(file), {});
  bool is_sent = false;
  while (const auto frame = stored.receive()) {
    if (frame->type == protocol::Type::tree_end) return;
    if (frame->type != protocol::Type::tree_data) {
      auto entry = frame->as<protocol::TreeEntry>();
      const auto place = place_of(entry.path, list);
      is_sent = place.has_value();
      entry.path = place.value_or("");
      if (is_sent) outbox.add(entry);
    } else if (is_sent) {
      outbox.add(frame->type, frame->payload);
    }
    if (outbox.pending().size() >= protocol::chunk_size / 2) drain();
  }
  throw std::runtime_error("the snapshot of the packages is cut short");
}

BorrowedStamp stamp_borrowed(const std::vector<policy::Borrowed>& folders, const CopyList& list,
                             const std::stop_token& stop) {
  std::vector<Branch> branches;
  for (const policy::Borrowed& top : folders) {
    branches.push_back({&top, top.path});
    for (const auto& entry : os::list_folder(os::Beneath(top.project).open_folder(top.path)))
      branches.push_back({&top, child_path(top.path, entry.name)});
  }
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = 0; (i = next++) < branches.size();) {
      if (stop.stop_requested()) throw Interrupted();
      stamp_branch(branches[i], list);
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min<std::size_t>({os::usable_cores(), branches.size(), 8}))
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (auto& helper : helpers) helper.get();

  BorrowedStamp whole;
  for (const Branch& branch : branches) {
    whole.hash += branch.stamp.hash;
    whole.last_change = std::max(whole.last_change, branch.stamp.last_change);
    append(whole.for_cleaner, branch.stamp.for_cleaner);
  }
  whole.hash = content_hash(whole.hash);
  return whole;
}

}  // namespace cordon::workspace
