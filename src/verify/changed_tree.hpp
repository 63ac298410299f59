// The workspace as it would be with a sandbox's changes.
#pragma once

#include "changes/access.hpp"
#include "cordon/verify.hpp"

namespace cordon::verification {

class ChangedTree {
 public:
  /// Takes the changes as they are now. Throws a Refusal.
  ChangedTree(const std::string& id, const std::stop_token& stop);

  /// With that sandbox's workspace, and hiding what that hid.
  Policy policy_from(Policy policy) const;
  /// Adds the changes to what differs on the host.
  void add_to(Changes& on_host) const;
  /// Makes the tree, in a folder that lasts as long as this object. Lets go of the changes.
  const std::filesystem::path& make(const Policy& policy, std::vector<std::string>& warnings,
                                    const std::stop_token& stop);

 private:
  changes::Access access_;
  changes::Current current_;
  std::vector<changes::Change> wanted_;
  host::TemporaryPath folder_;
};

}  // namespace cordon::verification
