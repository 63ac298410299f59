// A first .cordon.yml, from what a project's files show.
#pragma once

#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems {

struct Draft {
  std::string text;
  Words kinds;  ///< "CMake", "npm" and so on.
  Words notes;  ///< Why the profile may need an edit.
};

using HasProgram = std::function<bool(const std::string&)>;

/// Throws a Refusal if it knows no kind of project there. `host_has` tells of the host image.
Draft draft_config(const Files& files, const HasProgram& host_has = {});

}  // namespace cordon::ecosystems
