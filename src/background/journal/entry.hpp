// One folder below the state folder for each detached run or warm sandbox. docs/background.md
// describes the format. Later releases must go on reading it.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>

#include "base/host/files.hpp"
#include "base/os/fd.hpp"
#include "cordon/background.hpp"

namespace cordon::journal {

namespace fs = std::filesystem;
using Kind = BackgroundEntry::Kind;

/// Only a run in a warm sandbox needs it. The other kinds are still written as format 1.
inline constexpr int format_version = 2;

namespace names {
inline constexpr const char* meta = "meta.json";
inline constexpr const char* exit = "exit.json";
inline constexpr const char* control = "control";
inline constexpr const char* socket = "socket";
inline constexpr const char* closing = "closing";        ///< Its last changes are being fetched.
inline constexpr const char* discarding = "discarding";  ///< Nobody wants those.
inline constexpr const char* name = "name";              ///< Also in the folder of its changes.
inline const char* of(Stream stream) {
  return stream == Stream::out ? "stdout" : "stderr";
}
}  // namespace names

struct Meta {
  Kind kind = Kind::run;
  std::chrono::system_clock::time_point started;
  std::string workspace;
  std::vector<std::string> argv;
  std::string engine_program;
  Result if_lost;       ///< What is known if the owner dies without an exit record.
  std::string warm_id;  ///< For a run in a warm sandbox.
  std::map<std::string, std::string> labels;
};

std::string serialize(const Meta& meta);
/// Throws document::Invalid, also for a format that is newer than this release.
Meta parse_meta(std::string_view text);

fs::path entries_folder();
/// Has a folder for each warm sandbox, which stays if that closes with changes to keep.
fs::path changes_folder();
/// By id, what ended warm sandboxes, where their back end could tell.
std::filesystem::path losses_folder();
bool is_id(std::string_view text);
std::vector<std::string> all_ids(const fs::path& folder = entries_folder());

/// The id that a name or the start of an id stands for, or else `text`. Of several with one name it
/// is the one that lives, or the newest. Throws a Refusal for a start that several have.
std::string find_id(const std::string& text);
/// Empty if it has none.
std::string name_of(const std::string& id);
/// For a sandbox, a run or a checkpoint. Throws a Refusal.
void require_name(std::string_view field, const std::string& name);
/// Also refuses one that a living sandbox or run has.
void require_free_name(const std::string& name);

/// The writing end of an entry's control pipe, which only its owner reads. So it cannot be opened
/// once the owner is dead, it polls as an error when the owner dies, and a byte asks for a stop.
os::Fd open_control(const fs::path& folder);

/// An entry, as anybody but its owner sees it. Failures are Refusals.
class Entry {
 public:
  /// `named` is as for find_id().
  explicit Entry(const std::string& named, std::optional<Kind> kind = {});

  const fs::path& folder() const { return folder_; }
  const Meta& meta() const { return meta_; }

  /// Poll it for no event. Negative if the owner was dead from the start.
  int death_fd() const { return control_.get(); }
  /// False if the owner still lives at the deadline, or once `stop_fd` is readable.
  bool wait_for_end(os::Clock::time_point deadline, int stop_fd = -1) const;
  bool has_ended() const { return wait_for_end(os::Clock::now()); }
  void request_stop() const;

  /// Once it has ended: the exit record or, without one, a result that says "lost".
  Result result() const;

 private:
  fs::path folder_;
  Meta meta_;
  os::Fd control_;
};

/// An entry, as its owner writes it. It counts as alive for as long as this object lives.
class Writer {
 public:
  /// Others see the entry only when it is complete.
  Writer(const std::string& id, const std::string& name, const Meta& meta, Bytes limit = {});

  void set_meta(const Meta& meta) const {
    host::replace_file(folder_ / names::meta, serialize(meta) + '\n', 0600);
  }

  const fs::path& folder() const { return folder_; }
  /// Readable once somebody has asked for a stop.
  int control_fd() const { return control_.get(); }

  /// False once the journal takes no more; problem() then says why.
  bool append(Stream stream, std::string_view bytes);
  const std::optional<std::string>& problem() const { return problem_; }

  /// Writes the exit record, into room that was reserved at the start.
  void finish(Result result);
  void discard() { host::remove_tree(folder_); }

 private:
  void create(const std::string& name, const Meta& meta);
  void write_exit(const Result& result);

  fs::path folder_;
  Bytes limit_;
  std::uint64_t written_ = 0;
  os::Fd control_;
  os::Fd reserved_;
  std::array<os::Fd, 2> streams_;
  std::optional<std::string> problem_;
};

}  // namespace cordon::journal
