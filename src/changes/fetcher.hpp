// The files of a copy: as the supervisor lists them, against those that were sent, and on their way
// into blobs, as far as there is room.
#pragma once

#include <unordered_map>

#include "changes/store.hpp"
#include "sandbox/file_work.hpp"

namespace cordon::changes {

using protocol::Found;

struct Sent {
  FileState state;
  std::uint64_t size = 0;
  std::int64_t modified_s = 0;
};
using SentFiles = std::unordered_map<std::string, Sent>;

struct Listing {
  std::vector<Found> touched;  ///< They were sent, and may differ.
  std::vector<Found> added;
  std::vector<std::string> deleted;
  std::vector<std::string> closed;  ///< Folders that could not be listed, or not to their end.
  /// The refs, the index and the new objects of each .git, by the folder that holds it.
  std::map<std::string, std::vector<Found>> git;
  bool is_watched = false;
};

/// Throws a Refusal.
Listing list_copy(const sandbox::FileRunner& run, const About& about, const SentFiles& sent,
                  bool watches, const std::stop_token& stop);

/// The part of a path in Listing::git that is below the git folder.
std::string_view below_git(std::string_view path);

/// It remembers what it fetched, so a file comes again only when it has changed.
class Fetcher {
 public:
  Fetcher(sandbox::FileRunner run, const fs::path& folder, const SentFiles& sent)
      : run_(std::move(run)), blobs_(folder), sent_(sent) {}

  /// Starts a look, in which the files may take `limit` together. A write through a mapping can
  /// leave a file's stamp as it was, so with `rereads` the small ones come again.
  void begin(Bytes limit, bool rereads);
  /// The smallest first. One that does not fit, or cannot be read, has no state afterwards.
  void fetch(std::vector<const Found*> files, const std::stop_token& stop);

  /// In this look.
  const FileState* state_of(const std::string& path) const;
  /// Why it has none, as in "cannot be read".
  std::string why_not(const std::string& path) const;
  void put_off(const std::string& path) { problems_[path] = "was still being written"; }
  /// It is as the last look found it, whether or not that fetched it.
  bool is_at_rest(const Found& file);
  void measure_room();
  /// Takes that much of the disk's room, if it is there.
  bool take_room(std::uint64_t size);
  void remove_unused_blobs() const;
  const Blobs& blobs() const { return blobs_; }

 private:
  struct Known {
    std::string stamp;
    std::optional<FileState> state;
  };
  void receive(const std::map<std::string, const Found*>& wanted, std::uint64_t size,
               const std::stop_token& stop);

  sandbox::FileRunner run_;
  Blobs blobs_;
  const SentFiles& sent_;
  std::map<std::string, Known> known_;
  std::map<std::string, Known> earlier_;
  std::map<std::string, std::string> problems_;
  Bytes limit_;
  std::uint64_t below_limit_ = 0;
  std::uint64_t room_ = 0;
  bool rereads_ = false;
};

/// Up to this size, a file comes in the first round of a look.
inline constexpr std::uint64_t largest_small_file = 1U << 20U;

}  // namespace cordon::changes
