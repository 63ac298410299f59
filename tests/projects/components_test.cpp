// Projects in subfolders, each with its own packages, through the real package managers.
#include "projects/project.hpp"
#include "support/mcp_client.hpp"
#include "support/package_source.hpp"

namespace cordon::test {
namespace {

/// A package whose test passes only with this version of "greet".
std::string needing_greet(const std::string& version, const std::string& more = "") {
  return cat(
      R"({"scripts": {"test": "node -e \"assert.equal(require('greet/package.json').version, ')",
      version, R"(')\""}, "dependencies": {"greet": ")", version, '"', more, "}}");
}

TEST_P(Project, EachComponentHasItsOwnPackagesAndIsFetchedAgainAlone) {
  // Other suites add layers to the engine's usual store meanwhile.
  caller.env["XDG_CACHE_HOME"] = root / "cache";
  const auto layers_in_store = [&] {
    return std::stoi(sh("ls cache/cordon/store | grep -c '^layer-[0-9a-f]*$'", root));
  };
  const PackageSource source(root);
  const Argv building = Argv{"--build"} + source.as_mirror();
  write_all({{"old one/package.json", needing_greet("1.0.0")},
             {"web/package.json", needing_greet("1.0.0", R"(, "lib": "file:../lib")")},
             {"lib/package.json",
              R"({"name": "lib", "version": "1.0.0", "scripts": {"build": "echo > index.js"}})"},
             {"examples/a/package.json", needing_greet("9.9.9")}});
  write("web/package.json", replace_all(read_file(workspace / "web/package.json"), "assert.",
                                        "require('lib'); assert."));
  commit();
  EXPECT_TRUE(gives("dependencies-missing"));
  ASSERT_TRUE(gives("pass", building));
  EXPECT_EQ(last["compile"].items().at(0)["in"].text(), "lib");
  EXPECT_EQ(last["commands"].items().size(), 2U);

  // The snapshot's name stands for all of its layers.
  EXPECT_EQ(cordon({"run", "--mode", "scratch", "--image", last["image"].text(), "-c",
                    "ls -d */node_modules/greet"},
                   caller)
                .out,
            "old one/node_modules/greet\nweb/node_modules/greet\n");
  ASSERT_EQ(cordon({"init"}, caller).status, 0);
  EXPECT_TRUE(gives("pass"));
  const int before = layers_in_store();
  write("old one/package.json",
        replace_all(replace_all(needing_greet("1.0.0"), "equal", "notEqual"), "\"scripts\"",
                    "\"license\": \"MIT\", \"scripts\""));
  EXPECT_TRUE(gives("fail", building));
  EXPECT_TRUE(has(detail(), "('npm test' in 'old one')"));
  EXPECT_EQ(layers_in_store(), before + 1);
}

TEST_P(AnyEngineProject, ACommandThatGoesThroughComponentsGetsThePackagesOfEach) {
  const PackageSource source(root);
  write_all(
      {{"a/requirements.txt", "greet==1.0.0\n"},
       {"b c/requirements.txt", "greet==1.0.1\n"},
       {"a/t.py", "import importlib.metadata as m; print('a has', m.version('greet'))"},
       {"b c/t.py", "import importlib.metadata as m; print('b has', m.version('greet'))"},
       {"Makefile",
        "test:\n\tcd a && python3 t.py && cd '../b c' && python t.py\n"
        "\tpython3 'b c/t.py'\n\tpython3 ./a/t.py\n"},
       {".cordon.yml",
        "environment: {components: [a, b c]}\nverification: {default: {commands: [make -s]}}"}});
  ASSERT_TRUE(gives("pass", Argv{"--build"} + source.as_mirror()));
  EXPECT_EQ(last["commands"].items().at(0)["stdout"]["text"].text(),
            "a has 1.0.0\nb has 1.0.1\nb has 1.0.1\na has 1.0.0\n");
}

TEST_P(AnyEngineProject, AFolderThatIsNotThereIsAMistakeOfTheConfig) {
  write(".cordon.yml", "verification:\n  default: {commands: [{run: 'true', in: wbe}]}");
  EXPECT_TRUE(gives("config-error"));
  EXPECT_TRUE(has(detail(), ".cordon.yml:2: in: 'wbe'"));
}

TEST_P(AnyEngineProject, TwoPythonComponentsDoNotShareAnEnvironment) {
  const PackageSource source(root);
  const auto asserting = [](const char* version) {
    return cat(R"(python3 -c 'import importlib.metadata as m; assert m.version("greet") == ")",
               version, "\"'");
  };
  write_all(
      {{"a/requirements.txt", "greet==1.0.0\n"},
       {"b/requirements.txt", "greet==1.0.1\n"},
       {"unused/requirements.txt", "no-such-package==1\n"},
       {".cordon.yml",
        cat("environment: {base: host}\n",
            profile(cat(
                "\n      - run: ", asserting("1.0.0"), "\n        in: a\n      - cd b && ",
                asserting("1.0.1"),
                "\n      - {run: 'test $OWN$ALL = 12', env: {OWN: 1}}\n      - test -z \"$OWN\"",
                "\n    env: {OWN: '', ALL: 2}")))}});
  EXPECT_TRUE(gives("pass", Argv{"--build"} + source.as_mirror()));
}

TEST_P(AnyEngineProject, AComponentsBorrowedEnvironmentServesItAndItsMovedPinIsDrift) {
  const PackageSource source(root);
  write_all({{"api/requirements.txt", "greet==1.0.0\n"},
             {".gitignore", ".venv"},
             {".cordon.yml", profile("[{run: python3 -c 'import greet', in: api}]")}});
  commit();
  on_host(cat("/usr/bin/python3 -m venv api/.venv; api/.venv/bin/pip -q install --cert ",
              source.certificate, " -i ", source.url("pip/"), " greet==1.0.0"));
  EXPECT_TRUE(gives("pass"));
  write("api/requirements.txt", "greet==1.0.1\n");
  EXPECT_TRUE(gives("dependency-drift"));
}

TEST_P(Project, TheOperatorsBuildGivesTheAgentsShellItsPackages) {
  const PackageSource source(root);
  write_all({{"ui/package.json", needing_greet("1.0.0")}});
  write_operator_config("build: true");
  McpClient client(Argv{"--mode", "scratch"} + source.as_mirror(), in_workspace(caller));
  EXPECT_TRUE(has(client.shell("cd ui && npm test"), "exited with 0"));
  EXPECT_TRUE(has(client.call("verify"), "Verdict: pass"));
  client.close_stdin();
  EXPECT_EQ(client.wait(), 0);

  // A fetch that fails must not keep the agent from mending its cause.
  write("ui/package.json", needing_greet("9.9.9"));
  McpClient mending(Argv{"--mode", "scratch"} + source.as_mirror(), in_workspace(caller));
  const std::string said = mending.shell("ls ui");
  EXPECT_TRUE(has(said, "package.json\n"));
  EXPECT_TRUE(has(said, "lacks the project's image and packages"));
  mending.close_stdin();
  EXPECT_EQ(mending.wait(), 0);
}

TEST_P(AnyEngineProject, InitAdvisesNoImageForAProgramThatAPackageBrings) {
  write("package.json",
        R"({"devDependencies": {"mocha": "10.4.0"}, "scripts": {"test": "mocha"}})");
  const std::string said = cordon({"init"}, caller).out;
  EXPECT_TRUE(has(said, "--build"));
  EXPECT_TRUE(lacks(said, "--image"));
}

}  // namespace
}  // namespace cordon::test
