// The files of a scratch copy: where each comes from, and what they weigh together.
#pragma once

#include <ctime>
#include <filesystem>
#include <map>
#include <stop_token>

#include "base/os/beneath.hpp"
#include "base/text/glob.hpp"
#include "git/cleaner.hpp"
#include "git/index_copy.hpp"
#include "policy/plan.hpp"
#include "protocol/copied_tree.hpp"
#include "workspace/shared_index.hpp"

namespace cordon::workspace {

class CopyList {
 public:
  /// Only a project's own files count against the disk limit.
  enum class Room { limited, borrowed_objects, packages };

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
  bool add(Origin& origin, const std::string& path) { return add(origin, path, std::nullopt); }

  /// Adds paths in batches, whose statuses several cores take. A run waits for that.
  class Batches {
   public:
    /// Called for each that has been added.
    using Added = std::function<void(const std::string& path, const struct stat&)>;
    Batches(CopyList& list, Origin& origin, Added added = {})
        : list_(list), origin_(origin), added_(std::move(added)) {}
    void add(std::string path);
    void finish();

   private:
    CopyList& list_;
    Origin& origin_;
    Added added_;
    std::vector<std::string> paths_;
  };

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

  /// Ends the listing.
  void flush();
  void send(protocol::TreeSender& sender) const;

  /// What turns a shared copy into this one.
  struct Difference {
    std::vector<std::string> removed;
    os::Fd sent;               ///< A part of the list.
    os::Fd kept;               ///< The rest of it, as far as that was asked for.
    std::uint64_t weight = 0;  ///< Of all that the shared copy could have, and has not.
  };
  /// `wants_kept` gets paths in the copy. It may be empty.
  Difference compare(const std::filesystem::path& shared, bool has_own_files,
                     const std::function<bool(const std::string&)>& wants_kept) const;
  /// Its removals are for the caller to send first.
  void send(const Difference& difference, protocol::TreeSender& sender) const;
  /// From the shared copy, which is what the sandbox sees.
  void send_kept(const Difference& difference, const std::filesystem::path& shared,
                 protocol::TreeSender& sender) const;

  struct Weights {
    std::uint64_t shared = 0;
    std::uint64_t left_out = 0;
  };
  /// Sends the frames that bring a shared copy up to date, and writes its index. `drain` must store
  /// them there at once.
  Weights update_shared(const std::filesystem::path& shared, bool has_own_files,
                        protocol::Outbox& outbox, const std::function<void()>& drain) const;

 private:
  struct Listed;
  struct Cursor;
  struct Root {
    std::string folder;
    std::string target;
    Room room = Room::limited;
  };

  bool add(Origin& origin, const std::string& path, std::optional<struct stat> status,
           const Batches::Added& added = {});
  void count(std::uint64_t size, Room room);
  void for_each(const os::Fd& list, const std::function<void(const Listed&)>& visit) const;
  std::string target_of(const Listed& listed) const;
  bool can_be_shared(const Listed& listed, bool has_own_files) const;
  /// Returns the status of what it has sent.
  std::optional<struct stat> send_one(const Listed& listed, Cursor& cursor,
                                      protocol::TreeSender& sender) const;
  void send_listed(const os::Fd& list, protocol::TreeSender& sender) const;
  bool send_file(protocol::TreeSender& sender, os::Beneath& files, const Root& place,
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
};

/// The .git folders of a scratch copy. Each is whole, so none needs a pointer to the host's layout.
/// Adds the .git of the repository that is at `folder` in the copy. Returns the second before which
/// no command may start.
std::time_t add_git_folder(CopyList& list, const git::Repository& repository,
                           const std::string& folder, std::string_view callers_attributes,
                           git::SeenFiles seen);

}  // namespace cordon::workspace
