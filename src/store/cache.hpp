// Caches of profiles, in the user's cache folder. Each is one file: tree frames with paths from the
// sandbox's root, a description, where that starts, and a hash of it all. The format is private to
// one release.
#pragma once

#include "base/host/files.hpp"
#include "cordon/policy.hpp"
#include "store/cache_sources.hpp"

namespace cordon::cache {

struct Description {
  std::string setting;  ///< A hash of all else that went into it.
  Sources sources;
  os::FileTime newest{};  ///< Of its files.
  std::string commit;     ///< Empty outside git.
};

struct Stored {
  Description description;
  os::Fd frames;  ///< At the first of them.
};

/// Empty unless it is there and whole. It counts as a use.
std::optional<Stored> find(const std::string& key);
void remove(const std::string& key);

/// Nothing of it can be found before commit().
class Writer {
 public:
  Writer();

  protocol::Outbox& frames();
  /// Then removes the others that were used least recently, until all fit into `limit`.
  void commit(const std::string& key, const Description& description, Bytes limit);

 private:
  void write(std::string_view bytes);

  host::TemporaryPath draft_;
  os::Fd file_;
  protocol::Outbox pending_;
  Hasher hasher_;
  std::uint64_t size_ = 0;
};

}  // namespace cordon::cache
