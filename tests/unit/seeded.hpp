// For property tests, which run once for each seed.
#pragma once

#include <random>

#include "support/fixture.hpp"

namespace cordon::test {

class Seeded : public testing::TestWithParam<unsigned> {
 protected:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::string made_of(const std::vector<std::string>& pieces, std::size_t most) {
    std::string text;
    for (std::size_t left = below(most + 1); left > 0; --left) text += pieces[below(pieces.size())];
    return text;
  }
  std::string bytes(std::size_t most) {
    std::string text(below(most + 1), '\0');
    for (char& c : text) c = static_cast<char>(random_());
    return text;
  }

 private:
  std::mt19937 random_{GetParam()};
};

}  // namespace cordon::test
