// Checkpoints of a warm sandbox with a scratch copy, and forks of it. A checkpoint has the copy
// with its ignored files and .git, /tmp, $HOME and, under Policy::root, the root folder. It has no
// process.
#pragma once

#include <chrono>
#include <stop_token>
#include <string>
#include <vector>

#include "cordon/background.hpp"

namespace cordon {

struct CheckpointEntry {
  std::string name;
  std::chrono::system_clock::time_point made;
  std::vector<std::string> warnings{};  ///< On what it lacks.
};

/// Waits for the commands before it. It replaces a checkpoint of that name.
Expected<CheckpointEntry> make_checkpoint(const std::string& id, const std::string& name,
                                          const std::stop_token& stop = {});
/// Ends the sandbox's processes, and gives it those files again. What it had until then becomes the
/// checkpoint "before-restore".
Expected<CheckpointEntry> restore_checkpoint(const std::string& id, const std::string& name,
                                             const std::stop_token& stop = {});
/// The oldest first. These two also serve a sandbox that has closed.
Expected<std::vector<CheckpointEntry>> list_checkpoints(const std::string& id);
Expected<CheckpointEntry> remove_checkpoint(const std::string& id, const std::string& name);

/// A new warm sandbox with the files and the policy of another. `source` is ID@CHECKPOINT, or the
/// id of a sandbox that is open, closed or dead. `operators` gives only the ceilings, such as
/// max_mode.
Expected<Detached> open_from(const std::string& source, const Policy& operators = {},
                             const WarmOptions& options = {}, const std::stop_token& stop = {});

}  // namespace cordon
