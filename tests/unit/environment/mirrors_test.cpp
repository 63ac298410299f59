// The operator's mirrors, as a fetch gets them. No packet is sent.
#include "environment/fetch/mirrors.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST(MirrorOptions, GiveAFetchTheAddressAndKeepThePasswordOutside) {
  policy::Additions made;
  environment::add_mirrors({.mirrors = {{"go", "https://me:dummy@a.test/go|http://b.test:81,off"}}},
                           made);
  EXPECT_EQ(made.env.at("GOPROXY"), "https://a.test/go|http://b.test:81,off");
  for (const auto& entry : made.env) EXPECT_TRUE(lacks(entry.second, "dummy"));
  ASSERT_EQ(made.grants.size(), 2U);
  EXPECT_EQ(made.grants[1].host, "b.test");
  EXPECT_EQ(made.grants[1].port, 81);
  ASSERT_EQ(made.credentials.size(), 1U);
  EXPECT_EQ(made.credentials[0].destination.host, "a.test");
  EXPECT_EQ(made.credentials[0].authorization, "Basic bWU6ZHVtbXk=");
  EXPECT_TRUE(made.credentials[0].uses_tls);
}

TEST(MirrorOptions, AreRefusedWithoutShowingThem) {
  const auto said = [](const char* kind, const char* url) {
    return refusal_of([&] { environment::validate_mirrors({.mirrors = {{kind, url}}}); });
  };
  EXPECT_EQ(said("cargo", "sparse+https://a.test/index/"), "accepted");
  for (const char* url : {"ftp://me:dummy@a.test", "a.test/dummy", "direct"})
    EXPECT_EQ(said("go", url), "invalid-request: mirror: the value for go is not a URL");
  EXPECT_TRUE(has(said("gems", "https://a.test"), "is not one of apt, "));
}

TEST(MirrorOptions, ATokenInAPathIsTakenOutOfMessages) {
  EXPECT_EQ(environment::without_tokens("404 /0123456789ab/npm/a",
                                        {.mirrors = {{"npm", "https://a.test/0123456789ab/npm"}}}),
            "404 /***/npm/a");
}

}  // namespace
}  // namespace cordon::test
