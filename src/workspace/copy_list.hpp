// The files of a scratch copy: where each comes from, and what they weigh together.
#pragma once

#include <ctime>
#include <filesystem>
#include <map>
#include <stop_token>

#include "base/os/beneath.hpp"
#include "base/text/glob.hpp"
#include "git/cleaner.hpp"
#include "git/repository.hpp"
#include "policy/plan.hpp"
#include "protocol/copied_tree.hpp"

namespace cordon::workspace {

class CopyList {
 public:
  /// Borrowed files do not count against the disk limit.
  enum class Room { limited, borrowed };

  /// A host folder, and where its files go in the copy.
  struct Origin {
    std::uint32_t number = 0;
    os::Beneath files;
  };

  /// What a file has in the copy in place of its own.
  struct Edit {
    std::optional<std::string> content;
    std::optional<std::time_t> modified;
  };

  CopyList(const policy::Plan& plan, const std::vector<std::filesystem::path>& git_areas,
           const std::stop_token& stop);

  Origin add_origin(const std::filesystem::path& folder, const std::string& target,
                    Room room = Room::limited);
  /// True if it is a folder that belongs in the copy. Refuses to grow past the disk limit.
  bool add(Origin& origin, const std::string& path);
  /// Adds what `wanted` accepts below `start`, which must be readable.
  void add_below(Origin& origin, const std::string& start, const os::Beneath::Visitor& wanted);

  /// A file that is not on the host. Its folder is listed.
  void add_made(const std::string& target, std::string content);
  void edit(const std::string& target, Edit edit) { edits_[target] = std::move(edit); }
  /// Leaves this path of the copy to an origin of borrowed files.
  void reserve(const std::string& target) { reserved_.push_back(target); }

  /// It is not sent, even if it has been listed.
  void withhold(const std::string& target) { withheld_.insert(target); }
  bool is_hidden(const std::string& target) const { return any_covers(hide_, target); }
  bool is_left_out(const std::string& target, Room room) const;
  const std::vector<Glob>& hidden() const { return hide_; }
  const std::vector<std::string>& mounted() const { return mounted_; }
  git::Cleaner& cleaner() { return cleaner_; }
  std::uint64_t bytes() const { return bytes_; }
  std::uint64_t borrowed_bytes() const { return borrowed_bytes_; }

  /// What has been listed so far is the first part: the packages, which a pool sends ahead.
  void end_packages();

  /// Ends the listing.
  void flush();
  void send_packages(protocol::TreeSender& sender) const { send_from(0, sender); }
  void send_rest(protocol::TreeSender& sender) const;

 private:
  struct Root {
    std::string folder;
    std::string target;
    Room room = Room::limited;
  };

  void count(std::uint64_t size, Room room);
  void send_from(off_t offset, protocol::TreeSender& sender) const;
  void send_file(protocol::TreeSender& sender, os::Beneath& files, const Root& place,
                 const std::string& path, struct stat status) const;

  Bytes limit_;
  std::stop_token stop_;
  std::vector<Glob> hide_;
  std::vector<std::string> mounted_;
  std::vector<std::string> reserved_;
  std::set<std::string> withheld_;
  git::Cleaner cleaner_;
  std::vector<Root> roots_;
  std::map<std::string, Edit> edits_;
  std::map<std::string, std::string> made_;
  os::Fd list_;  ///< On disk, so that memory does not grow with the tree.
  protocol::Outbox pending_;
  std::uint64_t bytes_ = 0;
  std::uint64_t borrowed_bytes_ = 0;
  std::optional<off_t> packages_end_;  ///< In the list.
};

/// The .git folders of a scratch copy. Each is whole, so none needs a pointer to the host's layout.
/// Adds the .git of the repository that is at `folder` in the copy. Returns the second before which
/// no command may start.
std::time_t add_git_folder(CopyList& list, const git::Repository& repository,
                           const std::string& folder, std::string_view callers_attributes);

}  // namespace cordon::workspace
