// A copy in the store that lies below the volumes of many runs, each with an overlay of its own.
//
// It holds a project's packages and, if the project is large, its files and its .git. A run sends
// only what differs from it. It is never changed while a sandbox has it.
#pragma once

#include <functional>
#include <memory>

#include "base/os/file_times.hpp"
#include "policy/plan.hpp"
#include "store/store.hpp"

namespace cordon::workspace {

class ScratchCopy;
struct GivenTree;

class SharedCopy {
 public:
  /// What its entry says of it.
  struct About {
    bool has_own_files = false;  ///< Otherwise only the packages.
    std::int64_t made_ns = 0;
    std::uint64_t weight = 0;
    /// Of the files that take the place of a snapshot's. Each run sends those.
    std::uint64_t weight_left_out = 0;
  };
  /// Leads from a project to its present copy.
  struct Note {
    std::string key;
    std::string boot_id;      ///< When each file was last seen to be whole.
    std::uint64_t drift = 0;  ///< The weight that a run had to send, once that was much.
  };

  /// Finds it, makes it or brings it up to date, and only then calls `list`. Null if a plain copy
  /// costs little, or if the store cannot take it. A fork's is of `given`, and is never updated.
  static std::shared_ptr<const SharedCopy> for_plan(const policy::Plan& plan,
                                                    const GivenTree* given,
                                                    const std::function<const ScratchCopy&()>& list,
                                                    const std::stop_token& stop);

  SharedCopy(std::string note_key, Note note, store::Entry entry, Bytes limit);

  const std::filesystem::path& folder() const { return entry_.path; }
  bool has_own_files() const { return about_.has_own_files; }
  /// Tree frames: the snapshot's entries for the workspace, without their content.
  std::filesystem::path snapshot_names() const;
  /// Tree frames: what the snapshot has outside the volumes.
  std::filesystem::path snapshot_rest() const;

  /// False once anybody has deleted or added a file in it, as by emptying the cache.
  bool is_whole() const;
  /// After much, the next run brings it up to date.
  void note_sent(std::uint64_t weight) const;

 private:
  bool is_worth_renewing() const;

  std::string note_key_;
  Note note_;
  store::Entry entry_;
  About about_;
  Bytes limit_;
};

}  // namespace cordon::workspace
