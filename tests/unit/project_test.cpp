// .cordon.yml, test names, and what enters a dependency build.
#include "deps/build.hpp"
#include "deps/recipe.hpp"
#include "support/fixture.hpp"
#include "verify/changes.hpp"

namespace cordon::test {
namespace {

TEST(ProjectConfig, ReadsTheSameHoweverItWasSaved) {
  for (const char* text :
       {"verification:\n  q:\n    commands: [true, 1.50, make test]\n",
        "\xEF\xBB\xBF# note\r\nverification:\r\n  q:  # note\r\n    commands:\r\n    - 'true'\r\n  "
        "  - \"1.50\"\r\n    -\r\n    - make test",
        R"({"verification": {"q": {"commands": ["true", 1.50, "make test"]}}})",
        "x-base: &base {commands: [true, 1.50, make test]}\nverification: {q: {<<: *base}}"}) {
    EXPECT_EQ(project::parse_config(text).profiles.at(0).commands,
              (Argv{"true", "1.50", "make test"}))
        << text;
  }
}

TEST(ProjectConfig, MistakesNameLineAndKeyPath) {
  const auto error = [](const std::string& text) {
    return refusal_of([&] { project::parse_config(text); });
  };
  EXPECT_TRUE(has(error(profile("[a]", "comands: []")),
                  "line 4: verification.default.comands: unknown key"));
  EXPECT_EQ(error(profile("[a]", "commands: [b]")),
            "line 4: verification.default.commands: duplicate key");
  EXPECT_TRUE(
      has(error(profile("\n      - echo a: b")),
          "line 4: verification.default.commands[0]: expected text, found a map; text that"));
  EXPECT_TRUE(has(error(profile("[a]", "artifacts: [../x]")), "artifacts[0]"));
  EXPECT_TRUE(has(error(profile("[a]", "reports: [/x]")), "reports[0]"));
  EXPECT_TRUE(has(error(profile("[a]", "requires: [node 18]")), "requires[0]"));
  EXPECT_TRUE(has(error(profile("[a]", "tests: yes")), "line 4: verification.default.tests"));
  EXPECT_TRUE(has(error("image: oci:/tmp/x"), "line 1: image"));
  EXPECT_TRUE(has(error("checks:\n- {name: a, command: [x]}\n- {name: a, command: [x]}"),
                  "line 3: checks[1].name"));
  EXPECT_TRUE(has(error("checks: [{name: a}]"), "checks[0].command: is required"));
}

TEST(TestPaths, KnowsEachLanguagesHabit) {
  for (const char* path :
       {"test_a.py", "p/conftest.py", "a_test.go", "a.test.tsx", "a.spec.js", "s/__tests__/a.js",
        "a_spec.rb", "src/test/A.java", "ATest.kt", "FooIT.java", "src/tests.rs", "tests/a.rs",
        "a_unittest.cc", "test_a.c"}) {
    EXPECT_TRUE(verification::is_test_path(path)) << path;
  }
  for (const char* path : {"contest.py", "latest.go", "attest.cpp", "Contest.java", "AUDIT.java",
                           "a_test.md", "testing.py", "test"}) {
    EXPECT_FALSE(verification::is_test_path(path)) << path;
  }
}

TEST(Changes, OnePathALineAndNeverCutShort) {
  EXPECT_EQ(verification::change_variables({.production_files = {"a\nb", "c"}})
                .at("CORDON_CHANGED_PRODUCTION_FILES"),
            "\"a\\nb\"\nc");
  EXPECT_THROW(verification::change_variables({.added_tests = Argv(20'000, "tests/a.py")}),
               std::runtime_error);
}

class Manifests : public Fixture {
 protected:
  std::vector<deps::Layer> layers() const {
    return deps::find_layers(project::Files(workspace), {});
  }
};

TEST_F(Manifests, OnlyManifestsEnterTheContextAndOnlyTheyChangeTheName) {
  write("package.json", R"({"scripts": {"postinstall": "x"}})");
  write(
      "package-lock.json",
      R"({"packages": {"": {}, "lib": {}, "node_modules/lib": {"resolved": "lib", "link": true}}})");
  write("lib/package.json", "{}");
  write(".npmrc", "token");
  EXPECT_EQ(layers().at(0).files.size(), 3U);
  EXPECT_EQ(layers().at(0).files.at("package.json"), "{}");
  const std::string name = deps::name_prefix(layers());
  write("index.js", "");
  EXPECT_EQ(deps::name_prefix(layers()), name);
  write("lib/package.json", R"({"version": "2"})");
  EXPECT_NE(deps::name_prefix(layers()), name);
}

TEST_F(Manifests, NothingOutsideTheRepositoryIsRead) {
  write_file(root / "secret", "dummy");
  fs::create_symlink(root / "secret", workspace / "requirements.txt");
  EXPECT_TRUE(has(refusal_of([&] { layers(); }), "does not resolve inside"));
  write("requirements.txt", "-r ../secret\n");
  EXPECT_TRUE(has(refusal_of([&] { layers(); }), "outside the repository"));
  write(".env", "dummy");
  write("requirements.txt", "-r .env\n");
  const project::Files hiding(workspace, {Glob::floating(".env")});
  EXPECT_TRUE(has(refusal_of([&] { deps::find_layers(hiding, {}); }), "does not show"));
}

TEST_F(Manifests, WhatWouldRunCodeDuringTheFetchIsNoticed) {
  write("more/base.txt", "b>=1 ; python_version > '3'  # note\r\n");
  write("requirements.txt", "-r more/base.txt\n-e .\na[x]==1 \\\n  --hash=sha256:00\n");
  EXPECT_EQ(layers().at(0).needs_source, "");
  EXPECT_EQ(layers().at(0).files.at("requirements.txt"),
            "b>=1 ; python_version > '3'\na[x]==1  --hash=sha256:00\n");
  for (const char* line :
       {"--no-binary :all:", "a --no-bin=a", "git+https://example.invalid/a",
        "a @ https://example.invalid/a.tgz", "-i https://example.invalid", "a==${SECRET}",
        "a\v--no-binary a", "\u00A0--no-binary=a", "a # b\f--no-binary a"}) {
    write("requirements.txt", line);
    EXPECT_NE(layers().at(0).needs_source, "") << line;
  }
  write("package.json", "{}");
  write(
      "package-lock.json",
      R"({"packages": {"node_modules/a": {"resolved": "git+ssh://git@example.invalid/a.git#00"}}})");
  EXPECT_TRUE(has(refusal_of([&] { layers(); }), "comes from git"));
  write("package-lock.json",
        R"({"packages": {"node_modules/l": {"link": true, "resolved": "node_modules/a"}}})");
  EXPECT_TRUE(has(refusal_of([&] { layers(); }), "is a link to a package"));
}

TEST(ProjectConfig, AnAnchorAmongTheProfilesIsNoProfile) {
  EXPECT_EQ(project::parse_config("verification: {x-all: &all [make], quick: {commands: *all}}")
                .profiles.size(),
            1U);
}

TEST(Recipes, TheInstallStageGetsNothingOfTheOperators) {
  for (const char* name : {"node", "python", "go", "rust"}) {
    EXPECT_TRUE(deps::default_base(name).starts_with("docker.io/library/"));
    EXPECT_TRUE(has(deps::fetch_file(name, {}), "/operator/mirror"));
    EXPECT_TRUE(lacks(deps::install_file(name, {}), "operator"));
  }
}

}  // namespace
}  // namespace cordon::test
