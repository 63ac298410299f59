// What the hooks of verify/hooks write. Pure.
//
// A record has seven fields, and each ends with a NUL: the runner, the outcome, the milliseconds,
// the suite, the name, the message and the trace. The outcome "start" says that a run has begun,
// and then the suite and the name are an interpreter and its version.
#pragma once

#include <array>

#include "verify/names/cases.hpp"

namespace cordon::verification {

class Records {
 public:
  /// Paths below `workspace` become relative.
  Records(Cases& cases, Environment& versions, const std::string& workspace)
      : cases_(cases), versions_(versions), start_(workspace + '/') {}

  /// A record that makes no sense is dropped.
  void add(std::string_view bytes);

 private:
  void take();

  Cases& cases_;
  Environment& versions_;
  std::string start_;
  std::array<std::string, 7> fields_;
  std::size_t filled_ = 0;
};

}  // namespace cordon::verification
