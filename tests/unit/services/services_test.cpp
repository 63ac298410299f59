// Which services a profile may have.
#include "services/services.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST(ServiceRules, AProfileGetsNoMoreThanTheOperatorAllows) {
  project::Profile asked{.environment = "database"};
  Policy allowed;
  const auto said = [&]() -> std::string {
    try {
      services::check_services(allowed, asked);
    } catch (const project::NotRun& stopped) {
      return stopped.what();
    }
    return "accepted";
  };
  EXPECT_TRUE(has(said(), "names no services"));
  asked.services = {{"db", "a.test/db"}, {"cache", "b.test/cache"}};
  allowed.max_services = 2;
  EXPECT_EQ(said(), "accepted");
  allowed.allowed_images = {"a.test/*"};
  EXPECT_TRUE(has(said(), "service 'cache'"));
  allowed.network = Network::host;
  EXPECT_TRUE(has(said(), "the host's network"));
  allowed.max_services = 1;
  EXPECT_TRUE(has(said(), "--max-services"));
}

}  // namespace
}  // namespace cordon::test
