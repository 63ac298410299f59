// What a profile's commands call.
#include "preflight/steps.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

class ReadSteps : public Fixture {
 protected:
  preflight::Step step(const std::string& run, const std::string& in = "") const {
    return preflight::read_steps({{run, in}}, project::Files(workspace)).at(0);
  }
};

TEST_F(ReadSteps, FollowScriptsFromTheirOwnFolderAndEndInACircle) {
  write("ui/package.json", R"({"scripts": {"test": "sh all.sh"}})");
  write("ui/all.sh", "npm test\ncd ../api && make check\n");
  write("api/Makefile", "check:\n\tpytest\nother:\n\tcargo test\n");
  Argv called;
  for (const ecosystems::Call& call : step("npm test", "ui").indirect) {
    called.push_back(cat(call.folder, ":", call.program()));
    EXPECT_FALSE(call.is_vital);
  }
  EXPECT_EQ(called, (Argv{"ui:sh", "ui:npm", "api:make", "api:pytest"}));
}

TEST_F(ReadSteps, MayGoOnOnlyIfARunnerCanFollowOneThatFailed) {
  write("drive.py", "import subprocess");
  for (const char* run : {"pytest; mocha", "for d in a b; do pytest $d; done", "python3 drive.py"})
    EXPECT_TRUE(step(run).may_go_on()) << run;
  for (const char* run : {"pytest && mocha", "pytest\nmocha", "pytest | tee log", "cc a.c; pytest"})
    EXPECT_FALSE(step(run).may_go_on()) << run;
  EXPECT_TRUE(step("pytest || pytest --last-failed").reruns);
  EXPECT_FALSE(step("pytest || pytest other").reruns);
}

TEST_F(ReadSteps, MayUseWhatTheyCallOrAnythingIfThatIsUnknown) {
  const ecosystems::Ecosystem& npm = *ecosystems::named("npm");
  for (const char* run : {"npm test", "made-up-runner", "$RUNNER"})
    EXPECT_TRUE(step(run).may_use(npm)) << run;
  for (const char* run : {"go test ./...", "grep -q a b && echo ok"})
    EXPECT_FALSE(step(run).may_use(npm)) << run;
}

}  // namespace
}  // namespace cordon::test
