// Which build systems a project uses, and the commands that test it.
#pragma once

#include <string>
#include <vector>

#include "project/files.hpp"

namespace cordon::verification {

struct Kind {
  std::string name;
  std::vector<std::string> commands;
  std::vector<std::string> tools;
  bool has_lockfile = false;
  std::string settings;            ///< More YAML for the top level.
  std::string no_tests;            ///< Why its commands may test nothing.
  std::vector<std::string> notes;  ///< Why the profile may need an edit.
};

std::vector<Kind> detect_kinds(const project::Files& files);

}  // namespace cordon::verification
