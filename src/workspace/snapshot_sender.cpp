#include "workspace/snapshot_sender.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/text/strings.hpp"
#include "protocol/link.hpp"

namespace cordon::workspace {

SnapshotSender::SnapshotSender(const policy::Plan& plan)
    : file_(os::checked(::open(plan.packages.value().snapshot.c_str(), O_RDONLY | O_CLOEXEC),
                        "cannot read the snapshot of the packages")),
      is_for_copy_(plan.mode() == Mode::scratch) {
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
      std::any_of(mounted_.begin(), mounted_.end(),
                  [&](const std::string& mount) { return is_within(whole, mount); }))
    return std::nullopt;
  return is_in_workspace ? below : whole;
}

std::string SnapshotSender::stamp() const {
  struct stat status {};
  if (::fstat(file_.get(), &status) != 0) os::throw_errno("cannot read the snapshot");
  return cat(status.st_dev, ":", status.st_ino, ":", status.st_size);
}

void SnapshotSender::send(const CopyList& list, protocol::Outbox& outbox,
                          const std::function<void()>& drain) const {
  ::lseek(file_.get(), 0, SEEK_SET);
  protocol::Link stored(os::duplicate(file_.get()), {});
  stored.receive();  // Its description.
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

}  // namespace cordon::workspace
