// A first .cordon.yml, from what a project's files show.
#pragma once

#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems {

struct Draft {
  std::string text;
  Words kinds;  ///< "CMake", "npm" and so on.
  Words notes;  ///< Why the profile may need an edit.
};

/// Throws a Refusal if it knows no kind of project there.
Draft draft_config(const Files& files);

}  // namespace cordon::ecosystems
