// Plans for work, and for another checkout. tests/plans has those of projects.
#include "environment/resolve.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

class Resolving : public Fixture {
 protected:
  environment::Plan for_work(const std::optional<std::string>& wanted) const {
    return environment::plan_for_work({.workspace = workspace}, {}, {}, wanted, {});
  }
};

TEST_F(Resolving, ABrokenConfigOnlyWarnsUnlessAProfileIsWanted) {
  write("go.mod", "module a");
  write(".cordon.yml", "verfication: {}");
  const environment::Plan plan = for_work(std::nullopt);
  EXPECT_TRUE(has(plan.warnings.at(0), "the config is not used"));
  EXPECT_EQ(plan.layers.size(), 1U);
  EXPECT_TRUE(has(refusal_of([&] { for_work("default"); }), "verfication"));
}

TEST_F(Resolving, AnotherCheckoutKeepsTheCellTheLenderAndWhatIsHidden) {
  write(".cordon.yml", profile("[a]", "matrix: {env: {A: [1, 2]}}"));
  environment::Plan plan = for_work("default[A=2]");
  plan.policy.hide = {workspace / "private"};
  plan.policy.mode = Mode::workspace_write;
  write_file(root / "other/go.mod", "module a");
  const environment::Plan moved = environment::plan_in(root / "other", plan);
  EXPECT_EQ(moved.profile().env.at("A"), "2");
  EXPECT_EQ(moved.components.at(0).source, "go.mod");
  EXPECT_EQ(moved.dependencies.host_project, workspace);
  EXPECT_TRUE(has_item(moved.policy.hide, "/private"));
  EXPECT_EQ(moved.policy.mode, Mode::scratch);
}

}  // namespace
}  // namespace cordon::test
