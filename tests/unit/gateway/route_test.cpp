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

}  // namespace
}  // namespace cordon::test
