#pragma once

#include "sandbox/file_work.hpp"

namespace cordon::sandbox {

struct TreeHandler {
  std::function<void(protocol::TreeEntry)> on_entry;
  std::function<void(std::string_view)> on_data;
};

/// These two return the notes on what was left out, and throw if the tree did not come whole.
std::vector<std::string> read_tree(const Runner& run, Stdin input, std::uint64_t bytes_left,
                                   std::uint64_t files_left, const TreeHandler& handler);
std::vector<std::string> fetch_tree(Session& session, const protocol::Fetch& wanted,
                                    const TreeHandler& handler, const std::stop_token& stop);

struct Fetched {
  std::vector<std::string> paths;
  std::vector<std::string> notes;  ///< On what was left out.
};

/// Copies matching files of the workspace into `folder`, or its folder `below`. Throws if it could
/// not copy them all.
Fetched fetch(Session& session, const protocol::Fetch& wanted, const std::filesystem::path& folder,
              const std::string& below, const std::stop_token& stop);

}  // namespace cordon::sandbox
