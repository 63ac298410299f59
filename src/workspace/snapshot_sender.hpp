#pragma once

#include <functional>

#include "policy/plan.hpp"
#include "workspace/copy_list.hpp"

namespace cordon::workspace {

/// A stored snapshot's files, on their way into a sandbox or a shared copy.
class SnapshotSender {
 public:
  explicit SnapshotSender(const policy::Plan& plan);

  /// Leaves out what `list` hides, and what lies below a mount.
  void send(const CopyList& list, protocol::Outbox& outbox,
            const std::function<void()>& drain) const;
  /// A snapshot that is fetched again keeps its name, and gets a new file.
  std::string stamp() const;

 private:
  void send_layer(int file, const CopyList& list, protocol::Outbox& outbox,
                  const std::function<void()>& drain) const;
  std::optional<std::string> place_of(const std::string& stored, const CopyList& list) const;

  std::vector<os::Fd> files_;
  bool is_for_copy_;
  std::vector<std::string> mounted_;
};

}  // namespace cordon::workspace
