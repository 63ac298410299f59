// Drafts from a project's CI files, through the real tools.
#include "projects/project.hpp"
#include "support/package_source.hpp"

namespace cordon::test {
namespace {

constexpr const char* workflow_file = ".github/workflows/ci.yml";

std::string with_steps(const std::string& steps, const std::string& job = "") {
  return cat("on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n", job, "    steps:\n",
             steps);
}

std::string node_test(const std::string& body) {
  return cat("require('node:test')('it', async () => { const assert = require('assert'); ", body,
             " })");
}

TEST_P(Project, AWorkflowsVariablesFoldersAndStepsReachTheTests) {
  write_all(
      {{"app/package.json",
        R"({"scripts": {"build": "exit 1", "gen": "echo $MODE > made", "test": "node --test"}})"},
       {"app/a.test.js", node_test(R"(assert.equal(new Date('2020-01-01T12:00Z').getHours(), 6);
assert.equal(require('fs').readFileSync('made', 'utf8') + process.env.LATER, 'fast\nyes'); assert(!process.env.TOKEN))")},
       {workflow_file, with_steps(R"(      - uses: actions/checkout@v4
      - run: |
          export MODE=fast
          npm ci && npm run gen
          echo "LATER=yes" >> "$GITHUB_ENV"
      - run: npm test | tee log
      - run: npm publish
)",
                                  R"(    env: {TZ: America/Chicago, TOKEN: "${{ secrets.TOKEN }}"}
    defaults: {run: {working-directory: app}}
)")}});

  commit();
  EXPECT_TRUE(gives("pass"));
  const Ran ran = cordon({"init", "--build"}, caller);
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  EXPECT_TRUE(ran.out.ends_with("next: commit .cordon.yml\n")) << ran.out;
  write("app/a.test.js", node_test("assert.fail()"));
  EXPECT_TRUE(gives("fail"));
}

TEST_P(AnyEngineProject, WhatCiHasAndASandboxLacksIsNotBlamedOnTheChange) {
  for (const auto& [step, body, cause] : std::initializer_list<std::array<std::string, 3>>{
           {"curl -O https://data.invalid/a", "require('fs').statSync('a')", "curl -O"},
           {"echo", "await require('dns').promises.lookup('data.invalid')",
            "the network, which is closed"},
           {"echo",
            "await require('events').once(require('net').connect(5432, '127.0.0.1'), 'connect')",
            "'services'"}}) {
    start_project(
        {{"package.json", R"({"scripts": {"test": "node --test"}})"},
         {"a.test.js", node_test("")},
         {workflow_file, with_steps(cat("      - run: ", step, "\n      - run: npm test\n"))}});
    commit();
    write("a.test.js", node_test(body));
    EXPECT_TRUE(gives("fail")) << "HEAD passes without it";
    start_project(
        {{"package.json", R"({"scripts": {"test": "node --test"}})"},
         {"a.test.js", node_test(body)},
         {workflow_file, with_steps(cat("      - run: ", step, "\n      - run: npm test\n"))}});
    EXPECT_TRUE(gives("dependencies-missing"));
    EXPECT_TRUE(has(detail(), cause));
  }
}

TEST_P(AnyEngineProject, WhatAJobInstallsWithPipIsInALayer) {
  const PackageSource source(root);
  write_all(
      {{"test.sh",
        "python3 -c \"import importlib.metadata as m; assert m.version('greet') == '1.0.0'\""},
       {".gitlab-ci.yml",
        "unit:\n  script:\n    - pip install greet==1.0.0 flake8\n    - flake8\n    - sh "
        "test.sh\n"}});
  commit();
  EXPECT_TRUE(gives("pass", Argv{"--build"} + source.as_mirror()));
}

TEST_P(Lengthy, APackageThatWouldDownloadABrowserIsInstalledWithoutIt) {
  write(
      "package.json",
      R"({"devDependencies": {"puppeteer": "23.11.1"}, "scripts": {"test": "node -e \"require('puppeteer')\""}})");
  EXPECT_TRUE(gives("pass", {"--build"}));
}

// These two read from PyPI, where docopt 0.6.2 has no wheel.
TEST_P(Lengthy, AnOldCommitGetsThePackagesOfItsTimeAndDoesWithoutOneThatHasNoWheel) {
  write_all({{"requirements.txt", "six\ndocopt==0.6.2\n"},
             {"test_a.py",
              "import six, unittest\nclass A(unittest.TestCase):\n  def test(self): assert "
              "six.__version__ == '1.16.0'\n"},
             {workflow_file,
              with_steps("      - {uses: actions/setup-python@v5, with: {python-version: 3.x}}\n"
                         "      - run: pip install -r requirements.txt && python -m unittest\n")}});
  commit();
  on_host(
      "GIT_COMMITTER_DATE=2023-06-01T00:00Z git -c user.name=a -c user.email=a@example.invalid "
      "commit -q --amend --no-edit");
  EXPECT_TRUE(gives("pass", {"--build"}));
  write("test_b.py", "import docopt\n");
  EXPECT_TRUE(gives("dependencies-missing", {"--build"}));
  EXPECT_TRUE(has(detail(), "--allow-source"));
  EXPECT_TRUE(gives("pass", {"--build", "--allow-source"}));
}

TEST_P(Lengthy, ALockedPackageWithoutAWheelIsBuiltOffline) {
  write_all(
      {{"pyproject.toml", "[project]\nname = 'a'\nversion = '1'\ndependencies = ['docopt']\n"},
       {".cordon.yml", profile("[python3 -c 'import docopt']")},
       {"uv.lock", R"(version = 1
requires-python = ">=3.9"
[[package]]
name = "a"
version = "1"
source = {virtual = "."}
dependencies = [{name = "docopt"}]
[[package]]
name = "docopt"
version = "0.6.2"
source = {registry = "https://pypi.org/simple"}
[package.sdist]
url = "https://files.pythonhosted.org/packages/a2/55/8f8cab2afd404cf578136ef2cc5dfb50baa1761b68c9da1fb1e4eed343c9/docopt-0.6.2.tar.gz"
hash = "sha256:49b3a825280bd66b3aa83585ef59c4a8c82f2c8a522dbe754a8bc8d08c85c491"
)"}});
  EXPECT_TRUE(gives("pass", {"--build"}));
  write("uv.lock", replace_all(read_file(workspace / "uv.lock"), "sha256:49", "sha256:00"));
  EXPECT_TRUE(gives("sandbox-image-build-failed", {"--build"}));
  EXPECT_TRUE(has(detail(), "Hash mismatch"));
}

TEST_P(AnyEngineProject, AServerThatAStepStartsIsThereForTheTests) {
  write_all(
      {{"package.json", R"({"scripts": {"test": "node --test"}})"},
       {"a.test.js", node_test("assert((await fetch('http://127.0.0.1:8123/package.json')).ok)")},
       {workflow_file, with_steps(R"(      - run: |
          python3 -m http.server 8123 &
          until curl -s http://127.0.0.1:8123 > /dev/null; do sleep 0.1; done
      - run: npm test
)")}});
  EXPECT_TRUE(gives("pass"));
}

TEST_P(AnyEngineProject, InitsFilePassesPrettierWithAnySettings) {
  write_all({{"package.json", R"({"scripts": {"test": "prettier --check .cordon.yml"}})"},
             {".prettierrc",
              R"({"singleQuote": true, "tabWidth": 4, "printWidth": 30, "proseWrap": "always"})"},
             {workflow_file, with_steps("      - run: npm install -g prettier@3.3.3\n      - run: "
                                        "npm test -- --log-level log\n",
                                        "    env: {A: '*'}\n")}});
  commit();
  const Ran ran = cordon({"init", "--build"}, caller);
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
}

}  // namespace
}  // namespace cordon::test
