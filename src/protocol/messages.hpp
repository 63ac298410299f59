// What the host and the supervisor say to each other. docs/architecture.md shows the order.
#pragma once

#include <sys/stat.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/os/file_times.hpp"
#include "protocol/frame.hpp"

namespace cordon::protocol {

inline constexpr std::uint32_t protocol_version = 8;

struct Hello {
  static constexpr Type type = Type::hello;
  std::uint32_t version = protocol_version;
  /// All that follows, with the setup's key. Under gVisor a command can open the channel, and then
  /// can only break it.
  bool encrypts = false;
};

/// A place on the sandbox's loopback, where a connection through the channel begins or ends.
struct Listener {
  std::string address;  ///< Where one ends, it may be empty: 127.0.0.1, or else ::1.
  std::uint16_t port = 0;

  bool operator==(const Listener&) const = default;
};

/// A datagram that came to the sandbox's name server.
struct Lookup {
  static constexpr Type type = Type::lookup;
  std::string asker;  ///< The host only hands it back.
  std::string question;
};

struct LookedUp {
  static constexpr Type type = Type::looked_up;
  std::string asker;
  std::string answer;
  std::vector<Listener> listeners;  ///< To open before the answer is sent.
  std::string failure;              ///< The answer if none of those can be opened.
};

/// Below that limit the supervisor spares no thread to answer held calls.
inline constexpr std::uint64_t fewest_pids_for_guard = 16;

struct Setup {
  static constexpr Type type = Type::setup;
  std::string workspace;
  std::vector<std::string> identify;              ///< Paths whose FileId the host wants.
  std::map<std::string, std::string> home_files;  ///< Absolute path, content.
  std::uint32_t umask = 022;
  bool forbid_setid = false;
  bool receive_tree = false;
  std::string fifo;  ///< A way past the engine's relay, for the tree and then for output.
  std::optional<std::uint64_t> disk_limit;
  std::uint32_t pids_limit = 0;  ///< For when the pids cgroup is not in force.
  bool has_own_users = false;
  std::vector<std::string> aliases;               ///< Links to the workspace.
  std::vector<std::string> alias_folders;         ///< Small tmpfs mounts in which to make them.
  std::vector<std::string> covers;                ///< Folders that must be empty mounts.
  std::map<std::string, std::uint64_t> replaced;  ///< Files, and the checksum that each must have.
  std::vector<Listener> listeners;
  std::string
      input_fifo;  ///< A way past the engine's relay, for stdin and what connections bring in.
  std::string packages;  ///< A volume for a snapshot's files outside the workspace.
  std::vector<std::string> writable_folders;  ///< A service's. Each must be a tmpfs of its own,
  std::uint64_t writable_size = 0;            ///< and no larger than this.
  std::string key;
  bool is_logged = false;  ///< What the supervisor sends also goes into a log.
  bool confines_sockets =
      false;  ///< To the loopback, where the container has other interfaces too.
  bool asks_about_image = false;  ///< Nothing outside knows its variables and its folder.
  /// Once it is accepted the handshake begins again, with whoever has taken the sandbox.
  bool waits_in_pool = false;
  std::string name_server;  ///< An address of the loopback at which to be one, if any.
  /// For each of the writable folders that is a volume: a file with its content, as tree frames.
  std::map<std::string, std::string> volume_contents;
  bool asks_for_capable_programs = false;
  bool has_root = false;     ///< The root folder is writable, and counts against the disk limit.
  bool tracks_root = false;  ///< The host will ask what was written there.
  /// The volumes are overlays on a shared copy, and the tree is only what differs from that.
  bool has_overlays = false;
  bool workspace_folds_names = false;  ///< Which a folder with no ASCII letter would not show.

  /// Those that the host fills before the first command.
  std::vector<std::string> volumes() const {
    std::vector<std::string> all;
    if (receive_tree) all.push_back(workspace);
    if (!packages.empty()) all.push_back(packages);
    return all;
  }
};

/// FNV-1a. It tells a file from the one that should have covered it, and resists no attack.
inline std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t sum = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) sum = (sum ^ byte) * 0x100000001b3;
  return sum;
}

struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t changed_ns = 0;
};

inline FileId file_id(const struct stat& status) {
  return {static_cast<std::uint64_t>(status.st_dev), status.st_ino,
          os::file_time(os::changed(status)).count()};
}

struct Attestation {
  static constexpr Type type = Type::attestation;
  std::int32_t pid = 0;
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  bool root_is_remapped = false;   ///< Uid 0 inside is not uid 0 outside.
  std::uint64_t capabilities = 0;  ///< All five sets together.
  bool no_new_privileges = false;
  bool engine_seccomp = false;
  std::string filter_error;  ///< Why the supervisor's own filter is not loaded.
  std::string boot_id;
  std::uint64_t net_namespace = 0;
  std::uint64_t ipc_namespace = 0;
  std::vector<std::string> interfaces;  ///< Those that are up, other than loopback.
  std::vector<std::string> writable_mounts;
  /// A path that the user cannot reach is left out. One that does not exist has a zero FileId.
  std::map<std::string, FileId> identities;
  std::optional<std::uint64_t> memory_limit;
  std::optional<std::uint64_t> pids_limit;
  std::optional<std::uint64_t> millicpus;
  std::vector<std::string> open_fifos;
  std::vector<std::string> missing_aliases;
  std::vector<std::string> missing_mounts;  ///< Planned, and absent or with other content.
  /// Where the setup's writable folders really are, once the image's links are followed.
  std::map<std::string, std::string> writable_folders;
  bool sockets_are_confined = false;
  bool is_gvisor = false;
  std::vector<std::string> variables;  ///< These two are what the supervisor was started with.
  std::string workdir;
  /// The image's programs with a file capability, which Linux refuses to start in a sandbox.
  std::vector<std::string> capable_programs;
  /// With root: the kernel's settings and devices that no permission would keep it from.
  std::vector<std::string> open_to_root;
  /// They are mounted, they are this user's, and a folder in them can be renamed.
  bool overlays_work = false;
  /// Planned mounts whose name, in another case, leads to what they should cover.
  std::vector<std::string> uncovered_spellings;
};

/// The host has compared the attestation with its plan. The scratch copy, if any, comes next.
struct Accepted {
  static constexpr Type type = Type::accepted;
  bool fifo_is_shared = false;       ///< Then the copy and output go through it.
  std::uint64_t borrowed_bytes = 0;  ///< Of the copy. They do not count against the disk limit.
  bool input_fifo_is_shared = false;
  bool tracks_changes = false;  ///< The host will ask what has changed in the copy.
};

/// The workspace's regular files that match.
struct Fetch {
  std::vector<std::string> patterns;
  std::uint64_t max_bytes = 0;
  std::uint32_t max_files = 0;
  /// Paths start at the sandbox's root instead, and folders and links come too.
  bool is_for_snapshot = false;
  std::vector<std::string> left_out;

  bool operator==(const Fetch&) const = default;
};

/// Work on files that the supervisor does itself, so that it needs no program of the image's.
struct FileJob {
  enum class Kind : std::uint8_t {
    list,         ///< The scratch copy, as Found frames.
    list_all,     ///< The copy, `folders` and a writable root folder, as Item frames.
    send_listed,  ///< The files and links that stdin names, each ended by a NUL, as tree frames.
    send,         ///< `path` and all below it, as tree frames whose paths start with `top`.
    store,        ///< Such frames from stdin, at `path` or, if that is a folder, as `name` in it.
    read,         ///< The content of `path`, to stdout.
    write,        ///< Stdin, as the content of `path`.
    store_from_root,  ///< Tree frames from stdin, whose paths start at the sandbox's root.
    set_times,        ///< The files that such frames name get their times.
    restore,  ///< Removal frames and tree frames from stdin. They replace what is in their way.
  };
  static constexpr std::string_view top = "x";

  Kind kind = Kind::list;
  std::string path;  ///< Absolute, or relative to the workspace.
  std::string name;
  std::vector<std::string> left_out;  ///< Patterns that start at the workspace.
  std::vector<std::string> folders;   ///< For `list_all`: mounts, and "/" for the root folder.
  std::uint64_t max_bytes = 0;
  bool watches =
      false;  ///< For `list`. Its TreeEnd has a note unless `watch` will see each change.

  bool operator==(const FileJob&) const = default;
  bool writes() const { return kind == Kind::store || kind >= Kind::write; }
};

/// A file or a link of the scratch copy, or a folder that cannot be looked into.
struct Found {
  static constexpr Type type = Type::tree_entry;
  std::string path;
  bool is_unreadable = false;
  bool is_touched = false;  ///< It, or its folder, may not be the one that was stored there.
  std::uint64_t size = 0;
  std::int64_t modified_s = 0;
  std::uint32_t modified_ns = 0;
  bool was_sent = false;  ///< The file itself came with the copy, perhaps under another name.
  /// Differs after each change to the file. Empty if the last was so recent that it might not.
  std::string stamp;
};

/// What is at one path of a sandbox. The path is relative in the copy, and absolute elsewhere.
struct Item {
  static constexpr Type type = Type::tree_entry;
  enum class Kind : std::uint8_t { file, folder, link };
  std::string path;
  Kind kind = Kind::file;
  std::uint16_t mode = 0;
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::uint64_t size = 0;  ///< Of a file.
  std::int64_t modified_s = 0;
  std::uint32_t modified_ns = 0;
  std::string link_target;
  bool is_written = false;  ///< Otherwise it is as the sandbox was given it.
  std::string stamp;        ///< As in Found. It is not stored.
  std::string content;      ///< The hash of a file's, once the host has that.

  bool operator==(const Item&) const = default;
};

/// Of one file or empty folder, or of what a folder holds.
struct Removal {
  static constexpr Type type = Type::removal;
  std::string path;  ///< As in Item.
  /// If set, all else in the folder goes. A folder's name ends with a slash.
  std::optional<std::vector<std::string>> kept;
  bool goes_on = false;  ///< The next one names more that is kept.
};

/// The size of a command's terminal.
struct Window {
  static constexpr Type type = Type::resize;
  std::uint16_t rows = 24;
  std::uint16_t columns = 80;

  bool operator==(const Window&) const = default;
};

/// Opens a command's stream.
struct Exec {
  static constexpr Type type = Type::exec;
  std::vector<std::string> argv;
  std::map<std::string, std::string> env;
  std::string workdir;  ///< Relative to the workspace, or absolute and outside it.
  std::chrono::milliseconds timeout{};
  std::chrono::milliseconds grace{};  ///< Between INT and TERM, and between TERM and KILL.
  std::optional<std::uint64_t> output_limit;
  bool has_input = false;
  bool no_spawn = false;
  bool is_lasting = false;  ///< It runs beside the queue, which has one command at a time.
  bool uses_fifo = false;   ///< For its output. The host grants that to one stream at a time.
  /// In place of a program: its stdout is these files, as tree frames.
  std::optional<Fetch> fetch;
  std::optional<FileJob> files;    ///< In place of a program, too.
  std::optional<Window> terminal;  ///< Its three streams are a terminal, whose output is `out`.
  /// In place of a program: it ends once this TCP port is listened at, unless it is 0, and the
  /// sandbox's processes have come to rest.
  std::optional<std::uint16_t> awaited_port;
  std::string user;              ///< As in a Request.
  bool keeps_processes = false;  ///< Those that a lasting command leaves go on.
};

/// Neither side sends more than this ahead of what the other has taken, but for the output that is
/// left at the end. So both can always read the channel, and a slow reader stalls only its stream.
inline std::size_t window_of(const Exec& exec) {
  return exec.is_lasting ? chunk_size : 4 * chunk_size;
}

/// The supervisor puts this into the FIFO before it forks a command that uses it. If it is not
/// there once the supervisor is dead, nothing was executed.
inline constexpr std::string_view receipt = "+";

/// Only in a pod without a network.
inline constexpr const char* preload_path = "/.cordon/socket.so";

inline constexpr const char* uncovered_text =
    "the host replaced or removed a path that the sandbox hid or kept read-only";

struct ExecFailed {
  static constexpr Type type = Type::exec_failed;
  enum class Step : std::uint8_t { prepare, workdir, execute, confine, user };
  Step step = Step::prepare;
  std::int32_t error = 0;
};

/// Stands for an `out` or `err` frame whose payload has been put into the FIFO.
struct OutInFifo {
  static constexpr Type type = Type::out_in_fifo;
  std::uint32_t count = 0;
  bool is_err = false;
};

/// This much of the other side's bytes was taken, so it may send as much again.
struct Credit {
  static constexpr Type type = Type::credit;
  std::uint32_t count = 0;
};

/// For the command's process group.
struct Signal {
  static constexpr Type type = Type::signal;
  std::uint8_t number = 0;
};

struct Exit {
  static constexpr Type type = Type::exit;
  /// Why the supervisor stopped the command.
  enum class Cause : std::uint8_t { none, deadline, host, output, disk };
  Cause cause = Cause::none;
  std::uint8_t code = 0;
  std::uint8_t signal = 0;
  bool oom_killed = false;
  bool oom_nearby = false;  ///< It failed after a kill that may have been another command's.
  bool tree_is_dead = false;
  std::uint64_t leftovers = 0;  ///< Processes that were killed because it had ended.
  std::chrono::milliseconds duration{};
  std::chrono::milliseconds cpu{};
  std::uint64_t peak_memory = 0;
  bool hit_pids_limit = false;
  std::chrono::milliseconds output_blocked{};  ///< With a full pipe, while the host was behind.
  std::chrono::milliseconds input_awaited{};   ///< With stdin open, and nothing to put into it.
  /// Of the disk that holds a scratch copy, in bytes. 0 if it ran out of inodes.
  std::optional<std::uint64_t> least_free_space;
};

/// A file's content follows its entry in tree_data frames. From the host, an absolute path is for a
/// snapshot's file outside the workspace.
struct TreeEntry {
  static constexpr Type type = Type::tree_entry;
  /// A hole continues the file before it.
  enum class Kind : std::uint8_t { file, folder, link, hole };
  Kind kind = Kind::file;
  std::string path;
  std::uint16_t mode = 0;
  std::int64_t modified_s = 0;
  std::uint32_t modified_ns = 0;
  std::string link_target;
  std::uint64_t hole_size = 0;
};

/// In a `restore`: the owner and the whole mode of the entry that follows.
struct Ownership {
  static constexpr Type type = Type::ownership;
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::uint16_t mode = 0;
};

struct TreeEnd {
  static constexpr Type type = Type::tree_end;
  std::vector<std::string> notes;  ///< What the sender left out.
};

}  // namespace cordon::protocol
