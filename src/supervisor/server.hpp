// The supervisor's loop: frames from the host, and all commands, in one thread.
#pragma once

#include <map>
#include <set>

#include "protocol/connections.hpp"
#include "supervisor/command.hpp"
#include "supervisor/copy_watch.hpp"
#include "supervisor/disk_meter.hpp"
#include "supervisor/mount_watch.hpp"
#include "supervisor/name_server.hpp"

namespace cordon::supervisor {

class Server {
 public:
  /// What the handshake has set up.
  struct Context {
    Role role;
    protocol::Link& link;
    protocol::Connections& connections;
    NameServer& names;
    protocol::Link& input;  ///< If it is open, the frames of stdin and of connections come by it.
    const std::string& workspace;
    const MountWatch& mounts;
    const OomScore& oom_score;
    const StoredTree& tree;
    int fifo = -1;              ///< Shared with the host, or -1.
    DiskMeter* disk = nullptr;  ///< Of a scratch copy.
  };
  explicit Server(const Context& context) : context_(context), processes_(context.role) {}

  /// Until the host has gone.
  void run();
  bool kill_everything() { return processes_.kill_everything(); }

 private:
  /// A command, and the sandbox as it was at its start.
  struct Entry {
    std::optional<WayToWorkdir> way;
    OomKills::Mark oom_kills;
    std::uint64_t refused_forks = 0;
    bool had_company = false;
    bool keeps_processes = false;
    /// It is Cordon's look at the files, which must work in a copy that is past its limit, and
    /// must not change what is said of the commands beside it.
    bool only_reads = false;
    std::optional<Command> command;
  };

  protocol::Outbox& outbox() const { return context_.link.outbox(); }
  bool is_confined() const { return context_.role == Role::container; }
  bool any_is_running() const;
  /// The subreapers of commands that have ended, and whose callers wanted their processes kept.
  std::set<pid_t> kept_processes() const;
  Command* queued();

  void take(const protocol::Frame& frame);
  Builtin builtin_for(const protocol::Exec& exec, int watch) const;
  std::size_t count_commands() const;
  void start(protocol::StreamId stream, const protocol::Exec& exec);
  void wait_and_transfer();
  void reap();
  void advance();
  void report(protocol::StreamId stream, Entry& entry);
  void count_limits(const Entry& entry, protocol::Exit& exit);
  void stop_all_for_disk();

  Context context_;
  ProcessTree processes_;
  OomKills oom_kills_;
  CopyWatch watch_;
  std::map<protocol::StreamId, Entry> entries_;
  std::vector<pollfd> polled_;
  bool no_child_left_ = true;
  bool lost_a_mount_ = false;
};

}  // namespace cordon::supervisor
