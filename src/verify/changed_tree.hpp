// The workspace as it would be with a sandbox's changes.
#pragma once

#include "changes/access.hpp"
#include "cordon/verify.hpp"
#include "verify/tree.hpp"

namespace cordon::verification {

class ChangedTree {
 public:
  /// Takes the changes as they are now. Throws a Refusal.
  ChangedTree(const std::string& id, const std::stop_token& stop);

  /// With that sandbox's workspace, and hiding what that hid.
  Policy policy_from(Policy policy) const;
  const std::vector<changes::Change>& changes() const { return current_.set.changes; }
  /// For a copy of the policy's workspace. Lets go of the changes.
  void put_into(Tree& copy, const Policy& policy, std::vector<std::string>& warnings);

 private:
  changes::Access access_;
  changes::Current current_;
  std::vector<changes::Change> wanted_;
};

}  // namespace cordon::verification
