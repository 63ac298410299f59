// Gives a new container the files of a checkpoint, in two steps: first what its sandbox was given,
// and then what that wrote. So the new one tells the two apart just as the old one did.
#pragma once

#include <memory>
#include <stop_token>

#include "checkpoints/storage.hpp"
#include "sandbox/session.hpp"
#include "workspace/scratch.hpp"

namespace cordon::checkpoints {

class Restoration {
 public:
  /// A sandbox that died before its first record has an empty latest one. Throws a Refusal.
  Restoration(const changes::Store& source, const std::string& name);

  /// For a sandbox that has gone, whose store of changes may be newer than its last record.
  void add_kept_changes(const changes::Store& source);

  const Checkpoint& checkpoint() const { return checkpoint_; }
  /// Refuses one that lacks some, before a container is given up for it.
  void require_contents() const;

  /// The first step. Null if the host's files must do for it. It is good while this object lives.
  std::shared_ptr<const workspace::GivenTree> given_tree() const;
  /// The second. The session's changes are then measured against what its source was sent.
  void put_back(sandbox::Session& session, const std::stop_token& stop) const;
  /// For a new sandbox's store: what had been applied.
  void note_applied(const changes::Store& store) const;

 private:
  void undo_all_but(const changes::ChangeSet& set, std::map<std::string, File>& files);
  void send(const File& file, protocol::TreeSender& sender) const;
  bool is_emptied(const File& folder, const workspace::Manifest& manifest) const;
  void send_written(const sandbox::Session& session, protocol::Outbox& outbox,
                    protocol::TreeSender& sender) const;
  void replace_originals(workspace::Manifest& manifest) const;

  Contents contents_;
  Checkpoint checkpoint_;
};

}  // namespace cordon::checkpoints
