// The scratch copy, and any snapshot of packages: chosen and measured first, then streamed.
#pragma once

#include <cstdint>
#include <stop_token>

#include "policy/plan.hpp"
#include "workspace/copy_list.hpp"
#include "workspace/manifest.hpp"
#include "workspace/shared_copy.hpp"
#include "workspace/snapshot_sender.hpp"

namespace cordon::workspace {

struct GitView;

/// A copy and its packages as another sandbox was given them.
struct GivenTree {
  std::function<void(protocol::TreeSender&)> send;
  std::vector<std::string> borrowed;  ///< These two are as for a Manifest.
  git::IgnoreRules rules;
  std::uint64_t bytes = 0;
  std::uint64_t borrowed_bytes = 0;
  std::uint64_t weight = 0;  ///< As weight_of().
  std::string id;            ///< Two trees with the same one have the same files.
};

class ScratchCopy {
 public:
  /// The packages are the snapshot and what is borrowed.
  enum class Part { all, without_packages };

  /// Lists the files, and refuses a tree that is larger than the disk limit.
  ScratchCopy(const policy::Plan& plan, const std::stop_token& stop, Part part = Part::all);

  const CopyList& list() const { return list_; }

  /// An empty one, for send() to fill.
  std::unique_ptr<Manifest> new_manifest(const policy::Plan& plan,
                                         const std::stop_token& stop) const;

  /// From then on send() gives only what differs from `shared`, unless that is null. It must get
  /// the same manifest.
  void compare_with(std::shared_ptr<const SharedCopy> shared, const Manifest* manifest);

  /// `drain` empties the outbox.
  void send(protocol::Outbox& outbox, const std::function<void()>& drain,
            Manifest* manifest = nullptr) const;

  /// The room that it takes for packages, and for the objects that git borrows.
  std::uint64_t borrowed_bytes() const { return list_.borrowed_bytes() + snapshot_bytes_; }

 private:
  ScratchCopy(const policy::Plan& plan, const GitView& git, const std::stop_token& stop, Part part);
  void note_shared_files(Manifest& manifest) const;

  CopyList list_;
  std::shared_ptr<const GivenTree> given_;
  std::shared_ptr<const SharedCopy> shared_;
  CopyList::Difference difference_;
  std::optional<SnapshotSender> snapshot_;
  std::uint64_t snapshot_bytes_ = 0;
  std::time_t not_before_ = 0;
  std::optional<git::Repository> listed_by_;
};

}  // namespace cordon::workspace
