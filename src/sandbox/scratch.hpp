// The scratch copy: chosen and measured first, then streamed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <stop_token>
#include <vector>

#include "policy/plan.hpp"
#include "posix/fd.hpp"
#include "tree/sender.hpp"

namespace cordon::sandbox {

class ScratchCopy {
 public:
  /// Lists the files, and refuses a tree that is larger than the disk limit.
  ScratchCopy(const policy::Plan& plan, const std::stop_token& stop);

  /// `drain` empties the outbox.
  void send(wire::Outbox& outbox, const std::function<void()>& drain) const;

  /// The room that the plan's borrowed dependencies take.
  std::uint64_t borrowed_bytes() const { return borrowed_bytes_; }

 private:
  class Lister;

  /// A host folder, and where its files go in the copy.
  struct Origin {
    std::filesystem::path folder;
    std::string target;
  };

  std::vector<Origin> origins_;
  posix::Fd list_;  ///< On disk, so that memory does not grow with the tree.
  std::uint64_t bytes_ = 0;
  std::uint64_t borrowed_bytes_ = 0;
  std::map<std::string, std::string> replacements_;
};

}  // namespace cordon::sandbox
