// The scratch copy, and any snapshot of packages: chosen and measured first, then streamed.
#pragma once

#include <cstdint>
#include <stop_token>

#include "policy/plan.hpp"
#include "workspace/copy_list.hpp"
#include "workspace/manifest.hpp"
#include "workspace/snapshot_sender.hpp"

namespace cordon::workspace {

struct GitView;

class ScratchCopy {
 public:
  /// The packages are the snapshot and what is borrowed. A pool sends those, and its taker the
  /// rest.
  enum class Part { all, packages, rest };

  /// Lists the files, and refuses a tree that is larger than the disk limit.
  ScratchCopy(const policy::Plan& plan, const std::stop_token& stop, bool only_packages = false);

  /// Two copies with the same stamp have the same packages.
  std::string packages_stamp() const;

  /// An empty one, for send() to fill.
  std::unique_ptr<Manifest> new_manifest(const policy::Plan& plan,
                                         const std::stop_token& stop) const;

  /// `drain` empties the outbox.
  void send(protocol::Outbox& outbox, const std::function<void()>& drain,
            Manifest* manifest = nullptr, Part part = Part::all) const;

  /// The room that the plan's borrowed dependencies take, and the objects that git borrows.
  std::uint64_t borrowed_bytes() const { return list_.borrowed_bytes() + snapshot_bytes_; }

 private:
  ScratchCopy(const policy::Plan& plan, const GitView& git, const std::stop_token& stop,
              bool only_packages);
  void wait_until_changes_show() const;

  CopyList list_;
  std::optional<SnapshotSender> snapshot_;
  std::uint64_t snapshot_bytes_ = 0;
  std::time_t not_before_ = 0;
  std::optional<git::Repository> listed_by_;
};

}  // namespace cordon::workspace
