// The files of a copy as the supervisor lists them, against those that were sent.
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

}  // namespace cordon::changes
