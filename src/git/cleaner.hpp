// The files of a git folder that a command must not see as they are, because of their credentials.
#pragma once

#include <set>
#include <stop_token>

#include "git/repository.hpp"

namespace cordon::git {

class Cleaner {
 public:
  /// Files outside `areas` are invisible anyway, and are not read.
  Cleaner(std::vector<fs::path> areas, std::stop_token stop)
      : areas_(std::move(areas)), stop_(std::move(stop)) {}

  /// Whether consider() has any use for a file of this name.
  static bool is_of_interest(std::string_view path);
  /// For the config of a git folder, takes that and the files that it includes. For its HEAD, takes
  /// its records, such as reflogs, which repeat the URLs that were given to git.
  void consider(const fs::path& file, Placement placement);

  /// Real path, and the content to show in its place.
  const std::map<std::string, std::string>& replacements() const { return replacements_; }

 private:
  void add_config(const fs::path& file, Placement placement, int& budget);
  void add_records(const fs::path& git_dir);
  void add_reftables(const fs::path& git_dir);

  std::vector<fs::path> areas_;
  std::stop_token stop_;
  std::set<fs::path> seen_;
  std::map<std::string, std::string> replacements_;
};

}  // namespace cordon::git
