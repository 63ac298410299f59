// The operator's config and options.
#include "policy/operator_config.hpp"
#include "policy/validate.hpp"
#include "project/config.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST(OperatorConfig, SetsThePolicy) {
  const Policy policy =
      policy::apply_operator_config({},
                                    "\xEF\xBB\xBF# mine\r\nengine: docker\r\nimage: "
                                    "'gcc:14'\r\nmax_mode: scratch\r\nmemory: 1G\r\ntimeout: 90\r\n"
                                    "allowed_images: [\"docker.io/*\"]\r\nmounts: [{source: /a, "
                                    "writable: yes}]\r\nrequire_full: True\r\n");
  EXPECT_EQ(policy.engine, "docker");
  EXPECT_EQ(policy.default_image, "gcc:14");
  EXPECT_EQ(policy.max_mode, Mode::scratch);
  EXPECT_EQ(policy.limits.memory, 1_GiB);
  EXPECT_EQ(policy.limits.timeout, 90s);
  EXPECT_EQ(policy.allowed_images, Argv{"docker.io/*"});
  EXPECT_TRUE(policy.mounts.at(0).writable && policy.require_full);
}

TEST(OperatorConfig, NamesTheLineOfABadValue) {
  const auto error = [](const char* text) {
    return refusal_of([&] { policy::apply_operator_config({}, text); });
  };
  EXPECT_EQ(error("\nmemory: 1K\n"), "line 2: memory: must be at least 6M");
  EXPECT_EQ(error("toolchains:\n  - tools\n"),
            "line 2: toolchains[0]: 'tools' is not an absolute path");
  EXPECT_TRUE(has(error("engine: ./podman"), "not an absolute path"));
}

TEST(Refusals, OfAHostShowNoPassword) {
  for (const char* host : {"https://me:dummy@a.test", "me:dummy@a.test",
                           "https://me:a@dummy@a.test/", "a.test/?token=dummy"}) {
    const std::string said = refusal_of([&] { policy::validate(Policy{.allow_host = {host}}); });
    EXPECT_TRUE(has(said, "a.test"));
    EXPECT_TRUE(lacks(said, "dummy"));
  }
}

TEST(FixedValues, MayHaveAnyLetterCase) {
  const Policy policy = policy::apply_operator_config(
      {},
      "{engine: Podman, mode: Scratch, pull: MISSING, image: Host, toolchains: [Auto], allow_read: "
      "[Registries], no_spawn: TRUE}");
  EXPECT_EQ(cat(policy.engine, policy.default_image), "podmanhost");
  EXPECT_TRUE(policy.mode == Mode::scratch && policy.pull == Pull::missing &&
              policy.auto_toolchains);
  const auto config = project::parse_config(
      "{image: HOST, verification: {a: {tests: Required, environment: None}}}");
  EXPECT_EQ(cat(config.image.value(), config.profiles.at(0).environment), "hostnone");
}

}  // namespace
}  // namespace cordon::test
