#pragma once

#include "support/fixture.hpp"

namespace cordon::test {

/// The number after `flag` among the program's arguments.
inline unsigned number_after(const std::string& flag, unsigned otherwise) {
  const std::vector<std::string> words = testing::internal::GetArgvs();
  const auto found = std::find(words.begin(), words.end() - 1, flag);
  return found == words.end() - 1 ? otherwise : to_number<unsigned>(found[1]).value();
}

}  // namespace cordon::test
