// The part of the caller's own git config that decides whether a tree is clean.
#pragma once

#include <stop_token>

#include "git/repository.hpp"

namespace cordon::git {

struct CallerSettings {
  std::vector<Setting> settings;  ///< Line endings, and filters whose commands can hold no secret.
  std::string excludes;           ///< The patterns of core.excludesFile.
  std::string attributes;         ///< Those of core.attributesFile.

  /// By name in the folder `home`: what makes git there behave alike. .gitconfig is one of them.
  std::map<std::string, std::string> home_files(const std::string& home) const;
};

/// From the system's and the user's config. Git is asked only if those include other files.
CallerSettings caller_settings(const Repository& repository, const std::stop_token& stop);

}  // namespace cordon::git
