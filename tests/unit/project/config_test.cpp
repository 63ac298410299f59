// .cordon.yml.
#include "project/config.hpp"
#include "project/services.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

Argv texts_of(const std::vector<project::Command>& commands) {
  Argv texts;
  for (const project::Command& command : commands) texts.push_back(command.run);
  return texts;
}

TEST(ProjectConfig, ReadsTheSameHoweverItWasSaved) {
  for (const char* text :
       {"verification:\n  q:\n    commands: [true, 1.50, make test]\n",
        "\xEF\xBB\xBF# note\r\nverification:\r\n  q:  # note\r\n    commands:\r\n    - 'true'\r\n  "
        "  - \"1.50\"\r\n    -\r\n    - make test",
        R"({"verification": {"q": {"commands": ["true", 1.50, "make test"]}}})",
        "x-base: &base {commands: [true, 1.50, make test]}\nverification: {q: {<<: *base}}"}) {
    EXPECT_EQ(texts_of(project::parse_config(text).profiles.at(0).commands),
              (Argv{"true", "1.50", "make test"}))
        << text;
  }
}

TEST(ProjectConfig, AToolOrAPackageIsOnlyANameAndAVersion) {
  const auto error = [](const std::string& text) {
    return refusal_of([&] { project::parse_config(text); });
  };
  EXPECT_EQ(project::parse_config("environment: {tools: {Python3: 3.10}}").tools.at(0).version,
            "3.10");
  EXPECT_TRUE(has(error("environment:\n  tools: {'node; id': 20}"), "line 2: environment.tools"));
  EXPECT_TRUE(has(error("environment: {tools: {node: '20 -c evil'}}"), "is not a version"));
  EXPECT_TRUE(has(error("environment: {tools: {node: 20, nodejs: 22}}"), "named twice"));
  EXPECT_TRUE(has(error("environment: {packages: [git, -oAPT::x=y]}"), "packages[1]"));
  EXPECT_TRUE(has(error(profile("[a]", "matrix: {tools: {go: ['1.22', '`id`']}}")), "tools.go[1]"));
}

TEST(ProjectConfig, MistakesNameLineAndKeyPath) {
  const auto error = [](const std::string& text) {
    return refusal_of([&] { project::parse_config(text); });
  };
  EXPECT_TRUE(has(error(profile("[a]", "comands: []")),
                  "line 4: verification.default.comands: unknown key"));
  EXPECT_EQ(error(profile("[a]", "commands: [b]")),
            "line 4: verification.default.commands: duplicate key");
  EXPECT_TRUE(has(error(profile("\n      - echo a: b")),
                  "line 4: verification.default.commands[0]: expected a command, or a map with"));
  EXPECT_TRUE(has(error(profile("[a]", "artifacts: [../x]")), "artifacts[0]"));
  EXPECT_TRUE(has(error(profile("[a]", "reports: [/x]")), "reports[0]"));
  EXPECT_TRUE(has(error(profile("[a]", "requires: [node 18]")), "requires[0]"));
  EXPECT_TRUE(has(error(profile("[a]", "tests: yes")), "line 4: verification.default.tests"));
  EXPECT_TRUE(has(error("image: oci:/tmp/x"), "line 1: image"));
  EXPECT_TRUE(has(error("checks:\n- {name: a, command: [x]}\n- {name: a, command: [x]}"),
                  "line 3: checks[1].name"));
  EXPECT_TRUE(has(error("checks: [{name: a}]"), "checks[0].command: is required"));
}

TEST(ProjectConfig, ServicesAndMatricesThatCannotWorkAreMistakes) {
  const auto error = [](const std::string& text) {
    return refusal_of([&] { project::parse_config(text); });
  };
  for (const char* path : {"/", "/proc/x", "/dev", "/sys/fs", "/workspace/x", "/.cordon", "/etc",
                           "/data/../proc", "//workspace", "data", "'/a:b'", "'/a,ro'"}) {
    EXPECT_TRUE(has(error(cat("services: {db: {command: x, writable: [", path, "]}}")),
                    "line 1: services.db.writable[0]: "))
        << path;
  }
  for (const char* name : {"localhost", "Db", "a.b", "12", "0x1", "'a b'", "-a", "'::1'", "''"})
    EXPECT_TRUE(has(error(cat("services: {", name, ": {command: x}}")), "a host name")) << name;
  EXPECT_TRUE(has(error("services: {db: {image: host}}"), "services.db.command: is required"));
  EXPECT_TRUE(has(error("services: {db: {image: a, ports: [1]}}"), "at localhost"));
  EXPECT_TRUE(has(error("services: {db: {image: a, privileged: true}}"), "unknown key"));
  EXPECT_TRUE(
      has(error(profile("[a]", "services: [db]")), "line 4: verification.default.services[0]"));
  EXPECT_TRUE(has(error(profile("[a]", "services: [a, b]") +
                        "services: {a: &a {image: a, ready: {port: 1}}, b: *a}"),
                  "share one loopback"));
  EXPECT_TRUE(has(error(profile("[a]", "matrix: {env: {A: []}}")), "matrix.env.A: is empty"));
  EXPECT_TRUE(has(error(profile("[a]", "matrix: {image: [a, a]}")), "listed twice"));
  EXPECT_TRUE(
      has(error(profile("[a]", "matrix: {env: {A: &n [1, 2, 3, 4, 5, 6, 7], B: *n, C: *n}}")),
          "line 4: verification.default.matrix: has more than 256 cells"));
}

TEST(ProjectConfig, AServicesCommandKeepsItsFirstWordForTheEntrypoint) {
  const auto argv = [](const std::string& script, const Argv& entrypoint = {"entry"}) {
    return project::argv_of({.script = script}, entrypoint, {"own"});
  };
  EXPECT_EQ(argv(""), (Argv{"entry", "own"}));
  EXPECT_EQ(argv("exec db  -c a=b\n"), (Argv{"entry", "db", "-c", "a=b"}));
  EXPECT_EQ(argv("db 'a;b' $N"),
            (Argv{"/bin/sh", "-c", "--", "exec \"$@\" db 'a;b' $N", "sh", "entry"}));
  EXPECT_EQ(argv("a && db"), (Argv{"entry", "/bin/sh", "-c", "--", "a && db"}));
  EXPECT_EQ(argv("A=1 db"), (Argv{"entry", "/bin/sh", "-c", "--", "A=1 db"}));
  EXPECT_EQ(argv("db", {}), (Argv{"/bin/sh", "-c", "--", "db"}));
}

TEST(ProjectConfig, AnAnchorAmongTheProfilesIsNoProfile) {
  EXPECT_EQ(project::parse_config("verification: {x-all: &all [make], quick: {commands: *all}}")
                .profiles.size(),
            1U);
}

TEST(ProjectConfig, ACommandRunsInItsFolderAndStopsAtItsFirstFailedLine) {
  const auto config = project::parse_config(profile("[{run: a, in: ./ui/, env: {A: 1}}]"));
  const Request request = config.profiles.at(0).commands.at(0).request();
  EXPECT_EQ(request.workdir, "ui");
  EXPECT_EQ(request.env, (Environment{{"A", "1"}}));
  EXPECT_EQ(project::Command{"a\nb"}.request().argv.back(), "set -e; a\nb");
  for (const char* one_line : {"a; b\n", "a \\\n b"})
    EXPECT_EQ(project::Command{one_line}.request().argv.back(), one_line);
}

TEST(ProjectConfig, AProfilesIdentityIsWhatItDoesAndNotWhereItStands) {
  const auto identity = [](const std::string& text) {
    return project::parse_config(text + "services: {db: {image: a}}").profiles.at(0).identity();
  };
  const std::string all = profile("[a]", "requires: [b]\n    compile: [c]\n    services: [db]");
  EXPECT_EQ(identity(all), identity("# moved down\n" + all));
  EXPECT_EQ(identity(profile("[a]")), identity(profile("[{run: a}]")));
  std::set<std::string> distinct;
  for (const std::string& text :
       {profile("[a]"), profile("[{run: a, in: b}]"), profile("[{run: a, env: {B: 1}}]"),
        profile("[a]", "setup: [b]"), profile("[a]", "compile: [b]")})
    EXPECT_TRUE(distinct.insert(identity(text)).second) << text;
}

}  // namespace
}  // namespace cordon::test
