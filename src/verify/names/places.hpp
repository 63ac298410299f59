#pragma once

#include <map>

#include "project/files.hpp"

namespace cordon::verification {

/// Finds the line of the project's that a failure's text names, in whichever runner's words.
class Places {
 public:
  explicit Places(project::Files files) : files_(std::move(files)) {}

  /// As "FILE:LINE", or empty. One in a test comes before any other. Of two files with one name,
  /// that wins whose folder the suite names.
  std::string find(std::string_view text, std::string_view suite);

  /// The same for where a test is written, if its suite is a file that has its title.
  std::string of_title(std::string_view name, const std::string& suite) const;

 private:
  std::string file_named(std::string_view written, std::string_view suite);

  project::Files files_;
  std::multimap<std::string_view, std::string_view> by_name_;
};

}  // namespace cordon::verification
