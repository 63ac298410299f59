// The conformance suite: every claim about a container, tried in a real one. scripts/on-engine.sh
// names the engine and runs the suite as that engine's user.
#pragma once

#include "support/fixture.hpp"

namespace cordon::test {

inline constexpr const char* busybox = "localhost/cordon-test-busybox";

enum class Ability { limit_memory, act_as_root, run_own_daemon, make_network };

class EachEngine : public Fixture, public testing::WithParamInterface<std::string> {
 protected:
  /// Every case also checks that it left no container and no volume.
  void TearDown() override;

  /// "podman" or "docker".
  static std::string engine_name();
  static bool is_podman() { return engine_name() == "podman"; }
  /// Runs the engine's own client, which must succeed.
  static std::string engine(const Argv& arguments);
  static std::string containers() { return engine({"ps", "--all", "--quiet"}); }

  Policy policy(Mode mode = Mode::read_only) const;
  /// An engine that passes each argument of `run` through the bash statements in `edit`, as $a.
  std::string wrapper(const std::string& edit) const;
  /// Loads a busybox image with `config` and `architecture` in its metadata. Returns its name.
  std::string load_image(const json::Value& config, const std::string& architecture = "") const;

  /// Why this engine declares that it lacks `ability`. Fails the test if that is not true.
  std::optional<std::string> declared_inability(Ability ability) const;
};

/// An engine without a declaration must pass the case.
#define NEEDS(ability) \
  if (const auto reason = declared_inability(Ability::ability)) GTEST_SKIP() << *reason

}  // namespace cordon::test
