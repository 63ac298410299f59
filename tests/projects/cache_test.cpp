// Caches, with real build tools.
#include <random>
#include <set>

#include "projects/project.hpp"

namespace cordon::test {
namespace {

const Argv writing{"--cache", "write"};

std::string cache_of(const document::Value& verdict) {
  return document::serialize(verdict["cache"]);
}

TEST_P(Lengthy, RandomEditsAndCheckoutsGiveTheSameVerdictWithAndWithoutACache) {
  write_all(
      {{"Makefile",
        "test: build/test\n\tbuild/test\n"
        "build/test: $(patsubst %.c,build/%.o,$(wildcard *.c))\n\tcc -o $@ build/*.o\n"
        "build/%.o: %.c\n\tmkdir -p build; cc -MD -I. -Iinclude $(FLAG) -c -o $@ $<\n"
        "-include build/*.d\nFLAG = -DFLAG=0\n"},
       {"include/h.h", "#define H 0\n"},
       {"a.c", "int a = 0;\n"},
       {"main.c",
        "#include <h.h>\nextern int a;\nint b;\nint main() { return (a + b + H + FLAG) % 3; }\n"},
       {".cordon.yml", profile("[make]", "cache: [build]")}});
  commit();
  const Argv edits{"echo 'int a = N;' > a.c",
                   "echo 'int a = N;' > a.c; touch -d 2001-01-01 a.c",
                   "echo '#define H N' > include/h.h; touch -d 2001-01-01 include/h.h",
                   "echo '#define H N' > h.h; touch -d 2001-01-01 h.h",
                   "echo 'extern int b; __attribute__((constructor)) void f() { b = N; }' > b.c",
                   "rm -f b.c h.h",
                   "sed -i 's/DFLAG=./DFLAG=N/' Makefile",
                   "git read-tree -u --reset HEAD~N || :; touch -d 2002-02-02 *.c"};
  std::mt19937 random(1);
  int restored = 0;
  std::set<std::string> statuses;
  for (int round = 0; round < 16; ++round) {
    const auto cached = verdict_of(writing);
    EXPECT_EQ(cached["status"].text(), verdict_of({})["status"].text())
        << round << cache_of(cached);
    EXPECT_EQ(cached["cache"]["saved"].is_true(), cached["status"].text() == "pass");
    restored += cached["cache"]["restored"].is_true() ? 1 : 0;
    statuses.insert(cached["status"].text());
    sh(replace_all(edits[random() % edits.size()], "N", cat(random() % 3 + 1)), workspace);
    commit();
  }
  EXPECT_GT(restored, 3);
  EXPECT_EQ(statuses, (std::set<std::string>{"fail", "pass"}));
}

TEST_P(Project, AFreshCloneBuildsOnlyWhatChangedAndOnlyAWriterChangesTheCache) {
  write_all({{"CMakeLists.txt",
              "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nenable_testing()\n"
              "add_executable(t main.c other.c)\nadd_test(t t)\n"},
             {"main.c", "int main(void) { return 0; }\n"},
             {"other.c", "int other;\n"}});
  ASSERT_EQ(cordon({"init"}).status, 0);
  commit();
  const Argv named{"--cache-project", host::new_id()};
  EXPECT_EQ(cache_of(verdict_of(named + writing)),
            R"({"restored":false,"saved":true,"detail":"there is none yet","commit":null})");
  sh("git clone -q project clone; echo '// edited' >> clone/main.c", root);
  workspace = root / "clone";
  for (int round = 0; round < 2; ++round) {
    const auto verdict = verdict_of(named + Argv{"--cache", "read"});
    EXPECT_EQ(cache_of(verdict), cat(R"({"restored":true,"saved":false,"detail":null,"commit":")",
                                     sh("git rev-parse HEAD", workspace), R"("})"));
    const std::string built = verdict["compile"].items().at(1)["stdout"]["text"].text();
    EXPECT_TRUE(has(built, "main.c"));
    EXPECT_TRUE(lacks(built, "other.c"));
  }
  EXPECT_TRUE(verdict_of(named)["cache"].is_null());
  EXPECT_TRUE(has(cache_of(verdict_of({"--cache", "read"})), "none yet"));
  EXPECT_TRUE(has(cache_of(verdict_of(named + Argv{"--cache", "read", "-e", "CFLAGS=-O2"})),
                  "have changed"));
}

TEST_P(AnyEngineProject, ACacheHoldsWhatTheBuildWroteAndNothingOfATests) {
  // Each test fails if it finds what it left, and the build says when it compiles.
  const std::string test = "test ! -e left && touch left";
  const std::tuple<ProjectFiles, const char*, const char*> projects[] = {
      {{{"Makefile", cat("test: build/t\n\tcd build && ", test,
                         "\nbuild/t: src\n\tmkdir -p build; touch $@; echo Compiling\n")},
        {"src", ""}},
       "[make test]",
       "cache: [build]"},
      {{{"CMakeLists.txt", cat("cmake_minimum_required(VERSION 3.16)\nproject(p "
                               "NONE)\nenable_testing()\nadd_test(t sh -c \"",
                               test,
                               "\")\n"
                               "add_custom_command(OUTPUT t COMMAND touch t COMMENT "
                               "Compiling)\nadd_custom_target(a ALL DEPENDS t)\n")}},
       "[cmake -B build, cmake --build build, ctest --test-dir build, 'true']",
       "cache: [build]"},
      {{{"Cargo.toml", "[package]\nname = 'a'\nversion = '1.0.0'\n"},
        {"src/lib.rs", R"(#[test] fn a() { std::fs::create_dir("target/left").unwrap() })"}},
       "[cargo test --offline]",
       "cache: [target]"}};
  for (const auto& [files, commands, cache] : projects) {
    SCOPED_TRACE(commands);
    start_project(files);
    write(".cordon.yml", profile(commands, cache));
    ASSERT_TRUE(gives("pass", writing));
    EXPECT_TRUE(gives("pass", {"--cache", "read"}));
    EXPECT_TRUE(last["cache"]["restored"].is_true()) << cache_of(last);
    for (const document::Value& command : last["commands"].items())
      EXPECT_TRUE(
          lacks(command["stdout"]["text"].text() + command["stderr"]["text"].text(), "Compiling"));
  }
  write(".cordon.yml", profile("[./build-and-test || true]", "cache: [target]"));
  EXPECT_TRUE(gives("pass", writing));
  EXPECT_TRUE(has(warnings(), "build in the profile's 'compile'"));
}

TEST_P(Project, ACacheOfAnotherBranchOrOfAReplacedProgramIsNotUsed) {
  write(".cordon.yml", profile("['true']", "cache: [build]\n    setup: [mkdir -p build]"));
  commit();
  on_host(
      "git checkout -qb side; git -c user.name=a -c user.email=a@a commit -qm side --allow-empty");
  write_file(root / "tools/libexec/cc1", "one", 0755);
  fs::create_directory(root / "tools/bin");
  const Argv tools{"--toolchain", root / "tools"};
  const Argv reading = tools + Argv{"--cache", "read"};
  ASSERT_TRUE(gives("pass", tools + writing));
  on_host("git checkout -q main");
  EXPECT_TRUE(has(cache_of(verdict_of(reading, caller)),
                  sh("git rev-parse --short=12 side", workspace) + ", which saved it"));
  EXPECT_TRUE(verdict_of(reading + Argv{"--base", "side"}, caller)["cache"]["restored"].is_true());
  on_host("git checkout -q side; echo two > ../tools/libexec/cc1");
  EXPECT_TRUE(has(cache_of(verdict_of(reading, caller)), "its tools"));
}

TEST_P(AnyEngineProject, ACacheReplacesNoTrackedFileAndKeepsToItsLimit) {
  write("build/tracked", "own\n");
  write(".cordon.yml",
        profile("['grep own build/tracked; ls build ~/c', 'echo x | tee build/tracked build/made "
                "build/r.xml; mkdir -p ~/c/d', 'git diff-files --quiet .cordon.yml && touch "
                "build/of-a-test']",
                "cache: [build, ~/c]\n    artifacts: ['build/*.xml']\n    setup: [mkdir -p ~/c]"));
  commit();
  ASSERT_TRUE(gives("pass", writing));
  sh("touch .cordon.yml; git status", workspace);
  ASSERT_TRUE(gives("pass", writing));
  EXPECT_EQ(last["commands"].items()[0]["stdout"]["text"].text(),
            "own\n/home/cordon/c:\nd\n\nbuild:\nmade\ntracked\n");
  write("build/made", "now tracked\n");
  write_operator_config("cache_limit: 100");
  ASSERT_TRUE(gives("pass", writing));
  EXPECT_TRUE(has(cache_of(last), "'build/made' is new, and in its way"));
  EXPECT_TRUE(has(warnings(), "the cache was not saved"));
}

}  // namespace
}  // namespace cordon::test
