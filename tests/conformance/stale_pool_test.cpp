// A pool's container is taken only if it is what a cold start would give now.
#include "base/host/environment.hpp"
#include "support/each_engine.hpp"
#include "support/pools.hpp"

namespace cordon::test {
namespace {

/// After a change, `run` starts cold and prints `expected`. Then the pool catches up.
void expect_cold_then_pooled(const std::function<document::Value()>& run,
                             const std::string& expected) {
  SCOPED_TRACE(expected);
  const auto cold = run();
  EXPECT_FALSE(is_pooled(cold));
  EXPECT_EQ(cold["stdout"]["text"].text(), expected);
  EXPECT_EQ(once_pooled(run)["stdout"]["text"].text(), expected);
  await_full_pools();
}

TEST_P(EachEngine, APoolNoticesANewSecretAReplacedCoverAndAReplacedWorkspace) {
  NEEDS(see_host_files);
  write("a", "public");
  write("old.key", "dummy");
  const Argv hiding{"--hide", "*.key"};
  const auto run = [&] { return result_of("cat *", hiding); };
  start_pool_of_one(hiding);
  write("new.key", "dummy");
  expect_cold_then_pooled(run, "public");
  // A rename on the host takes a mount off its place in the container.
  sh("echo dummy > ../key; mv ../key old.key", workspace);
  expect_cold_then_pooled(run, "public");
  sh("mv project gone; mkdir project; printf other > project/a", root);
  expect_cold_then_pooled(run, "other");
}

TEST_P(EachEngine, APoolNoticesANewMountInTheWorkspace) {
  NEEDS(see_host_files);
  NEEDS(act_as_root);
  fs::create_directories(workspace / "sub");
  start_pool_of_one();
  sh("mount -t tmpfs -o mode=777 tmpfs sub; printf mounted > sub/file", workspace);
  EXPECT_NO_THROW(expect_cold_then_pooled(
      [&] { return result_of("touch sub/made && echo written; cat sub/file"); }, "mounted"));
  EXPECT_TRUE(stop_pools());
  sh("umount sub", workspace);
}

TEST_P(EachEngine, APoolNoticesThatAnImagesNameHasMoved) {
  NEEDS(use_engine_client);
  const auto image_with = [&](const char* variable) {
    return load_image(document::object({{"Env", document::array({"PATH=/bin", variable})}}));
  };
  const Argv named{"--image", image_with("AGE=old")};
  const std::string newer = image_with("AGE=new");
  start_pool_of_one(named);
  engine({"tag", newer, named[1]});
  expect_cold_then_pooled([&] { return result_of("echo $AGE", named); }, "new\n");
}

TEST_P(AnyEngine, APoolServesNoOtherOptionsConfigOrRelease) {
  NEEDS(see_host_files);
  write("secret", "dummy");
  start_pool_of_one();
  for (const Argv& other :
       {Argv{"--mode", "workspace-write"}, {"--memory", "1G"}, {"--image", busybox}})
    EXPECT_FALSE(is_pooled(result_of("true", other))) << other[0];

  const std::string version = sh(shell_word(cordon_path()) + " --version | cut -d' ' -f2");
  write_file(root / "other-release",
             replace_all(read_file(cordon_path()), "Cordon " + version,
                         "Cordon " + std::string(version.size(), '9')),
             0755);
  const Argv run{root / "other-release", "run", "--json", "--", "true"};
  // Either its greeting or its shape is refused, by which of those strings the linker has merged.
  EXPECT_TRUE(eventually([] { return the_pool().ready == 1; }));
  EXPECT_FALSE(is_pooled(run_program(run, in_workspace()).json()));

  write_operator_config("hide: [secret]");
  const auto hidden = result_of("cat secret");
  EXPECT_FALSE(is_pooled(hidden));
  EXPECT_EQ(hidden["stdout"]["text"].text(), "");
  EXPECT_EQ(the_pool().taken, 0U);
}

TEST_P(EachEngine, ARunGetsNoLimitOrSettingThatOnlyThePoolsStarterHad) {
  NEEDS(see_host_files);
  const std::string start = cat(shell_word(cordon_path()), " pool start --size 1");
  const char* look = "nice; ulimit -f; date +%Z";
  const std::string cold = output_of(look);
  sh("ulimit -f 200000; nice -n 5 " + start, workspace);
  EXPECT_EQ(output_of(look), cold);
  start_pool_of_one();
  EXPECT_TRUE(is_pooled(result_of("true")));
  if (!is_podman()) return;

  const fs::path settings = host::config_folder().value().parent_path() / "containers";
  write_file(settings / "containers.conf.d/own.conf", "");
  once_pooled([&] { return result_of("true"); });
  await_full_pools();
  sh("echo '[containers]' >> containers.conf.d/own.conf", settings);
  EXPECT_FALSE(is_pooled(result_of("true")));
}

TEST_P(EachEngine, AContainerThatDiedInThePoolCostsOnlyAColdStart) {
  NEEDS(use_engine_client);
  start_pool_of_one();
  engine({"kill", containers()});
  EXPECT_EQ(output_of("echo ran"), "ran");
  EXPECT_EQ(brief(once_pooled([&] { return result_of("true"); })), "exited 0");
}

}  // namespace
}  // namespace cordon::test
