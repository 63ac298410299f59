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
