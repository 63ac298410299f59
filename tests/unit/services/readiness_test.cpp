// What a service is awaited for.
#include "services/readiness.hpp"

#include "backend/engine/replies.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

using Ports = std::vector<std::uint16_t>;

TEST(ServiceReadiness, WaitsForThePortsThatTheProfileUses) {
  const auto awaited = [](const Ports& exposed, const Environment& env, const char* command = "") {
    const project::Profile uses{.commands = {{command}}};
    return services::readiness_of({"mq"}, {.ports = exposed}, services::texts_of(uses, env)).ports;
  };
  const Ports three{1000, 2000, 3000};
  EXPECT_EQ(awaited(three, {{"URL", "amqp://guest:guest@mq:2000/"}}), Ports{2000});
  EXPECT_EQ(awaited(three, {{"MQ_PORT", "2000"}}, "curl localhost:3000/a"), (Ports{2000, 3000}));
  EXPECT_EQ(awaited(three, {{"A", "xmq:2000 mq:20001 mq:4000"}, {"SIZE", "2000"}}), Ports{1000});
  EXPECT_EQ(awaited({4369, 5671, 5672, 25672}, {}), Ports{5672});
  EXPECT_EQ(awaited({}, {{"URL", "mq:2000"}}), Ports());
}

TEST(ServiceReadiness, TakesTheImagesHealthCheckUnlessTheConfigSaysOtherwise) {
  const auto image = [](const char* members) {
    return backend::parse_image(cat(R"([{"Id": "ab", )", members, "}]")).value();
  };
  const auto of_docker = image(R"("Config": {"ExposedPorts": {"80/tcp": {}}, "Healthcheck": {
    "Test": ["CMD-SHELL", "a b"], "Timeout": 2000000000, "StartPeriod": 60000000000}})");
  const services::Readiness wanted = services::readiness_of({}, of_docker, {});
  EXPECT_EQ(wanted.command, (Argv{"/bin/sh", "-c", "a b"}));
  EXPECT_EQ(wanted.likely_ports, Ports{80});
  EXPECT_EQ(wanted.each_try, 2s);
  EXPECT_EQ(wanted.timeout, 150s);
  EXPECT_EQ(services::readiness_of({.ready_timeout = 5s}, of_docker, {}).timeout, 5s);
  EXPECT_EQ(services::readiness_of({.ready_port = 81}, of_docker, {}).command, Argv());
  EXPECT_EQ(services::readiness_of({.ready_command = {"c"}}, of_docker, {}).command, Argv{"c"});
  EXPECT_EQ(image(R"("Healthcheck": {"Test": ["CMD", "a", "b"]})").health_check.value().argv,
            (Argv{"a", "b"}));
  EXPECT_FALSE(image(R"("Config": {"Healthcheck": {"Test": ["NONE"]}})").health_check);
}

}  // namespace
}  // namespace cordon::test
