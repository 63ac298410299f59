// npm, pnpm and both kinds of Yarn.
#include "projects/project.hpp"
#include "support/package_source.hpp"

namespace cordon::test {
namespace {

constexpr const char* npm_packages = CORDON_SOURCE_DIR "/tests/clients/node_modules";

void use_registry(Setting& caller, const PackageSource& source) {
  caller.env.insert({{"npm_config_registry", source.url("npm/")},
                     {"npm_config_cafile", source.certificate},
                     {"npm_config_fetch_retries", "0"},
                     {"npm_config_audit", "false"},
                     {"npm_config_update_notifier", "false"},
                     {"YARN_NPM_REGISTRY_SERVER", source.url("npm")},
                     {"YARN_ENABLE_TELEMETRY", "0"},
                     {"YARN_NPM_MINIMAL_AGE_GATE", "0"},
                     {"NODE_EXTRA_CA_CERTS", source.certificate}});
}

std::string package_with_greet(const std::string& version) {
  return cat(R"({"name": "a", "version": "1.0.0", "scripts": {"test": "node test.js"},)",
             R"( "dependencies": {"greet": ")", version, R"("}})");
}

constexpr const char* expects_first_greet =
    "require('assert').equal(require('greet').version, '1.0.0')";

struct Manager {
  std::string name;
  std::string pin;
  std::string program;  ///< Below npm_packages.
  std::string lock;     ///< Writes the lockfile.
  std::string extra_file = "README";
  std::string extra_text;
};

TEST_P(AnyEngineProject, EachNodeManagerLeadsFromAFreshCloneToATrueVerdict) {
  const PackageSource source(root);
  use_registry(caller, source);
  const std::string path = caller.env["PATH"];
  const Manager managers[] = {
      {"npm", "", "", "npm install --ignore-scripts --package-lock-only"},
      {"pnpm", "pnpm@10.33.0", "pnpm/bin/pnpm.cjs", "pnpm install --ignore-scripts --lockfile-only",
       "pnpm-workspace.yaml", "packages: ['own/*']\n"},
      {"yarn 1", "yarn@1.22.22", "yarn/bin/yarn.js", "yarn install --ignore-scripts", ".yarnrc",
       cat("registry \"", source.url("npm/"), "\"\n")},
      {"yarn 4", "yarn@4.19.0", "@yarnpkg/cli-dist/bin/yarn.js",
       "yarn install --mode=update-lockfile", "yarn.lock"}};
  for (const Manager& manager : managers) {
    SCOPED_TRACE(manager.name);
    caller.env["PATH"] = path;
    if (!manager.program.empty()) {
      const fs::path program = fs::path(npm_packages) / manager.program;
      const fs::path folder = root / manager.pin / "bin";
      fs::create_directories(folder);
      fs::create_symlink(program, folder / program.stem());
      put_on_path(folder);
    }
    const std::string pin =
        manager.pin.empty() ? "" : cat(R"(, "packageManager": ")", manager.pin, '"');
    // The only test is in a package of the workspace.
    start_project({{"package.json", cat(R"({"private": true, "workspaces": ["own/*"])", pin, "}")},
                   {".gitignore", "node_modules\n.pnp.*\n.yarn\n"},
                   {manager.extra_file, manager.extra_text},
                   {"own/a/package.json", package_with_greet("1.0.1")},
                   {"own/a/test.js", expects_first_greet}});
    on_host(manager.lock);
    commit();
    write("own/a/package.json", package_with_greet("1.0.0"));
    on_host(manager.lock);
    commit();
    on_host("git clean -qfdx");

    if (!manager.pin.empty()) {
      EXPECT_TRUE(gives("tool-missing", drafted));
      EXPECT_TRUE(has(detail(), "pass --toolchain auto"));
    }
    ASSERT_TRUE(gives("dependencies-missing", with_own_tools));
    follow_advice();
    EXPECT_TRUE(gives("pass", with_own_tools));
    write("own/a/test.js", cat(expects_first_greet, "; throw new Error('planted')"));
    EXPECT_TRUE(gives("fail", with_own_tools));
    EXPECT_TRUE(has(detail(), "planted"));
    // The test would pass on what is installed, which is not what this commit locks.
    on_host("git checkout -q -f HEAD~");
    EXPECT_TRUE(gives("dependency-drift", with_own_tools));
    EXPECT_TRUE(has(detail(), "(locked: 1.0.1)"));
  }
}

TEST_P(AnyEngineProject, BisectDoesNotBlameALockfileBump) {
  const PackageSource source(root);
  use_registry(caller, source);
  write_all({{".gitignore", "node_modules\n"}, {".cordon.yml", profile("[node test.js]")}});
  std::string first_bad;
  for (int number = 1; number <= 5; ++number) {
    const std::string version = number < 2 ? "1.0.0" : "1.0.1";
    write("package.json", package_with_greet(version));
    write("test.js", cat(replace_all(expects_first_greet, "1.0.0", version), "; process.exit(",
                         number, " > 3 ? 1 : 0)"));
    if (number <= 2) on_host("npm install --ignore-scripts");
    commit();
    if (number == 4) first_bad = sh("git rev-parse HEAD", workspace);
  }
  const std::string bisect =
      cat("git bisect start main main~4; git bisect run ", shell_word(cordon_path()),
          " verify || true; git bisect log; git bisect reset");
  EXPECT_TRUE(has(on_host(bisect), first_bad + " is the first bad commit"));
  // With the older packages installed, the later commits cannot be judged, and none is blamed.
  on_host("git checkout -q main~4; npm ci --ignore-scripts; git checkout -q main");
  const std::string log = on_host(bisect);
  EXPECT_TRUE(has(log, "git bisect skip"));
  EXPECT_TRUE(lacks(log, "is the first bad commit"));
}

TEST_P(AnyEngineProject, WhatIsDeclaredCountsOnlyWhereItMatters) {
  const std::string manifest = R"({"scripts": {"test": "node --test"}, "engines": {"node": "<1"},
      "optionalDependencies": {"other-platform": "1"}, "devDependencies": {"linter": "1"}})";
  write_all({{"package.json", manifest}, {"a.test.js", "require('node:test')('a', () => {})"}});
  EXPECT_TRUE(gives("pass", drafted));

  write(".gitignore", "node_modules");
  commit();
  write("node_modules/linter/package.json", R"({"version": "1.2.0"})");
  write("a.test.js", "throw new Error('planted')");
  EXPECT_TRUE(gives("fail", drafted));
  EXPECT_TRUE(has(detail(), "Note that package.json asks for node '<1'"));
  write("node_modules/linter/binding.gyp", "");
  write("node_modules/linter/index.js", "require('./build/linter')");
  write("a.test.js", "require('linter')");
  EXPECT_TRUE(gives("dependencies-missing", drafted));
  write("node_modules/linter/build/linter.node", "");
  EXPECT_TRUE(gives("fail", drafted));
  write(".npmrc", "engine-strict=true\n");
  EXPECT_TRUE(gives("tool-missing", drafted));

  fs::remove(workspace / ".npmrc");
  fs::remove(workspace / "a.test.js");
  EXPECT_TRUE(gives("no-tests", drafted));
  write("package.json", R"({"packageManager": "pnpm@7.0.0", "scripts": {"test": "true"}})");
  put_on_path(cat(npm_packages, "/.bin"));
  EXPECT_TRUE(gives("tool-missing", with_own_tools));
  EXPECT_TRUE(has(detail(), "npm install --global pnpm@7.0.0"));
}

TEST_P(Project, EveryScratchCopyBorrowsDependenciesOutsideItsDiskLimit) {
  write_all({{".gitignore", "node_modules\n"},
             {".cordon.yml", "image: localhost/absent\n"},
             {"node_modules/a/large", std::string(8U << 20U, 'x')}});
  commit();
  const Argv small{"--mode", "scratch", "--disk", "2M"};
  const std::string uses = "wc -c < node_modules/a/large; mkdir node_modules/.vite";
  EXPECT_EQ(output_of(uses, small), "8388608");
  const std::string id = detach(Argv{"open"} + small);
  EXPECT_EQ(output_of(uses, {"--in", id}), "8388608");
  cordon({"close", id});
  EXPECT_FALSE(fs::exists(workspace / "node_modules/.vite"));
}

}  // namespace
}  // namespace cordon::test
