#include "verify/changed_tree.hpp"

#include "background/client.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/guard.hpp"
#include "changes/host_state.hpp"
#include "changes/merge.hpp"

namespace cordon::verification {

ChangedTree::ChangedTree(const std::string& id, const std::stop_token& stop)
    : access_(background::access_to(id)),
      current_(access_, stop),
      wanted_(access_.store.wanted()) {}

Policy ChangedTree::policy_from(Policy policy) const {
  const auto& own = current_.about.workspace;
  if (!policy.workspace.empty() && host::real_path(policy.workspace) != own) {
    throw Refusal(Code::invalid_request,
                  cat("workspace: that sandbox is a copy of ", quote(own.native())),
                  "leave out --workspace");
  }
  policy.workspace = own;
  append(policy.hide, current_.about.hide);
  return policy;
}

void ChangedTree::put_into(Tree& copy, const Policy& policy, std::vector<std::string>& warnings) {
  append(warnings, current_.set.warnings);
  if (wanted_.empty()) warnings.emplace_back("the sandbox has no changes");
  const changes::Guard guard(current_.about);
  const auto applied = access_.store.applied();
  os::Beneath tree(policy.workspace);
  std::vector<changes::Change> merged = wanted_;
  for (changes::Change& change : merged) {
    const changes::FileState now = changes::state_on_host(tree, change.path);
    const auto last = applied.find(change.path);
    if (guard.is_config(policy.workspace / change.path) && now != change.after) {
      warnings.push_back(
          cat("the sandbox's ", quote(change.path), " is not used: the host's config decides"));
    } else if (now != change.before && now != change.after &&
               now.kind != changes::FileState::Kind::folder &&
               (last == applied.end() || now != last->second.after)) {
      const auto both =
          changes::merge_with_host(change, now, tree, applied, access_.store.blobs(), {});
      if (both && both->conflicts.empty()) {
        change.after = both->state;
      } else {
        warnings.push_back(
            cat(quote(change.path), " changed on the host too; the sandbox's was verified"));
      }
    }
  }
  copy.install(merged, access_.store.blobs());
  current_.lock.reset();
}

}  // namespace cordon::verification
