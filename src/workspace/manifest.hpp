// What a scratch copy held when it was sent, read from the very frames that carried it.
#pragma once

#include <ctime>
#include <functional>
#include <set>

#include "base/text/hash.hpp"
#include "git/ignore.hpp"
#include "protocol/messages.hpp"

namespace cordon::workspace {

/// What is at a path, as far as git would tell it apart.
struct FileState {
  enum class Kind : std::uint8_t { none, file, executable, link, folder };
  Kind kind = Kind::none;
  /// The hash of a file's content or of a link's target. A sparse file was sent without one.
  std::string id;

  static Kind kind_of(const protocol::TreeEntry& entry);
  bool operator==(const FileState&) const = default;
  static auto fields(auto& m) { return std::tie(m.kind, m.id); }
};

class Manifest {
 public:
  /// A file or a link.
  struct Entry {
    static constexpr protocol::Type type = protocol::Type::tree_entry;
    std::string path;
    FileState state;
    std::uint64_t size = 0;
    std::int64_t modified_s = 0;
    /// Within a small budget, for when the host's file changes too.
    std::optional<std::string> content;

    static auto fields(auto& m) {
      return std::tie(m.path, m.state, m.size, m.modified_s, m.content);
    }
  };

  /// `borrowed` holds the paths that are not the project's own. `rules` has those from outside the
  /// workspace.
  Manifest(std::vector<std::string> borrowed, git::IgnoreRules rules);

  /// Each takes whole frames: first a snapshot's, then the copy's.
  void note_snapshot(std::string_view frames);
  void note_copy(std::string_view frames);
  void finish();
  /// Otherwise note_copy() passes over that path.
  bool is_of_project(std::string_view path) const;

  /// Each takes the place of the entry with its path, which one of no kind only removes. for_each()
  /// gives the old one, and later the new.
  void replace(const std::vector<Entry>& entries, git::IgnoreRules rules);
  /// These two are for one thread at a time.
  void for_each(const std::function<void(Entry&)>& visit) const;
  const std::vector<std::string>& borrowed() const { return borrowed_; }
  /// The project has files of its own in a folder of that name.
  bool owns_package_folders() const { return owns_package_folders_; }
  const git::IgnoreRules& ignore_rules() const { return rules_; }
  std::time_t sent_at() const { return sent_at_; }

 private:
  void begin(const protocol::TreeEntry& entry);
  void add(std::string_view bytes);
  void end_entry();
  bool is_borrowed(std::string_view path) const;

  std::vector<std::string> borrowed_;
  std::set<std::string> from_snapshot_;
  git::IgnoreRules rules_;
  bool owns_package_folders_ = false;
  std::time_t sent_at_ = std::time(nullptr);
  std::optional<Entry> current_;
  bool has_holes_ = false;
  Hasher hasher_;
  std::uint64_t kept_bytes_ = 0;
  os::Fd file_;  ///< On disk, so that memory does not grow with the tree.
  protocol::Outbox pending_;
};

bool has_component(std::string_view path, std::string_view name);

}  // namespace cordon::workspace
