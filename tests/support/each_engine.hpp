// The conformance suite: every claim about a container, tried in a real one. scripts/on-engine.sh
// names the engine and runs the suite as that engine's user.
#pragma once

#include "support/fixture.hpp"

namespace cordon::test {

inline constexpr const char* busybox = "localhost/cordon-test-busybox";
/// Stands in for the host image on a cluster.
inline constexpr const char* tools_image = "localhost/cordon-test-tools";

/// The one parameter of each suite, and its name in those of the cases.
std::string engine_under_test();
std::string name_of_engine(const testing::TestParamInfo<std::string>& named);

enum class Ability {
  limit_memory,
  act_as_root,
  run_own_daemon,
  make_network,
  see_host_files,
  use_engine_client,
  limit_pids,
  have_empty_network,
  start_in_client,
  see_own_mounts
};

class EachEngine : public Fixture, public testing::WithParamInterface<std::string> {
 protected:
  EachEngine();
  /// Every case also stops its pools, and checks that it left no container and no volume.
  void TearDown() override;

  /// "podman", "docker" or "kubernetes".
  static std::string engine_name();
  static bool is_podman() { return engine_name() == "podman"; }
  /// There the caller is uid 0, only subordinate uids exist, and "the host's network" is the
  /// daemon's own.
  static bool is_rootless_docker() { return GetParam() == "vm-docker-rootless"; }
  static bool is_cluster() { return engine_name() == "kubernetes"; }
  /// Runs the engine's own client, on a cluster as its administrator. It must succeed.
  static std::string engine(const Argv& arguments);
  /// The names of this case's own, a line each. Other suites may be using the engine.
  static std::string containers();
  static std::string volumes();

  /// On a cluster, scratch stands for read-only.
  Policy policy(Mode mode = Mode::read_only) const;
  /// The id that `cordon open OPTIONS` prints. It is closed at the end of the case.
  std::string open_warm_with(const Argv& options);
  /// Returns once it is full. It must start.
  void start_pool_of_one(const Argv& options = {}, const Setting& setting = {}) const;
  /// An engine that passes each argument of `run` through the bash statements in `edit`, as $a.
  std::string wrapper(const std::string& edit) const;
  /// Loads a busybox image with `config` and `architecture` in its metadata. Returns its name.
  /// The script `more` runs among its files before they are packed.
  std::string load_image(const document::Value& config, const std::string& architecture = "",
                         const std::string& more = "") const;

  /// Why this engine declares that it lacks `ability`. Fails the test if that is not true.
  std::optional<std::string> declared_inability(Ability ability) const;

 private:
  std::vector<std::string> opened_;
};

// The fixture's name says where a case runs; see tests/suites.cmake.
using Core = EachEngine;       ///< In --quick, and on the newer and the rootless engines too.
using AnyEngine = EachEngine;  ///< It tests Cordon's own logic, so one engine is enough.
using Alone = EachEngine;      ///< It needs the engine to itself.
using Load = EachEngine;       ///< So does this, and only --all runs it.
using Gvisor = EachEngine;     ///< On the engines that have that runtime.

/// An engine without a declaration must pass the case.
#define NEEDS(ability) \
  if (const auto reason = declared_inability(Ability::ability)) GTEST_SKIP() << *reason

}  // namespace cordon::test
