#pragma once

#include "sandbox/session.hpp"

namespace cordon::sandbox {

struct Fetched {
  std::vector<std::string> paths;
  std::vector<std::string> notes;  ///< On what was left out.
};

/// Copies matching files of the workspace into `folder`. Throws if it could not copy them all.
Fetched fetch(Session& session, const protocol::Fetch& wanted, const std::filesystem::path& folder,
              const std::stop_token& stop);

}  // namespace cordon::sandbox
