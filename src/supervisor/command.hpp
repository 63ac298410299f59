#pragma once

#include "protocol/link.hpp"
#include "protocol/messages.hpp"
#include "supervisor/disk_meter.hpp"
#include "supervisor/mount_watch.hpp"
#include "supervisor/process_tree.hpp"

namespace cordon::supervisor {

/// What lasts from one command to the next.
struct Surroundings {
  protocol::Link& link;
  ProcessTree& processes;
  const MountWatch& mounts;
  const protocol::Setup& setup;
  int fifo = -1;              ///< Shared with the host, or -1.
  DiskMeter* disk = nullptr;  ///< Of a scratch copy.
};

/// Runs one command to its end and reports it. Returns early if the host has gone.
void run_command(const Surroundings& around, const protocol::Exec& exec);

}  // namespace cordon::supervisor
