// Merging one file three ways, with the host's git.
#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "base/os/beneath.hpp"
#include "changes/store.hpp"
#include "cordon/changes.hpp"

namespace cordon::changes {

struct Merged {
  FileState state;  ///< With git's marks, if there are conflicts.
  std::vector<ConflictingLines> conflicts;
};

/// Of `change` and the host's file, whose contents `blobs` has, and gets that of the result. Empty
/// unless all are text. `applied` is by path, as in a Store.
std::optional<Merged> merge(const Change& change, const FileState& on_host,
                            const std::map<std::string, Change>& applied, Blobs blobs,
                            const std::stop_token& stop);

/// The same for the file as `tree` has it now, which must be `on_host` still.
std::optional<Merged> merge_with_host(const Change& change, const FileState& on_host,
                                      os::Beneath& tree,
                                      const std::map<std::string, Change>& applied, Blobs blobs,
                                      const std::stop_token& stop);

/// Those that merge() leaves around a conflict.
bool has_marks(const FileState& state, const Blobs& blobs);

}  // namespace cordon::changes
