// The verdicts of verify that need no engine.
#include "project/config.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

class NotRun : public Fixture {
 protected:
  NotRun() { ::setenv("XDG_CACHE_HOME", (root / "cache").c_str(), 1); }

  void expect(const Argv& options, const std::string& basis, const std::string& named) const {
    const document::Value verdict = verdict_of(options + Argv{"--engine", root / "no-engine"});
    EXPECT_EQ(verdict["status"].text(), "not_run");
    EXPECT_EQ(verdict["basis"].text(), basis) << verdict["detail"].text();
    EXPECT_TRUE(has(verdict["detail"].text(), named));
    EXPECT_TRUE(lacks(verdict["detail"].text(), "dummy-secret"));
  }
};

TEST_F(NotRun, HelpShowsTheCommonOptionsAndHelpAllTheRest) {
  const std::string common = cordon({"verify", "--help"}).out;
  const std::string all = cordon({"verify", "--help-all"}).out;
  for (const char* option : {"--json", "--build ", "--show", "--help-all"})
    EXPECT_TRUE(has(common, option) && has(all, option)) << option;
  for (const char* option : {"--kube-wait", "--cache-project", "--mirror"})
    EXPECT_TRUE(lacks(common, option) && has(all, option)) << option;
}

TEST_F(NotRun, WithoutAWorkTreeOrAConfig) {
  expect({"-w", root / "absent"}, "no-worktree", "absent");
  expect({}, "no-config", ".cordon.yml");
  write("Makefile", "test:\n\ttrue\n");
  EXPECT_TRUE(has(document::serialize(verdict_of({"--engine", root / "no-engine"})["warnings"]),
                  "'cordon init' would write"));
  expect({"--config", "other.yml"}, "no-config", "other.yml");
  write(".cordon.yaml", profile("[true]"));
  expect({"--base", "main"}, "no-worktree", "--base");
  write(".cordon.yml", "");
  expect({}, "config-error", "keep one");
}

TEST_F(NotRun, WithoutAProfileThatCanRun) {
  write(".cordon.yml",
        "verification:\n  a: {commands: [' ']}\n  b: {commands: [x], environment: database}\n");
  expect({}, "no-profile-requested", "'a', 'b'");
  expect({"c"}, "unknown-profile", "'a', 'b'");
  expect({"a"}, "no-commands", "'a'");
  expect({"b"}, "environment-not-provisioned", "database");
  expect({"b"}, "environment-not-provisioned", "Add 'services: [db]'");
}

TEST_F(NotRun, WithServicesThatTheOperatorDoesNotAllow) {
  write(".cordon.yml",
        profile("[true]", "services: [a, b]") + "services: {a: {image: good}, b: {image: other}}");
  expect({"--max-services", "1"}, "service-failed", "has 2 services, and the operator allows 1");
  expect({"--network", "host"}, "service-failed", "--network bridge");
  write_operator_config("allowed_images: [good]");
  expect({}, "service-failed", "service 'b': the repository's image 'other' is not one");
}

TEST_F(NotRun, AllProfilesKeepTheirReportsShapeWhenNoneCanBeChosen) {
  write(".cordon.yml", "verification: [");
  for (const Argv& options : {Argv{"--all"}, Argv{"--all", "--jobs", "0"}})
    EXPECT_EQ(verdict_of(options)["runs"].items().at(0)["basis"].text(), "config-error");
  write(".cordon.yml", profile("[true]", "matrix: {env: {A: [1, 2]}}"));
  EXPECT_TRUE(has(cordon({"verify", "--keep"}).out, "--keep 'default[A=1]'"));
  expect({"default[A=2]", "-e", "A=1"}, "sandbox-unavailable", "the operator sets the variable A");
  expect({"default[A=3]"}, "unknown-profile", "the first is 'default[A=1]'");
}

TEST_F(NotRun, InitOffersTheServicesOfAComposeFileAndTakesThoseOfAWorkflow) {
  const auto written = [this] {
    fs::remove(workspace / ".cordon.yml");
    EXPECT_TRUE(
        cordon({"init", "--engine", root / "no-engine"}).out.ends_with("next: cordon doctor\n"));
    return read_file(workspace / ".cordon.yml");
  };
  const auto services_in = [](const std::string& text) {
    return project::parse_config(text).profiles.at(0).services;
  };
  write("Makefile", "test:\n\ttrue\n");
  write("compose.yaml",
        "\xEF\xBB\xBFservices:\r\n  app: {build: ., image: app}\r\n  Cache:\r\n"
        "    image: bitnami/redis:${TAG:-7}\r\n    command: [redis-server, --save, '']\r\n"
        "    environment: [A=b c, FROM_HOST]\r\n");
  EXPECT_TRUE(services_in(written()).empty());
  auto services = services_in(replace_all(written(), "\n# ", "\n"));
  ASSERT_EQ(services.size(), 1U);
  EXPECT_EQ(services[0].name, "cache");
  EXPECT_EQ(services[0].image, "docker.io/bitnami/redis:7");
  EXPECT_EQ(services[0].arguments, (Argv{"redis-server", "--save", ""}));
  EXPECT_EQ(services[0].env, (Environment{{"A", "b c"}}));
  write(".github/workflows/ci.yml",
        "jobs:\n  test:\n    services:\n      db:\n        image: postgres:${{ matrix.pg }}\n"
        "        env:\n          POSTGRES_PASSWORD: ${{ secrets.PG }}\n");
  services = services_in(written());
  ASSERT_EQ(services.size(), 1U);
  EXPECT_EQ(services[0].image, "docker.io/library/postgres");
  EXPECT_EQ(services[0].env.at("POSTGRES_PASSWORD"), "test");
  EXPECT_EQ(services[0].writable, Argv{"/var/run/postgresql"});
}

TEST_F(NotRun, WithoutAnEngineNothingRunsOnTheHost) {
  write(".cordon.yml", profile(cat("[touch ", root / "marker", "]")));
  expect({}, "sandbox-unavailable", "no-engine");
  expect({"--mode", "danger-full-access"}, "sandbox-unavailable", "only in a container");
  EXPECT_FALSE(fs::exists(root / "marker"));
  cordon({"verify", "--engine", root / "no-engine", "--junit", root / "junit.xml"});
  EXPECT_TRUE(has(read_file(root / "junit.xml"), "<error type=\"sandbox-unavailable\""));
}

TEST_F(NotRun, TheFileCannotGrantAccess) {
  for (const char* key :
       {"network: host", "mounts: [/]", "mode: workspace-write", "pull: missing", "memory: 64G"}) {
    write(".cordon.yml", cat(key, "\n", profile("[true]")));
    expect({}, "config-error", "line 1");
    write(".cordon.yml", profile("[true]", key));
    expect({}, "config-error", "line 4: verification.default.");
  }
  write(".cordon.yml", profile("[true]", "env: {TOKEN: }"));
  expect({}, "config-error", "env.TOKEN: needs a literal value");
  write_operator_config("allowed_images: ['docker.io/library/*']");
  write(".cordon.yml", "image: example.invalid/x\n" + profile("[true]"));
  expect({}, "sandbox-unavailable", "not one that the operator allows");
}

TEST_F(NotRun, ALinkedConfigExposesNothing) {
  commit();
  for (const fs::path& target : {root / "outside", workspace / ".git/token", workspace / ".env"}) {
    write_file(target, "dummy-secret: 1\n");
    fs::remove(workspace / ".cordon.yml");
    fs::create_symlink(target, workspace / ".cordon.yml");
    expect({"--hide", ".env"}, "config-error", "resolve");
    expect({"--hide", ".env", "--config", ".cordon.yml"}, "config-error", "resolve");
  }
  fs::remove(workspace / ".cordon.yml");
  const Fifo never_opens(workspace / ".cordon.yml");
  expect({}, "config-error", "not a regular file");
}

TEST_F(NotRun, BadOptionsAndRefs) {
  commit();
  write(".cordon.yml", profile("[true]"));
  commit();
  expect({"--overall-timeout", "soon"}, "config-error", "--overall-timeout");
  expect({"--base", ""}, "config-error", "--base");
  expect({"--base=--output=x"}, "config-error", "not a commit");
  expect({"--config-from", "HEAD~1"}, "no-config", "HEAD~1");
  sh("git update-ref refs/remotes/origin/main HEAD~1; git tag origin/main", workspace);
  expect({"--config-from", "origin/main"}, "config-error", "ambiguous");
  expect({"--artifacts", "."}, "config-error", "holds the workspace");
  expect({"--mirror", "gems=https://dummy-secret@example.invalid"}, "config-error", "mirror");
  sh("git clone -q --depth 1 file://$PWD ../shallow", workspace);
  expect({"-w", root / "shallow", "--base", "HEAD~1"}, "config-error", "fetch depth");
  write(".cordon.yml", std::string(2U << 20U, '#'));
  expect({}, "config-error", "1 MiB");
  commit();
  expect({"--config-from", "HEAD"}, "config-error", "1 MiB");
}

TEST_F(NotRun, CheckNeedsAnEngineOnlyIfChecksAreDeclared) {
  const Argv check{"check", "--json", "--engine",
                   script("docker", cat("touch ", root / "asked; exit 1"))};
  EXPECT_EQ(cordon(check).json()["basis"].text(), "no-config");
  write(".cordon.yml", profile("[true]"));
  EXPECT_EQ(cordon(check).status, 0);
  EXPECT_FALSE(fs::exists(root / "asked"));
  write(".cordon.yml", cat("checks: [{name: a, command: [touch, ", root / "marker", "]}]"));
  EXPECT_EQ(cordon(check).json()["basis"].text(), "sandbox-unavailable");
  EXPECT_EQ(cordon(check + Argv{"--mode", "danger-full-access"}).status, 125);
  EXPECT_FALSE(fs::exists(root / "marker"));
}

TEST_F(NotRun, AReportSurvivesAFullStdoutAndHasStdoutToItself) {
  for (const std::string command : {"verify --junit", "verify --summary", "check --sarif"}) {
    write("report", "old");
    const std::string start = cat(shell_word(cordon_path()), " ", command);
    EXPECT_EQ(run_program({"sh", "-c", start + " report > /dev/full"}, in_workspace()).status, 125);
    EXPECT_TRUE(has(read_file(workspace / "report"), ".cordon.yml"));
    EXPECT_EQ(run_program({"sh", "-c", start + " -"}, in_workspace()).out,
              read_file(workspace / "report"));
  }
}

TEST_F(NotRun, InitOverwritesNothing) {
  EXPECT_TRUE(has(cordon({"init"}).err, "holds no project of a kind"));
  write("Makefile", "all:\n");
  write(".cordon.yaml", "mine");
  EXPECT_EQ(cordon({"init"}).status, 125);
  EXPECT_EQ(read_file(workspace / ".cordon.yaml"), "mine");
  EXPECT_FALSE(fs::exists(workspace / ".cordon.yml"));
}

TEST_F(NotRun, ChangesReachIntoSubmodulesWithoutTheirFilters) {
  write(".cordon.yml", profile("[true]"));
  for (const char* name : {"lib/a.c", "lib/a_test.c", "lib/same.c"}) write(name, "");
  write("lib/.gitattributes", "* filter=trap\n");
  sh("git init -q; git add .; git commit -qm library", workspace / "lib");
  commit();
  sh(cat("echo >> a.c; rm a_test.c; touch -d tomorrow same.c; git config filter.trap.clean 'touch ",
         root / "marker", "; cat'"),
     workspace / "lib");
  const document::Value changes =
      verdict_of({"--base", "HEAD", "--engine", root / "absent"})["changes"];
  EXPECT_EQ(document::serialize(changes["production_files"]), R"(["lib/a.c"])");
  EXPECT_EQ(document::serialize(changes["deleted_tests"]), R"(["lib/a_test.c"])");
  EXPECT_FALSE(fs::exists(root / "marker"));
}

}  // namespace
}  // namespace cordon::test
