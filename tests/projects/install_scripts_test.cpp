// Install scripts under --build: those of the dependencies, and the repository's own.
#include "projects/project.hpp"
#include "support/package_source.hpp"

namespace cordon::test {
namespace {

/// Makes NAME.tgz in `project`, a package whose install script is this JavaScript.
void pack(const fs::path& project, const std::string& name, const std::string& install) {
  const fs::path package = project.parent_path() / "package";
  write_file(package / "package.json",
             cat(R"({"name": ")", name,
                 R"(", "version": "1.0.0", "scripts": {"install": "node install.js"}})"));
  write_file(package / "install.js", "const fs = require('fs');\n" + install);
  sh(cat("tar czf ", name, ".tgz -C .. package"), project);
}

TEST_P(Project, ADependencysScriptRunsOnceWithOnlyTheInputsAndNoWayOut) {
  caller.env["XDG_CACHE_HOME"] = root / "cache";  // Other suites have interim layers too.
  pack(workspace, "look", R"(fs.writeFileSync('seen', JSON.stringify([
  fs.readdirSync('/workspace').filter(name => name[0] != '.'),
  Object.keys(process.env).filter(name => /proxy$|MIRROR|TOKEN/i.test(name) && process.env[name]),
  fs.readFileSync('/proc/net/tcp', 'utf8').trim().split('\n').slice(1)]) + Math.random()))");
  write_all({{"package.json", R"({"dependencies": {"look": "file:look.tgz"},
                                  "scripts": {"postinstall": "cp source built"}})"},
             {"source", "first"},
             {".cordon.yml", profile("[cat node_modules/look/seen, cat built]")}});
  const auto printed = [&](std::size_t command) {
    return last["commands"].items().at(command)["stdout"]["text"].text();
  };
  const PackageSource source(root);
  caller.env["TOKEN"] = "dummy-token";
  ASSERT_TRUE(gives("pass", {"--build", "--mirror", cat("pip=http://", source.plain, "/pip/"),
                             "--secret", "TOKEN@" + source.plain}));
  const std::string seen = printed(0);
  EXPECT_TRUE(has(seen, R"([["look.tgz","node_modules","package.json"],[],[]])"));
  write("source", "second");
  ASSERT_TRUE(gives("pass"));
  EXPECT_EQ(printed(0), seen);
  EXPECT_EQ(printed(1), "second");
  EXPECT_EQ(sh("ls cache/cordon/store | grep -c interim || true", root), "0");
}

TEST_P(AnyEngineProject, AScriptThatNeedsTheRepositoryRunsInEachVerification) {
  pack(workspace, "copier", "fs.copyFileSync('/workspace/source', 'copy')");
  write_all({{"package.json", R"({"dependencies": {"copier": "file:copier.tgz"}})"},
             {"source", ""},
             {".cordon.yml", profile("[test -f node_modules/copier/copy]")}});
  EXPECT_TRUE(gives("pass", {"--build"}));
  fs::remove(workspace / "source");
  EXPECT_TRUE(gives("setup-failed"));
}

TEST_P(AnyEngineProject, AnOptionalPackageWhoseScriptFailsIsDroppedAndTheProjectsAddonIsBuilt) {
  pack(workspace, "fast", "process.exit(1)");
  write_all({{"package.json", R"({"optionalDependencies": {"fast": "file:fast.tgz"},
                                  "dependencies": {"copied": "file:copied"}})"},
             {".npmrc", "install-links = true\n"},
             {"copied/package.json", R"({"name": "copied", "version": "1.0.0"})"},
             {"copied/index.js", ""},
             {"binding.gyp", R"({"targets": [{"target_name": "a", "sources": ["a.c"]}]})"},
             {"a.c", "#include <node_api.h>\nNAPI_MODULE_INIT() { return exports; }\n"},
             {".cordon.yml", profile("['node -r ./build/Release/a.node -r copied -e 0', "
                                     "test ! -e node_modules/fast]")}});
  EXPECT_TRUE(gives("dependencies-missing"));
  EXPECT_TRUE(has(detail(), "addon has not been compiled"));
  EXPECT_TRUE(gives("pass", {"--build"}));
  EXPECT_TRUE(has(warnings(), "the optional fast"));
}

TEST_P(Lengthy, AGitDependencyIsPreparedWithItsOwnToolsWithoutANetwork) {
  const PackageSource source(root);
  caller.env.merge(source.as_proxy());
  write_file(root / "git-1.0.0/package.json",
             R"({"name": "from-git", "version": "1.0.0", "main": "dist/index.js", "files": ["dist"],
  "devDependencies": {"greet": "1.0.0"}, "scripts": {"prepare":
  "node -r greet/installed.json -e 0 && mkdir -p dist && echo \"//$HTTPS_PROXY\" > dist/index.js"}})");
  sh("git -c user.name=t -c user.email=t@example.invalid commit -qam two", root / "git-1.0.0");
  for (const std::string pin : {"", "pnpm@10.33.0", "yarn@1.22.22"}) {
    start_project(
        {{"package.json", cat(R"({"dependencies": {"from-git": "git+https://other.test/a.git"})",
                              pin.empty() ? "" : cat(R"(, "packageManager": ")", pin, '"'), "}")},
         {".cordon.yml", profile("['grep -x // node_modules/from-git/dist/index.js']")}});
    EXPECT_TRUE(
        gives("pass", Argv{"--build"} + source.as_mirror() + Argv{"--build-host", "other.test"}))
        << pin;
  }
}

}  // namespace
}  // namespace cordon::test
