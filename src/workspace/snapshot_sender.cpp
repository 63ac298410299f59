#include "workspace/snapshot_sender.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/text/strings.hpp"
#include "protocol/frame.hpp"

namespace cordon::workspace {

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
    stamp += cat(status.st_ino, ":", protocol::file_id(status).changed_ns, " ");
  }
  // A copy is shared only where no mount is in a volume, and none may cover the home. That leaves
  // those within it.
  for (const std::string& mount : mounted_) {
    if (is_within(mount, policy::inside::home)) stamp += cat(mount, '\0');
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

}  // namespace cordon::workspace
