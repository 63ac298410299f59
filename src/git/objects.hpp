// Folders of objects, and those that a clone made with --shared or --reference borrows from.
#pragma once

#include <string_view>

#include "git/repository.hpp"

namespace cordon::git {

struct Alternates {
  std::vector<fs::path> folders;     ///< Real paths, with those that they borrow from in turn.
  std::vector<std::string> refused;  ///< The others, as they are written.
};

/// Believes only the object folder of a repository, and only if no sandboxed command can have
/// written the file that names it, or a link on the way to it.
Alternates find_alternates(const Repository& repository);

/// Whether `path`, below a folder of objects, is a pack, a loose object or a folder of those.
bool holds_objects(std::string_view path);

}  // namespace cordon::git
