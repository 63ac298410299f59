// What tests/plans cannot pin of a draft from CI: the file, its other profiles, and the limits.
#include "environment/resolve.hpp"
#include "project/load.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

class FromCi : public Fixture {
 protected:
  FromCi() { write("package.json", R"({"scripts": {"test": "jest", "e2e": "playwright test"}})"); }

  void workflow(const std::string& jobs) const {
    write(".github/workflows/ci.yml", "on: pull_request\njobs:\n" + jobs);
  }
  environment::Draft draft(environment::Extent extent = environment::Extent::all_profiles) const {
    return environment::draft(environment::read_facts({.workspace = workspace}, {}, extent));
  }
  std::string written(environment::Extent extent = environment::Extent::all_profiles) const {
    const environment::Draft made = draft(extent);
    return project::to_yaml(made.config, made.remarks);
  }
  std::string cells() const {
    return join(
        mapped(project::all_cells(project::parse_config(written(environment::Extent::all_cells))),
               &project::Cell::name),
        " ");
  }
  static std::string on_node(const std::string& matrix, const std::string& more = "") {
    return cat("  test:\n    strategy: {matrix: ", matrix,
               "}\n    env: {TZ: '${{ matrix.zone }}'}\n    steps:\n",
               "      - {uses: actions/setup-node@v4, with: {node-version: '${{ matrix.node "
               "}}'}}\n      - run: npm test",
               more, "\n");
  }
};

TEST_F(FromCi, EachCellLeavesOutTheTestsThatNeedTheNetwork) {
  write("pyproject.toml", "[tool.pytest.ini_options]\nmarkers = ['network: needs it']\n");
  write("tests/test_a.py", "def test_a(): pass");
  workflow(
      "  test:\n    strategy: {matrix: {zone: [a, b]}}\n    env: {TZ: '${{ matrix.zone }}'}\n    "
      "steps: [run: pytest]\n");
  EXPECT_TRUE(has(written(environment::Extent::all_cells), "not network"));
}

TEST_F(FromCi, TheFileSaysWhereEachPartCameFrom) {
  workflow(R"(  test:
    env: {TZ: UTC}
    services:
      db: {image: "postgres:17", ports: ["5433:5432"], options: --health-cmd pg_isready --privileged}
    steps:
      - run: sudo apt-get install -y libfoo2t64
      - run: npm test
  browser:
    steps: [run: npm run e2e]
)");
  EXPECT_EQ(written(),
            R"(# 'cordon verify' runs this in a copy of the repository, without a network.
verification:
  default:
    requires: [node, npm]
    services: [db]
    commands:
      # From .github/workflows/ci.yml:9
      - npm test
    tests: required
    # From .github/workflows/ci.yml:4
    env:
      CI: true
      TZ: UTC
  browser:
    requires: [node, npm]
    commands:
      # From .github/workflows/ci.yml:11
      - npm run e2e
    tests: required
    env:
      CI: true
environment:
  # From .github/workflows/ci.yml:8
  packages: [libfoo2]
services:
  # From .github/workflows/ci.yml:6
  db:
    image: docker.io/library/postgres:17
    env:
      PGPORT: 5433
    writable: [/var/run/postgresql]
    ready:
      port: 5433
      command: pg_isready
)");
}

TEST_F(FromCi, AMatrixIsWrittenWithJustItsCells) {
  workflow(on_node("{node: [20, 22], zone: [UTC, EST]}"));
  EXPECT_EQ(cells(),
            "default[node=22,TZ=UTC] default[node=22,TZ=EST] default[node=20,TZ=UTC] "
            "default[node=20,TZ=EST]");
  workflow(
      on_node("{node: [20, 22, nightly], zone: [UTC, EST], exclude: [{node: 20, zone: EST}]}"));
  EXPECT_EQ(cells(), "default[node=22] default[node=20] default-2[node=22]");
  workflow(on_node("{node: [20, 22]}", " -- --on=${{ matrix.node }}"));
  EXPECT_EQ(cells(), "default[node=22] default-2[node=20]");
}

TEST_F(FromCi, AnyTextStaysWhatItWas) {
  const std::string odd = "a: #b 'c' \"d\" {e}";
  workflow(cat("  test:\n    env:\n      A: |-\n        ", odd,
               "\n      B: \"x\\ny\\u202e\"\n    steps:\n      - run: |\n",
               "          for i in 1; do\n            npm test -- 'a: #b'\n          done\n"));
  const project::Profile profile = project::parse_config(written()).profiles.at(0);
  EXPECT_EQ(profile.env,
            (Environment{{"A", odd}, {"B", cat("x\ny\xe2\x80", '\xae')}, {"CI", "true"}}));
  EXPECT_EQ(profile.commands.at(0).run, "for i in 1; do\n  npm test -- 'a: #b'\ndone");
}

TEST_F(FromCi, WhatIsPastALimitIsNamedAndTheUsualDraftStays) {
  std::string steps;
  for (int i = 0; i < 20; ++i) steps += "    - uses: ./.github/again\n";
  write(".github/again/action.yml", "runs:\n  using: composite\n  steps:\n" + steps);
  for (int level = 0; level < 9; ++level)
    write(
        cat(".github/a", level, "/action.yml"),
        "runs:\n  using: composite\n  steps:\n" + replace_all(steps, "again", cat("a", level + 1)));
  write(".github/a9/action.yml", "runs: {using: composite, steps: []}");
  for (const auto& [jobs, problem] : std::initializer_list<std::pair<std::string, const char*>>{
           {"  test: {steps: [uses: ./.github/again]}", "more than 10 deep"},
           {"  test: {steps: [uses: ./.github/a0]}", "over 64 MiB"},
           {"  test: {uses: ./.github/workflows/ci.yml}", "more than 10 deep"},
           {"  test: {steps: [run: 'npm test ${{ a b }}']}", "cannot be read"},
           {"  test: {steps: [run: \"npm test \\x02\"]}", "control character"},
           {"  test: {env: {A: \"\\0\"}, steps: [run: npm test]}",
            "a config could not say the same"},
           {"  test: [", "line 3: not valid YAML"}}) {
    workflow(jobs);
    const environment::Draft made = draft();
    EXPECT_TRUE(has(join(made.notes, "\n"), problem)) << jobs;
    EXPECT_EQ(made.config.profiles.at(0).commands.at(0).source, "package.json");
  }
}

TEST_F(FromCi, NoFileOutsideTheRepositoryOrHiddenInItIsRead) {
  write_file(root / "outside/action.yml",
             "runs: {using: composite, steps: [run: npm test outside]}");
  fs::create_symlink(root / "outside", workspace / "link");
  workflow(
      "  test: {steps: [uses: ./../outside, uses: ./link, run: docker compose up -d, run: npm "
      "test]}");
  write("compose.yml",
        "services: {db: {image: postgres, env_file: .env, environment: {A: '${KEY}'}}}");
  commit();
  write(".env", "KEY=hunter2\n");
  EXPECT_TRUE(has(written(), "A: test"));
  EXPECT_FALSE(contains_any(written(), {"hunter2", "outside"}));
}

TEST_F(FromCi, ATrustedCommitsWorkflowCountsWithItsConfig) {
  write(".cordon.yml", profile("[npm test]"));
  workflow(on_node("{node: [22]}"));
  commit();
  workflow(on_node("{node: [8]}"));
  const auto version_with = [&](const std::string& ref) {
    const Policy policy = project::sandboxed_policy({.workspace = workspace}, Mode::scratch);
    const auto plan =
        environment::plan_project(policy, {}, project::load_config(policy, {.git_ref = ref}, {}));
    return environment::plan_in(workspace, plan).tools.at(0).version;
  };
  EXPECT_EQ(version_with(""), "8");
  EXPECT_EQ(version_with("HEAD"), "22");
}

}  // namespace
}  // namespace cordon::test
