// Which hosts a grant reaches. No packet is sent.
#include "policy/hosts.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

bool grants(const std::string& pattern, std::string_view destination) {
  const auto parsed = policy::parse_destination(destination);
  const auto all = policy::parse_grants(pattern, policy::Grant::Access::full);
  return parsed && policy::find_grant(all, *parsed) != nullptr;
}

TEST(Grants, MatchOnlyWhatTheyName) {
  for (const char* same : {"a.example:443", "A.EXAMPLE.:80"})
    EXPECT_TRUE(grants("a.example", same));
  for (const char* other : {"a.example:22", "xa.example:443", "a.example.x:443", "b.a.example:443",
                            "a.example..:443", "a.example@x:443", "x@a.example:443", "a.example"})
    EXPECT_FALSE(grants("a.example", other)) << other;
  EXPECT_FALSE(grants("a.example", std::string_view("a.example\0.x:443", 16)));
  EXPECT_TRUE(grants("*.a.example:8080", "b.c.a.example:8080"));
  for (const char* other : {"a.example:443", "xa.example:443", ".a.example:443"})
    EXPECT_FALSE(grants("*.a.example", other)) << other;
  EXPECT_TRUE(grants("[2001:DB8::0:1]", "[2001:db8::1]:443"));
  EXPECT_TRUE(grants("registries", "pypi.org:443"));
  EXPECT_TRUE(grants("registries", "api.github.com:443"));
  for (const char* number : {"192.0.2.1:80", "3221225985:80", "0xc0000201:80", "192.0.513:80",
                             "0300.0.2.1:80", "[::ffff:192.0.2.1]:80"})
    EXPECT_FALSE(grants("*", number)) << number;
  for (const char* wrong : {"", "a*.example", "https://a.example", "a.example/x", "a:0", "a:70000"})
    EXPECT_TRUE(policy::parse_grants(wrong, policy::Grant::Access::full).empty()) << wrong;
}

TEST(Grants, AWildcardReachesNoPrivateAddress) {
  const Argv own{"203.0.113.9"};
  for (const char* closed :
       {"127.0.0.2", "0.0.0.0", "10.1.2.3", "172.31.0.1", "192.168.0.1", "169.254.169.254",
        "100.64.0.1", "224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fd00::1",
        "::ffff:10.0.0.1", "64:ff9b::7f00:1", "2002:a00:1::", "203.0.113.9", "::ffff:203.0.113.9"})
    EXPECT_FALSE(policy::is_public_address(closed, own)) << closed;
  for (const char* open : {"192.0.2.1", "198.18.0.1", "172.32.0.1", "100.128.0.1", "2001:db8::1"})
    EXPECT_TRUE(policy::is_public_address(open, own)) << open;
}

}  // namespace
}  // namespace cordon::test
