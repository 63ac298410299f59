// Checkpoints in the store: contents by their hashes, and for each sandbox the heads that name
// them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoints/format.hpp"
#include "store/store.hpp"

namespace cordon::checkpoints {

namespace fs = std::filesystem;

/// While one lives, no content is removed. Failures throw.
class Contents {
 public:
  /// It refuses to grow past `limit`, with all other checkpoints.
  explicit Contents(Bytes limit = {UINT64_MAX});
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;
  ~Contents();

  std::uint64_t room() const { return limit_.count - std::min(limit_.count, others_ + added_); }
  bool has(const std::string& id) const { return is_hash(id) && host::status_of(path(id)); }
  /// Passes on its pieces, and then throws a Refusal if they were not what was stored.
  void read(const std::string& id, const std::function<void(std::string_view)>& take) const;

  /// One at a time: add() for each piece, and finish(), which returns the hash.
  void add(std::string_view bytes);
  std::string finish();
  std::string keep(std::string_view bytes);
  std::string keep_file(const fs::path& file);

 private:
  fs::path path(const std::string& id) const { return folder_ / id; }
  void write_buffer();

  fs::path folder_ = store::CheckpointFolder().contents();
  os::Fd lock_;
  Bytes limit_;
  std::uint64_t others_ = 0;  ///< The size of all that was there.
  std::uint64_t added_ = 0;
  Hasher hasher_;
  std::uint64_t size_ = 0;
  std::string buffer_;
  fs::path draft_path_;
  os::Fd draft_;
};

/// The checkpoints of one sandbox. They last for as long as its store of changes is there.
class Names {
 public:
  /// What Cordon keeps of every sandbox by itself. No name of a user's starts with a dot.
  static constexpr const char* latest = ".latest";

  explicit Names(const changes::Store& store);

  bool has(const std::string& name) const { return host::status_of(heads() / name).has_value(); }
  /// Those of the user's, the oldest first.
  std::vector<std::pair<std::string, Summary>> list() const;
  std::vector<std::string> names() const;
  /// These two throw a Refusal, also if there is none.
  Summary summary(const std::string& name) const { return head(name).summary; }
  Checkpoint load(const std::string& name, const Contents& contents) const;
  void save(const std::vector<std::string>& names, const Checkpoint& checkpoint,
            Contents& contents) const;
  void remove(const std::string& name) const { fs::remove(heads() / name); }
  /// Keeps these entries of the store from being evicted.
  void note_needs(const std::vector<std::string>& keys) const;
  /// The other's checkpoints become this one's too.
  void copy_from(const Names& other) const;

  /// Of all sandboxes: removes what no head names any more, unless contents are in use just now.
  enum class Sweep { now, if_worth_it };
  static void sweep(Sweep when);

 private:
  fs::path heads() const { return folder_ / "heads"; }
  Head head(const std::string& name) const;
  void create() const;

  fs::path owner_;
  fs::path folder_;
};

/// A fork gets it as part of its copy. The others are written in a second step.
bool is_given(const File& file);
/// Checkpoints with the same one have the same such files.
std::string id_of_given_files(const Checkpoint& checkpoint);

}  // namespace cordon::checkpoints
