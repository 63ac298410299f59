// A checkpoint, and its stored form. docs/checkpoints.md describes that, and later releases must go
// on reading it. Pure.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "changes/store.hpp"
#include "git/ignore.hpp"
#include "protocol/messages.hpp"

namespace cordon::checkpoints {

struct File : protocol::Item {
  bool is_in_copy() const { return !path.starts_with('/'); }

  static auto fields(auto& m) {
    return std::tie(m.path, m.kind, m.mode, m.uid, m.gid, m.size, m.modified_s, m.modified_ns,
                    m.link_target, m.is_written, m.content);
  }
};

/// A file of the copy as it was sent, which has been written or deleted since.
struct Original {
  std::string path;
  changes::FileState state;
  std::uint64_t size = 0;

  static auto fields(auto& m) { return std::tie(m.path, m.state, m.size); }
};

/// What was fixed when the copy was sent.
struct Setting {
  git::IgnoreRules rules;
  std::vector<std::string> borrowed;
  std::uint64_t borrowed_bytes = 0;

  static auto fields(auto& m) {
    return std::tie(m.rules.prefix, m.rules.files, m.rules.excludes, m.borrowed, m.borrowed_bytes);
  }
};

struct Summary {
  std::int64_t made_ms = 0;  ///< Since 1970, when its files were listed.
  /// It has the content of what the sandbox was given, too. Otherwise that comes from the host
  /// again.
  bool is_whole = false;
  bool has_all_written = false;  ///< Otherwise it may have only the project's own files.
  std::vector<std::string> warnings;
};

struct Checkpoint {
  Summary summary;
  std::vector<File>
      files;  ///< Sorted by path. Of the root folder, only where something was written.
  std::vector<Original> originals;
  Setting setting;
  std::map<std::string, changes::Change> applied;  ///< As in a changes::Store.

  /// Null if it has none at that path.
  const File* find(std::string_view path) const;
};

/// The file that names a checkpoint. The rest is in parts, which are stored as files' contents are.
struct Head {
  Summary summary;
  std::vector<std::string> pages;  ///< Each has some of the files.
  std::string originals;
  std::string setting;
  std::string applied;

  static auto fields(auto& m) {
    return std::tie(m.summary.made_ms, m.summary.is_whole, m.summary.has_all_written,
                    m.summary.warnings, m.pages, m.originals, m.setting, m.applied);
  }
};

/// Returns its head. `keep` stores a part, and returns its hash.
std::string serialize(const Checkpoint& checkpoint,
                      const std::function<std::string(std::string_view)>& keep);
/// These two throw protocol::Malformed.
Head parse_head(std::string_view bytes);
Checkpoint parse(const Head& head, const std::function<std::string(const std::string&)>& read_part);

/// Of 40 hex digits, and so safe as a file's name.
bool is_hash(std::string_view text);

}  // namespace cordon::checkpoints
