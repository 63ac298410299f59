// How much of an output is kept.
#include "sandbox/head_tail.hpp"
#include "support/fixture.hpp"
#include "unit/seeded.hpp"

namespace cordon::test {
namespace {

using Output = Seeded;
INSTANTIATE_TEST_SUITE_P(Seeds, Output, testing::Range(1U, 6U));

TEST_P(Output, CappingKeepsBothEndsWholeCharactersAndAnExactCount) {
  for (int round = 0; round < 500; ++round) {
    const std::string all = made_of({"a", "é", "日", "😀"}, 60);
    const std::size_t limit = below(80);
    sandbox::HeadTail cap({limit});
    for (std::size_t at = 0, step = 0; at < all.size(); at += step)
      cap.add(all.substr(at, step = 1 + below(50)));
    const Captured kept = std::move(cap).finish();
    ASSERT_EQ(kept.bytes(), all.size());
    ASSERT_TRUE(all.starts_with(kept.head) && all.ends_with(kept.tail));
    ASSERT_EQ(valid_utf8(kept.text()), kept.text());
    ASSERT_EQ(kept.dropped == 0, all.size() <= limit);
    ASSERT_LE(kept.text().size(), limit);
    ASSERT_GE(kept.text().size() + 6, std::min(limit, all.size()));
  }
}

}  // namespace
}  // namespace cordon::test
