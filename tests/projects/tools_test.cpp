// Tools that a build installs from conda-forge, with the machine's own micromamba.
#include "projects/project.hpp"

namespace cordon::test {
namespace {

#define NEEDS_MICROMAMBA()                                            \
  if (run_program({"sh", "-c", "command -v micromamba"}).status != 0) \
  GTEST_SKIP() << "there is no micromamba, and its image is in no registry that tests may use"

std::string asking_for(const std::string& tools, const std::string& commands,
                       const std::string& more = "") {
  return cat("environment: {tools: ", tools, "}\n", profile(commands, more));
}

TEST_P(Project, AToolIsOneLayerThatNoProjectCanAlter) {
  NEEDS_MICROMAMBA();
  caller.env["XDG_CACHE_HOME"] = root / "cache";
  const auto layers = [&] { return sh("ls -d cache/cordon/store/tool-*/files", root); };
  const std::string is_whole = "test $(ninja --version) = 1.12.1";
  write(".cordon.yml", asking_for("{ninja: 1.12.99}", cat("\n      - ", is_whole, R"(
      - '! echo > /cordon-tools/ninja-1.12.1/bin/ninja'
      - '! mv /cordon-tools/ninja-1.12.1 /tmp'
      - '! touch /cordon-tools/ninja-1.12.1/cordon/bin/sh')")));
  EXPECT_TRUE(gives("tool-missing"));
  EXPECT_TRUE(has(detail(), "pass --build"));
  ASSERT_TRUE(gives("pass", {"--build"}));
  EXPECT_TRUE(has(warnings(), "the nearest, 1.12.1"));
  EXPECT_EQ(document::serialize(last["tools"]),
            R"([{"name":"ninja","version":"1.12.1","installed":true}])");
  EXPECT_TRUE(gives("pass"));
  EXPECT_TRUE(gives("pass", {"--mode", "read-only"}));
  const std::string layer = layers();

  start_project({{".tool-versions", "ninja 1.12.1"},
                 {".cordon.yml", profile(cat("['", is_whole, "', ninja -t list]"))}});
  EXPECT_TRUE(gives("pass", {"--build"}));
  EXPECT_EQ(layers(), layer);

  // Damage on the disk is not the change's fault.
  write_file(root / layer / "bin/ninja", "#!/bin/sh\nexit 1", 0755);
  EXPECT_TRUE(gives("tool-missing"));
  EXPECT_TRUE(has(detail(), "damaged"));
  EXPECT_TRUE(gives("pass", {"--build"}));
}

TEST_P(Lengthy, EachCellHasItsOwnVersionWithItsVariablesAndNoOtherIsTaken) {
  NEEDS_MICROMAMBA();
  caller.hangs_after = 10min;
  write_all({{"go.mod", "module a\n\ngo 1.21\n"},
             {".cordon.yml", profile("['test -x $GOROOT/bin/go && go version']",
                                     "matrix: {tools: {go: ['1.22', '1.23.4']}}")}});
  EXPECT_TRUE(gives("tool-missing", {"default[go=1.22]"}));
  const Ran ran = cordon({"verify", "--json", "--build"}, caller);
  ASSERT_EQ(ran.status, 0) << ran;
  const document::Value all = ran.json();
  const auto said = [&](std::size_t cell) {
    return all["runs"].items().at(cell)["commands"].items().at(0)["stdout"]["text"].text();
  };
  EXPECT_TRUE(has(said(0), "go1.22."));
  EXPECT_TRUE(has(said(1), "go1.23.4 "));
  EXPECT_EQ(all["runs"].items().at(1)["matrix"]["tools"]["go"].text(), "1.23.4");

  write(".cordon.yml", asking_for("{go: '>=1.999'}", "[go version]"));
  EXPECT_TRUE(gives("tool-missing", {"--build"}));
  EXPECT_TRUE(has(detail(), "conda-forge has no such release"));
}

TEST_P(AnyEngineProject, TheBasesToolIsUsedIfItFits) {
  write(".cordon.yml", asking_for("{cmake: '>=3'}", "[cmake --version]"));
  EXPECT_TRUE(gives("pass"));
  ASSERT_TRUE(gives("pass", {"--build"}));
  EXPECT_EQ(last["image"].text(), "host");
  EXPECT_FALSE(last["tools"].items().at(0)["installed"].is_true());
}

TEST_P(AnyEngineProject, ASystemPackageThatIsAbsentPutsAFailureInDoubt) {
  write(".cordon.yml", "environment: {packages: [coreutils]}\n" + profile("['false']"));
  EXPECT_TRUE(gives("fail"));
  write(".cordon.yml",
        "environment: {packages: [coreutils, libcordon-absent-dev]}\n" + profile("['false']"));
  EXPECT_TRUE(gives("dependencies-missing"));
  EXPECT_TRUE(has(detail(), "libcordon-absent-dev, which the sandbox lacks; pass --build"));
  EXPECT_TRUE(gives("dependencies-missing", {"--build", "--base-image", "host"}));
  EXPECT_TRUE(has(warnings(), "nothing is installed on the host"));
}

TEST_P(AnyEngineProject, AsdfMiseAndVoltaAreFollowedAndTheirShimsNeverRun) {
  const auto install = [&](const std::string& folder, const std::string& version) {
    write_file(home / folder / version / "bin/node", cat("#!/bin/sh\necho v", version), 0755);
  };
  const auto version_inside = [&] {
    return std::string(trim(cordon({"run", "--toolchain", "auto", "--", "node"}, caller).out));
  };
  install(".asdf/installs/nodejs", "16.1.0");
  install(".asdf/installs/nodejs", "16.2.0");
  install(".local/share/mise/installs/node", "17.3.0");
  install(".volta/tools/image/node", "19.4.0");
  write_file(home / ".asdf/shims/node", cat("#!/bin/sh\ntouch ", root / "ran"), 0755);
  write_file(home / ".tool-versions", "nodejs 16.1.0");
  put_on_path(home / ".asdf/shims");
  EXPECT_EQ(version_inside(), "v16.1.0");
  write("package.json", R"({"volta": {"node": "19.4.0"}})");
  EXPECT_EQ(version_inside(), "v19.4.0");
  write(".tool-versions", "nodejs 16.2.0");
  EXPECT_EQ(version_inside(), "v16.2.0");
  write("mise.toml", "[tools]\nnode = '17'");
  EXPECT_EQ(version_inside(), "v17.3.0");
  EXPECT_FALSE(fs::exists(root / "ran"));
}

}  // namespace
}  // namespace cordon::test
