// Snapshots of fetched packages, in the user's cache. Each is one file of frames: its description,
// then its tree, with paths from the sandbox's root. The format is private to one release.
#pragma once

#include <filesystem>

#include "base/host/files.hpp"
#include "base/text/hash.hpp"
#include "ecosystems/recipe.hpp"
#include "protocol/messages.hpp"

namespace cordon::snapshot {

/// A snapshot is named like an image, and `--image` takes that name.
inline constexpr const char* repository = "localhost/cordon-deps";

struct Description {
  static constexpr protocol::Type type = protocol::Type::setup;
  std::string base;     ///< The image's name.
  std::string base_id;  ///< For the host image, it tells the programs that fetched.
  std::vector<std::string> kinds;
  ecosystems::Use use;
  bool has_node_modules = false;
};

struct Stored {
  std::string name;
  std::filesystem::path file;
  Description description;
  std::uint64_t bytes = 0;  ///< About the room that it takes in a sandbox.
};

/// What the names of all snapshots from these recipes start with, whatever else went into them.
std::string name_prefix(const std::vector<ecosystems::Recipe>& recipes);

/// Empty unless it is there and whole. It counts as a use.
std::optional<Stored> find(const std::string& name);

/// Nothing of it can be found before commit().
class Writer {
 public:
  Writer(std::string name, const Description& description);

  /// Throws protocol::Malformed for a path that has no place in a snapshot.
  void add(const protocol::TreeEntry& entry);
  void add(std::string_view data);
  /// Then removes the others that were used least recently, until all fit into `limit`.
  void commit(Bytes limit);

 private:
  void flush();

  std::string name_;
  host::TemporaryPath draft_;
  os::Fd file_;
  protocol::Outbox pending_;
  Hasher hasher_;
  std::uint64_t bytes_ = 0;
};

struct Listed {
  std::string name;
  Bytes size;
  std::time_t last_used = 0;
};
/// The one that was used last comes first.
std::vector<Listed> list();
void remove(const std::string& name);

/// Held while that snapshot is made. It waits only for a fetch of the very same one.
class Lock {
 public:
  Lock(const std::string& name, const std::stop_token& stop);
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();

 private:
  std::filesystem::path path_;
  os::Fd held_;
};

/// The snapshot that this user last built for whatever `purpose` stands for.
void record_last_built(const std::string& purpose, const std::string& name);
class Damaged : public std::runtime_error {
 public:
  Damaged() : std::runtime_error("the snapshot of the packages is damaged") {}
};
/// Throws Damaged.
std::optional<Stored> last_built(const std::string& purpose);

}  // namespace cordon::snapshot
