#pragma once

#include <vector>
#include "base/text/strings.hpp"

namespace cordon::ecosystems {

/// Follows the if, else and endif of a build file, to pass over what is for another system.
class Branches {
 public:
  void open(bool is_foreign) { foreign_.push_back(is_foreign); }
  void close() { foreign_.resize(foreign_.empty() ? 0 : foreign_.size() - 1); }
  void turn(bool is_foreign) {
    close();
    open(is_foreign);
  }
  bool is_skipped() const { return has_item(foreign_, true); }

 private:
  std::vector<bool> foreign_;
};

}  // namespace cordon::ecosystems
