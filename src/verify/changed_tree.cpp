#include "verify/changed_tree.hpp"

#include "background/client.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/guard.hpp"
#include "changes/host_state.hpp"
#include "changes/install.hpp"
#include "git/command.hpp"
#include "protocol/tree_receiver.hpp"
#include "verify/changes.hpp"
#include "workspace/scratch.hpp"

namespace cordon::verification {
namespace {

/// What a scratch copy would hold.
void copy_workspace(const Policy& policy, const std::filesystem::path& folder,
                    const std::stop_token& stop) {
  policy::Plan plan{.policy = policy};
  plan.policy.mode = Mode::scratch;
  protocol::TreeReceiver receiver(folder);
  protocol::Outbox outbox;
  workspace::ScratchCopy(plan, stop).send(outbox, [&] {
    if (stop.stop_requested()) throw Interrupted();
    std::string_view frames = outbox.pending();
    while (const auto frame = protocol::take_frame(frames)) {
      if (frame->type == protocol::Type::tree_data) receiver.write(frame->payload);
      if (frame->type != protocol::Type::tree_entry) continue;
      auto entry = frame->as<protocol::TreeEntry>();
      if (entry.kind == protocol::TreeEntry::Kind::folder) entry.mode |= S_IRWXU;
      receiver.begin(entry);
    }
    outbox.consume(outbox.pending().size());
  });
  receiver.finish();
}

/// What the sandbox added is part of its change, whatever its name and the ignore rules.
void track_new_files(const std::filesystem::path& folder,
                     const std::vector<changes::Change>& changes, const std::stop_token& stop) {
  const auto repository = git::open_root(folder);
  if (!repository) return;
  std::string paths;
  for (const changes::Change& change : changes) {
    const bool is_new =
        change.before.kind == changes::FileState::Kind::none && change.after != change.before;
    if (is_new && git::enclosing_root((folder / change.path).parent_path()) == folder)
      paths += cat(change.path, '\0');
  }
  if (paths.empty()) return;
  host::Argv arguments = git::filters_switched_off(*repository, stop);
  append(arguments, {"update-index", "--add", "--replace", "-z", "--stdin"});
  git::run(git::command(*repository, arguments), paths, stop);
}

}  // namespace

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

void ChangedTree::add_to(Changes& on_host) const {
  using Kind = changes::FileState::Kind;
  for (const changes::Change& change : current_.set.changes) {
    const bool was_added = std::erase(on_host.added_tests, change.path) > 0;
    for (auto* list : {&on_host.modified_tests, &on_host.deleted_tests, &on_host.production_files})
      std::erase(*list, change.path);
    const bool is_deleted = change.after.kind == Kind::none;
    if (was_added && is_deleted) continue;
    auto& list = !is_test_path(change.path)                      ? on_host.production_files
                 : is_deleted                                    ? on_host.deleted_tests
                 : was_added || change.before.kind == Kind::none ? on_host.added_tests
                                                                 : on_host.modified_tests;
    list.insert(std::upper_bound(list.begin(), list.end(), change.path), change.path);
  }
}

const std::filesystem::path& ChangedTree::make(const Policy& policy,
                                               std::vector<std::string>& warnings,
                                               const std::stop_token& stop) {
  append(warnings, current_.set.warnings);
  if (wanted_.empty()) warnings.emplace_back("the sandbox has no changes");
  const changes::Guard guard(current_.about);
  const auto applied = access_.store.applied();
  os::Beneath tree(policy.workspace);
  for (const changes::Change& change : wanted_) {
    const changes::FileState now = changes::state_on_host(tree, change.path);
    const auto last = applied.find(change.path);
    if (guard.is_config(policy.workspace / change.path) && now != change.after) {
      warnings.push_back(
          cat("the sandbox's ", quote(change.path), " is not used: the host's config decides"));
    } else if (now != change.before && now != change.after &&
               now.kind != changes::FileState::Kind::folder &&
               (last == applied.end() || now != last->second.after)) {
      warnings.push_back(
          cat(quote(change.path), " changed on the host too; the sandbox's was verified"));
    }
  }
  std::filesystem::create_directories(folder_.get());
  copy_workspace(policy, folder_.get(), stop);
  changes::Destination(folder_.get(), stop).install(wanted_, access_.store.blobs());
  track_new_files(folder_.get(), wanted_, stop);
  current_.lock.reset();
  return folder_.get();
}

}  // namespace cordon::verification
