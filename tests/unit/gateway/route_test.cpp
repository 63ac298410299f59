// When the host's own proxy is used. No packet is sent.
#include "gateway/route.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST(HostsProxy, IsPassedOverForWhatNoProxyNames) {
  const policy::Destination asked{"b.a.example", 443};
  for (const char* list : {"*", "a.example", "x, .A.example", "*.a.example", "b.a.example:443"})
    EXPECT_TRUE(gateway::is_exempt(asked, list)) << list;
  for (const char* list : {"", "xa.example", "example:80", "c.b.a.example"})
    EXPECT_FALSE(gateway::is_exempt(asked, list)) << list;
}

TEST(HostsProxy, IsPassedOverForAnAddressInARange) {
  for (const char* list : {"10.0.0.0/8", "x, 10.1.2.0/23", "10.1.3.4/32", "0.0.0.0/0"})
    EXPECT_TRUE(gateway::is_exempt({"10.1.3.4", 443}, list)) << list;
  for (const char* list : {"11.0.0.0/8", "10.1.2.0/24", "10.1.3.4/33", "10.0.0.0/", "::/0", "/8"})
    EXPECT_FALSE(gateway::is_exempt({"10.1.3.4", 443}, list)) << list;
  EXPECT_TRUE(gateway::is_exempt({"fd00::1", 443}, "FC00::/7"));
  EXPECT_FALSE(gateway::is_exempt({"a.example", 443}, "0.0.0.0/0"));
}

}  // namespace
}  // namespace cordon::test
