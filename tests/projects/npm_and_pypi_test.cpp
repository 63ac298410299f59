// Small projects whose packages, and package managers, come from npm's registry and from PyPI.
#include "projects/project.hpp"
#include "support/package_source.hpp"

namespace cordon::test {
namespace {

/// Whether esbuild's install script has put its native program in the place of a script.
constexpr const char* is_built = "head -c 4 node_modules/esbuild/bin/esbuild | grep -q ELF";

TEST_P(Lengthy, Pnpm12StartsAndBuildsWithoutTheRegistry) {
  write_all({{"package.json",
              cat(R"({"packageManager": "pnpm@12.31.0", "dependencies": {"esbuild": "0.25.0",)",
                  R"("ms": "2.1.3"}, "scripts": {"test": "node -r ms/own.js -e 0 && )", is_built,
                  "\"}}")},
             {"pnpm-workspace.yaml", "allowBuilds: {esbuild: true}\noverrides: {ms: file:ms}\n"},
             {"ms/package.json", R"({"name": "ms", "version": "9.0.0"})"},
             {"ms/own.js", ""}});
  EXPECT_TRUE(gives("pass", {"--build"}));
  EXPECT_TRUE(last["setup"].items().empty());
}

TEST_P(AnyEngineProject, BunComesInItsPinnedVersionAndRunsOnlyTheScriptsThatItTrusts) {
  write_all(
      {{"package.json", R"({"packageManager": "bun@1.2.20", "workspaces": ["lib"],
  "trustedDependencies": ["lib"], "dependencies": {"lib": "workspace:*", "esbuild": "0.25.0"}})"},
       {"lib/package.json", R"({"name": "lib", "scripts": {"postinstall": "touch index.js"}})"},
       {"a.test.ts", cat("import {$} from 'bun'; import 'lib';\n"
                         "test('a', () => expect(Bun.version).toBe('1.2.20'));\n"
                         "test('b', async () => expect((await $`sh -c '",
                         is_built, "'`.nothrow()).exitCode).toBe(1))")}});
  EXPECT_TRUE(gives("pass", {"--build"}));
  write_all({{"b.test.ts", "test('c', () => { throw 1 })"},
             {".cordon.yml", profile("['bun test 2>&1 | cat']")}});
  EXPECT_TRUE(gives("fail"));
}

TEST_P(Lengthy, DenoGetsItsVersionAndWhatItsSourcesImport) {
  if (run_program({"sh", "-c", "command -v micromamba"}).status != 0)
    GTEST_SKIP() << "Deno comes from conda-forge, through micromamba";
  const PackageSource source(root);
  write_all({{".dvmrc", "2.5.7\n"},
             {"deno.jsonc", "// none\n{}"},
             {"a_test.js",
              "import greet from 'npm:greet@1.0.0';\nDeno.test('a', () => {\n"
              "  if (greet.version + Deno.version.deno != '1.0.02.5.7') throw 1 })"}});
  EXPECT_TRUE(
      gives("pass", Argv{"--build", "--mirror", cat("npm=http://", source.plain, "/npm/")}));
  write("b_test.js", "Deno.test('b', () => { throw 1 })");
  EXPECT_TRUE(gives("fail"));
  write("b_test.js", "Deno.test('b', () => import('npm:' + 'absent'))");
  EXPECT_TRUE(gives("dependencies-missing"));
}

TEST_P(AnyEngineProject, PipFollowsConstraintsAtAnAddressAndToxSaysHowToTest) {
  const PackageSource source(root);
  write_all(
      {{"requirements.txt", cat("-c http://", source.plain, "/constraints.txt\nsix\nlibs/a\n")},
       {"libs/a/setup.py", "import setuptools\nsetuptools.setup(name='own-a', py_modules=['a'])"},
       {"libs/a/a.py", ""},
       {"tox.ini",
        "[testenv]\ndeps = idna==3.7\nsetenv = WANTED = {env:WANTED:1.15.0}\n"
        "commands = coverage run -m unittest {posargs:check}\n"},
       {"check.py",
        "import a, idna, os, six, unittest\nclass T(unittest.TestCase):\n"
        "  def test(self): self.assertEqual(six.__version__, os.environ['WANTED'])\n"}});
  EXPECT_TRUE(gives("pass", Argv{"--build", "--build-host", source.plain}));
}

TEST_P(AnyEngineProject, APoetryApplicationNeedsNoPackageOfItsOwn) {
  write_all({{"pyproject.toml",
              "[tool.poetry]\nname = 'app'\nversion = '1'\ndescription = ''\nauthors = []\n"
              "[tool.poetry.dependencies]\npython = '^3.9'\nidna = '3.7'\n"
              // A cache of PyPI may have only this one of its two interfaces.
              "[[tool.poetry.source]]\nname = 'simple'\nurl = 'https://pypi.org/simple/'\n"},
             {".cordon.yml", profile("['python3 -c \"import idna\"']")}});
  EXPECT_TRUE(gives("pass", {"--build"}));
}

TEST_P(AnyEngineProject, AFailedFetchNamesItsCauseAndANextStep) {
  const PackageSource source(root);
  write_all({{"package.json", R"({"dependencies": {"greet": "9"}, "scripts": {"test": "true"}})"}});
  EXPECT_TRUE(gives("sandbox-image-build-failed", Argv{"--build"} + source.as_mirror()));
  EXPECT_TRUE(
      has(detail().substr(0, detail().find('\n')), "No matching version found for greet@9"));
  EXPECT_TRUE(has(detail(), "Ask for a version that the registry has"));
}

}  // namespace
}  // namespace cordon::test
