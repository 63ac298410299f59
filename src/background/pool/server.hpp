// The background process that holds a pool.
#pragma once

#include "background/owner.hpp"
#include "background/pool/job.hpp"
#include "base/document/value.hpp"
#include "base/os/fd.hpp"
#include "cordon/pool.hpp"

namespace cordon::pool {

/// Answers the caller once the pool is full. Throws what keeps it from filling.
void serve(background::Caller& caller, const Job& job);

/// What a running pool must have in common with `job`, besides its id, to stand for it.
std::string settings_of(const Job& job);

// A pool's folder. Its status file and its control pipe, which works as a journal's does, let any
// release list and stop the pool.

document::Value to_value(const PoolStatus& status);

/// Empty unless that pool lives.
std::optional<PoolStatus> read_status(const std::string& id);
/// As in settings_of().
std::string read_settings(const std::string& id);

/// Those of pools that were killed.
void remove_dead_folders();

/// As the pool's own process has it.
class Folder {
 public:
  Folder(const std::string& id, std::string settings);

  /// Readable once somebody has asked for a stop.
  int control_fd() const { return control_.get(); }
  int listener() const { return listener_.get(); }
  void stop_listening() { listener_.reset(); }
  /// Nobody can then take from the pool, or stop it.
  bool was_removed() const;
  void write(const PoolStatus& status);
  /// A folder that stays says that a container was not seen to go.
  void discard() const;

 private:
  std::filesystem::path path_;
  std::string settings_;
  std::string written_;
  os::Fd control_;
  os::Fd listener_;
};

}  // namespace cordon::pool
