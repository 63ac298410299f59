// What is read from package.json and the files beside it.
#include "ecosystems/node/node.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

class NodeManifests : public Fixture {
 protected:
  project::Files files() const { return project::Files(workspace); }
  ecosystems::Recipe recipe(const project::Config& config = {}) const {
    return ecosystems::recipe_for(files(), config, "", ecosystems::node::manager(files()));
  }
  std::string commands() const { return join(recipe().commands, "\n"); }

  /// What an inspection finds, with the workspace for its sandbox.
  std::string problems() const {
    ecosystems::Inspection inspection(files(), [&](const Argv& argv, const auto&) {
      const Ran ran = run_program(argv, in_workspace());
      return ecosystems::Answer{ran.status == 0, ran.out, ran.err};
    });
    ecosystems::named(ecosystems::node::manager(files()))->inspect(inspection);
    return join(mapped(inspection.findings, &ecosystems::Finding::problem), "\n");
  }
};

TEST_F(NodeManifests, APinIsOnlyForTheManagerThatItNames) {
  write("package.json", R"({"packageManager": "cnpm@9.4.0", "dependencies": {"a": "1"}})");
  EXPECT_TRUE(lacks(commands(), "9.4.0"));
  write("package.json", R"({"packageManager": "bun@1.2.20+sha512.00"})");
  EXPECT_TRUE(has(commands(), " bun@1.2.20\n"));
  EXPECT_EQ(recipe().brings, Argv{"bun"});
  write(".bun-version", "v1.1.3\r\n");
  EXPECT_TRUE(has(commands(), " bun@1.1.3\n"));
  write(".bun-version", "$(touch x)");
  EXPECT_TRUE(lacks(commands(), "touch"));
  EXPECT_TRUE(recipe({.tools = {{"bun", "1.3"}}}).brings.empty());
}

TEST_F(NodeManifests, AManagersVersionMayBeStatedInOtherWays) {
  write("pnpm-lock.yaml", "lockfileVersion: '9.0'\n");
  for (const auto& [stated, fetched] : std::map<std::string, std::string>{
           {R"("engines": {"pnpm": ">=8"})", "pnpm@10"},
           {R"("engines": {"pnpm": "^9"})", "'pnpm@^9'"},
           {R"("engines": {"pnpm": "10.1.0"})", "pnpm@10.1.0"},
           {R"("volta": {"pnpm": "9.1.0"})", "pnpm@9.1.0"},
           {R"("volta": {"pnpm": "github:a/b"})", "pnpm@10"},
           {R"("devEngines": {"packageManager": {"name": "pnpm", "version": "11.1.0"}})",
            "pnpm@11.1.0"}}) {
    write("package.json", cat("{", stated, "}"));
    EXPECT_TRUE(has(commands(), cat(" ", fetched, "\n"))) << stated;
  }
}

TEST_F(NodeManifests, AFolderThatAManifestNamesAnywhereEntersTheFetch) {
  write("yarn.lock", "");
  write("package.json", R"({"dependencies": {"a": "1"}, "main": "./other",
    "resolutions": {"**/b": "file:./b"}, "overrides": {"a": {"c": "./c"}}})");
  for (const std::string name : {"b", "c", "other"}) {
    write(name + "/package.json", "{}");
    write(name + "/index.js", "");
  }
  const auto inputs = recipe().inputs;
  EXPECT_TRUE(inputs.contains("b/index.js") && inputs.contains("c/index.js"));
  EXPECT_FALSE(inputs.contains("other/package.json"));
}

TEST_F(NodeManifests, TheConfigsInstallCommandsReplaceTheDependenciesScripts) {
  write("package.json", R"({"dependencies": {"a": "1"}})");
  EXPECT_TRUE(lacks(recipe().scripts.commands.at(0), "allow_all_scripts"));
  EXPECT_TRUE(
      recipe({.fetch = {.install = std::vector<project::Command>()}}).scripts.commands.empty());
  write("yarn.lock", "");
  EXPECT_TRUE(has(recipe().scripts.commands.at(0), "allow_all_scripts=true"));
}

TEST_F(NodeManifests, WhatIsInstalledIsComparedWithBunsLockfile) {
  write("package.json", R"({"dependencies": {"@s/a": "^1"}})");
  write("bun.lock", R"({"lockfileVersion": 1, "packages": {
    "@s/a": ["@s/a@1.0.0", "", {"dependencies": {"b": "^2"}}, "sha512-0"],
    "@s/a/b": ["b@2.0.0", "", {}, "sha512-0"],}})");
  EXPECT_TRUE(has(problems(), "declares @s/a, which the sandbox lacks"));
  write("node_modules/@s/a/package.json", R"({"version": "1.0.0"})");
  write("node_modules/@s/a/node_modules/b/package.json", R"({"version": "2.0.0"})");
  EXPECT_EQ(problems(), "");
  write("node_modules/@s/a/node_modules/b/package.json", R"({"version": "2.1.0"})");
  EXPECT_TRUE(has(problems(), "b 2.1.0 (locked: 2.0.0)"));
  write("node_modules/stray/package.json", "{}");
  EXPECT_TRUE(has(problems(), "stray is not declared"));
}

}  // namespace
}  // namespace cordon::test
