// A failure that the sandbox could explain is a fail only if the same plan is known to pass.
#include "projects/project.hpp"

namespace cordon::test {
namespace {

ProjectFiles c_project(const std::string& source) {
  return {{"a.c", source}, {".cordon.yml", profile("[./a]", "compile: [cc -o a a.c]")}};
}

constexpr const char* sound = "int main(void) { return 0; }\n";
constexpr const char* broken = "#include <absent.h>\n";

TEST_P(Project, AFailedCompileIsAFailOnlyWithEvidence) {
  write_all(c_project(broken));
  EXPECT_TRUE(gives("compile-failed"));
  EXPECT_TRUE(has(last["control"]["detail"].text(), "no earlier commit"));
  EXPECT_EQ(last["not_reached"].items().size(), 1U);
  commit();
  write("README", "");
  EXPECT_TRUE(gives("compile-failed"));
  EXPECT_TRUE(has(last["control"]["detail"].text(), "fails too"));

  // A test that fails is in no doubt, and needs no control.
  write("a.c", "int main(void) { return 1; }\n");
  EXPECT_TRUE(gives("fail"));
  EXPECT_TRUE(last["control"].is_null());

  write("a.c", sound);
  ASSERT_TRUE(gives("pass"));
  write("a.c", broken);
  EXPECT_TRUE(gives("fail"));
  EXPECT_TRUE(last["control"].is_null());
  // That pass says nothing of another plan, nor of another repository in the same place.
  EXPECT_TRUE(gives("compile-failed", {"-e", "CPATH=/none"}));
  fs::remove_all(workspace / ".git");
  write("other", "");
  commit();
  EXPECT_TRUE(gives("compile-failed"));
}

TEST_P(AnyEngineProject, TheControlIsTheMergeBaseElseHeadElseItsParent) {
  const auto control_of = [&](int commits, const Argv& options) {
    start_project(c_project(sound));
    commit();
    sh("git branch trunk", workspace);
    write("a.c", broken);
    for (int i = 0; i < commits; ++i) {
      write(cat("note", i), "");
      commit();
    }
    last = verdict_of(options);
    const std::string said = last["control"]["detail"].text();
    return cat(last["status"].text(), " by ", said.substr(0, said.find(" (")));
  };
  EXPECT_EQ(control_of(0, {}), "fail by HEAD");
  // The control's own pass is noted.
  EXPECT_TRUE(gives("fail"));
  EXPECT_TRUE(last["control"].is_null());
  EXPECT_EQ(control_of(1, {}), "fail by HEAD's parent");
  EXPECT_EQ(control_of(2, {}), "not_run by HEAD's parent");
  EXPECT_EQ(control_of(2, {"--base", "trunk"}), "fail by the merge base");
  fs::create_directory(root / "out");
  EXPECT_TRUE(has(control_of(0, {"--mount-rw", root / "out"}), "not_run by none was run"));
}

TEST_P(AnyEngineProject, ALackCountsOnlyIfTheControlPassesWithTheSameOne) {
  const auto manifest = [](const char* needs) {
    return cat(R"({"scripts": {"test": "node t.js"}, "devDependencies": {)", needs, "}}");
  };
  const auto start_with = [&](const char* needs) {
    start_project({{"package.json", manifest(needs)}, {"t.js", ""}});
    commit();
    write_all({{"package.json", manifest(R"("linter": "1")")}, {"t.js", "throw 'planted'"}});
  };
  start_with(R"("linter": "1")");
  EXPECT_TRUE(gives("fail"));
  write("t.js", "require('linter')");
  EXPECT_TRUE(gives("dependencies-missing"));
  start_with("");
  EXPECT_TRUE(gives("dependencies-missing"));
  EXPECT_TRUE(has(last["control"]["detail"].text(), "did not lack the same"));

  start_with("");
  write_all({{"package.json", manifest("")}, {".nvmrc", "4"}});
  EXPECT_TRUE(gives("tool-missing"));
}

TEST_P(AnyEngineProject, AConfigureStepThatFindsNoProgramBlamesNobody) {
  write("CMakeLists.txt",
        "project(p NONE)\nfind_program(GEN absent-generator "
        "REQUIRED)\nenable_testing()\nadd_test(NAME t COMMAND true)\n");
  EXPECT_TRUE(gives("compile-failed"));
  EXPECT_TRUE(has(detail(), "absent-generator"));
}

}  // namespace
}  // namespace cordon::test
