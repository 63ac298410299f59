// Learning which entries of some folders were made or written, without listing them again.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/os/fd.hpp"

namespace cordon::os {

class FolderWatch {
 public:
  FolderWatch();

  /// Its entries will be reported as lying below `path`.
  void add(const Fd& folder, const std::string& path);

  /// Those since the last call. Nothing if some may have been missed: the system had no watch to
  /// spare, or there were too many.
  std::optional<std::vector<std::string>> take_paths();

 private:
  Fd events_;
  std::map<int, std::string> folders_;
  bool is_whole_ = true;
};

}  // namespace cordon::os
