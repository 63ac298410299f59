// The one store in the user's cache folder: layers, caches, shared copies and small records.
//
// An entry is written whole, checked before it is used, and never changed. All entries share one
// limit. Those that were used least recently go first, and never one that a run holds. The format
// is private to one release.
#pragma once

#include <cordon/policy.hpp>

#include <ctime>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/os/file_times.hpp"
#include "base/text/hash.hpp"
#include "protocol/frame.hpp"

namespace cordon::store {

/// As in "layer-1f0c...". `inputs` is all that goes into the entry.
std::string key_of(std::string_view kind, std::string_view inputs);

/// Such entries are made again without a network, so they must not push out those that are not.
inline constexpr const char* shared_kind = "shared";
inline std::uint64_t room_for_shared(Bytes limit) {
  return limit.count / 2;
}
/// Those of them that hold a checkpoint's files. They are swept with the last that has those.
inline constexpr const char* forked_kind = "shared-fork";
std::string forked_kind_of(std::string_view id_of_files);

struct Entry {
  /// A folder, or a file: tree frames, the description, where that starts, and a hash of it all.
  std::filesystem::path path;
  std::string description;
  std::shared_ptr<const os::Fd> held;  ///< Open at the first frame. It keeps the entry there.
};

enum class Counts { as_use, not_as_use };

/// Empty unless it is there and whole.
std::optional<Entry> find(const std::string& key, Counts counts = Counts::as_use);
/// Whole or not.
bool has(const std::string& key);
/// A run that has opened it goes on reading it.
void remove(const std::string& key);
void remove_if_unused(const std::string& key);
/// Moves it to `draft`, unless it is absent or a run holds it.
bool take_out(const std::string& key, const std::filesystem::path& draft);

/// Nothing of it can be found before commit().
class Writer {
 public:
  Writer();

  protocol::Outbox& frames();
  std::uint64_t size() const { return size_ + pending_.pending().size(); }
  /// Then makes room, until all entries fit into `limit`.
  Entry commit(const std::string& key, std::string description, Bytes limit);

 private:
  void write(std::string_view bytes);

  host::TemporaryPath draft_;
  os::Fd file_;
  protocol::Outbox pending_;
  Hasher hasher_;
  std::uint64_t size_ = 0;
};

/// An entry without frames. It writes nothing if that one is there.
Entry put(const std::string& key, const std::string& description, Bytes limit);

/// Writes the files, and returns the description.
using Fill = std::function<std::string(const std::filesystem::path&)>;
/// An entry that is a folder, for a mount. `fill` is called only if there is none yet.
Entry folder(const std::string& key, const Fill& fill, Bytes limit);
/// A new one, from a draft that is absent or that take_out() gave.
Entry folder_from(const std::filesystem::path& draft, const std::string& key, const Fill& fill,
                  Bytes limit);
/// For such an entry's path. Looking at each file takes too long for find(), so this is for after a
/// failure.
bool remove_if_damaged(const std::filesystem::path& files);

struct Listed {
  std::string key;
  Bytes size;
  os::FileTime last_used{};
};

/// The one that was used last comes first.
std::vector<Listed> list();

/// Checkpoints are users' work, so they have a format of their own, in this folder of the store.
/// They count against the limit, and are never evicted. Nor is an entry that one of them needs.
struct CheckpointFolder {
  std::filesystem::path top = host::cache_folder() / "store/checkpoints.1";

  std::filesystem::path contents() const { return top / "contents"; }
  std::filesystem::path sandboxes() const { return top / "sandboxes"; }
  /// In a sandbox's folder: the keys of those entries, a line each.
  static constexpr const char* needed = "needs";

  struct Size {
    std::uint64_t now = 0;
    std::uint64_t at_last_sweep = 0;
  };
  Size size() const;
  void change_size(const std::function<void(Size&)>& change) const;
};

/// Held while one entry is made, so that two processes do not make it both.
class Lock {
 public:
  enum class Waiting { for_a_fetch, silent };
  Lock(const std::string& key, const std::stop_token& stop, Waiting waiting = Waiting::for_a_fetch);
  ~Lock();

 private:
  std::filesystem::path path_;
  os::Fd held_;
};

}  // namespace cordon::store
