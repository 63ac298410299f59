// Version numbers and their ranges.
#include "base/text/version.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST(Versions, ReadsTheRangesOfEachEcosystem) {
  for (const char* range : {"^18", ">=16 <19", "14 || 18.x", "~18.4", "v18.4", "16 - 20",
                            ">= 3.9, != 18.5.*", "~=18.2", "*"})
    EXPECT_EQ(satisfies("18.4.2", range, Dialect::semver), true) << range;
  for (const char* range : {"^20", ">18", "<18.4", "~18.3", "!=18.4.*", "18.40", "~=18.3.0"})
    EXPECT_EQ(satisfies("18.4.2", range, Dialect::semver), false) << range;
  for (const char* range : {"lts/iron", "stable", "workspace:*", "github:a/b"})
    EXPECT_FALSE(violates("18.4.2", range, Dialect::semver)) << range;
  for (const char* range : {">18", "!=18", "==18.*", "==18.4.2.0", "~=18.2", "^18.1", "18.4"})
    EXPECT_EQ(satisfies("18.4.2", range, Dialect::pep440), true) << range;
  for (const char* range : {"<=18.4", "==18.4", "==18.4.2rc1", ">18.4.2", ">=3, <18"})
    EXPECT_EQ(satisfies("18.4.2", range, Dialect::pep440), false) << range;
  EXPECT_EQ(find_version("go version go1.22.3 linux/amd64"), "1.22.3");
}

TEST(Versions, AMajorIsRuledOutOnlyIfNoneOfItsReleasesFits) {
  for (const char* range : {"^20", ">=19", "<18", "16 || 20", "118.1", ">=1.18.0 <2"})
    EXPECT_TRUE(rules_out_major(range, "18.4.2", Dialect::semver)) << range;
  for (const char* range : {"18.1.0", ">=18.9", "<18.1", "~18.7", ">=18.5.1 <18.6", "lts/iron"})
    EXPECT_FALSE(rules_out_major(range, "18.4.2", Dialect::semver)) << range;
  EXPECT_FALSE(rules_out_major(">=3.12,<3.13", "3.11.2", Dialect::pep440));
  EXPECT_TRUE(rules_out_major("<3", "3.11.2", Dialect::pep440));
}

}  // namespace
}  // namespace cordon::test
