#include "workspace/borrowed_stamp.hpp"

#include <atomic>
#include <future>

#include "base/model/refusal.hpp"
#include "base/os/proc.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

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
