// Go, Cargo, CMake, Meson, Make, Maven and Gradle.
#include "projects/project.hpp"
#include "support/package_source.hpp"

namespace cordon::test {
namespace {

TEST_P(AnyEngineProject, GoAndCargoAreLentWhatTheyLockAndNothingElse) {
  const PackageSource source(root);
  caller.env.insert({{"GOPROXY", source.url("go")},
                     {"GONOSUMDB", "*"},
                     {"GOFLAGS", "-modcacherw"},
                     {"SSL_CERT_FILE", source.certificate},
                     {"CARGO_HTTP_CAINFO", source.certificate}});
  write_file(home / ".cargo/credentials.toml", "# dummy-secret");
  write_file(home / ".cargo/config.toml",
             cat("[source.crates-io]\nreplace-with = 'own'\n[source.own]\nregistry = 'sparse+",
                 source.url("cargo/"), "'\n"));
  for (const auto& [kind, test] : {std::pair("go", "p_test.go"), {"cargo", "src/lib.rs"}}) {
    SCOPED_TRACE(kind);
    // The caller's cache comes to hold both versions.
    for (const char* version : {"-1.0.1", "-1.0.0"}) {
      workspace = root / cat(kind, version);
      ASSERT_TRUE(gives("dependencies-missing", with_own_tools));
      follow_advice();
    }
    EXPECT_TRUE(gives("pass", with_own_tools));
    const Ran seen =
        cordon({"run", "--toolchain", "auto", "-c",
                cat("find /.lent /.cargo ", home, " -type f; grep -r dummy /.lent /.cargo")},
               caller);
    EXPECT_TRUE(has(seen.out, "1.0.0"));
    for (const char* other : {"1.0.1", "credentials", "dummy"}) EXPECT_TRUE(lacks(seen.out, other));
    if (std::string_view(kind) == "go") {
      const std::string sums = read_file(workspace / "go.sum");
      write("go.sum", replace_all(sums, "h1:", "h1:guessed"));
      EXPECT_EQ(cordon({"run", "--toolchain", "auto", "-c", "find /.lent/go"}, caller).out, "");
      write("go.sum", sums);
    }
    write(test, replace_all(read_file(workspace / test), "1.0.0", "planted"));
    EXPECT_TRUE(gives("fail", with_own_tools));
  }
  write("Cargo.toml", replace_all(read_file(workspace / "Cargo.toml"), "edition",
                                  "rust-version = '1.999'\nedition"));
  EXPECT_TRUE(gives("tool-missing", with_own_tools));
}

TEST_P(AnyEngineProject, AFailingTestIsFoundWhereverTheBuildSystemKeepsIt) {
  const std::string start = "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n";
  const std::string test =
      "enable_testing()\nadd_test(NAME t COMMAND test -e ${CMAKE_SOURCE_DIR}/good)\n";
  const ProjectFiles projects[] = {
      {{"CMakeLists.txt", start + "add_subdirectory(sub)\n"}, {"sub/CMakeLists.txt", test}},
      {{"CMakeLists.txt",
        cat(start, "option(P_BUILD_TESTS \"\" OFF)\nif(P_BUILD_TESTS)\n", test, "endif()\n")}},
      {{"CMakeLists.txt", cat(start, "if(ENABLE_TESTS)\n", test, "endif()\n")}},
      {{"meson.build",
        "project('p')\nif get_option('tests')\n"
        "test('t', find_program('test'), args: ['-e', meson.source_root() / 'good'])\nendif\n"},
       {"meson_options.txt", "option('tests', type: 'boolean', value: false)\n"}},
      {{"Makefile", "all:\n\ttouch built\ntests:\n\ttest -e built -a -e good\n"}}};
  for (const ProjectFiles& files : projects) {
    SCOPED_TRACE(files.begin()->second);
    start_project(files);
    EXPECT_TRUE(gives("fail", drafted));
    if (!files.contains("Makefile")) {
      EXPECT_EQ(last["tests"]["failed"].text(), "1");
    }
    write("good", "");
    EXPECT_TRUE(gives("pass", drafted));
  }
}

TEST_P(AnyEngineProject, WhatABuildSystemDeclaresAndLacksIsNotRun) {
  const ProjectFiles projects[] = {
      {{"CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nfind_package(absent REQUIRED)\n"}},
      {{"meson.build", "project('p')\ndependency('absent')\n"}},
      {{"pom.xml",
        "<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId>"
        "<artifactId>p</artifactId><version>1</version><dependencies><dependency>"
        "<groupId>g</groupId><artifactId>absent</artifactId><version>1</version>"
        "</dependency></dependencies></project>"}},
      {{"Makefile", "test:\n\tcat absent/file\n"},
       {".gitmodules", "[submodule \"absent\"]\npath = absent\nurl = ../absent\n"}}};
  for (const ProjectFiles& files : projects) {
    start_project(files);
    if (files.contains(".gitmodules")) fs::create_directory(workspace / "absent");
    EXPECT_TRUE(gives("dependencies-missing", drafted));
    EXPECT_TRUE(has(detail().substr(0, detail().find(';')), "absent"));
  }
  start_project({{"CMakeLists.txt", "cmake_minimum_required(VERSION 99.0)\n"}});
  EXPECT_TRUE(gives("tool-missing", drafted));
}

TEST_P(AnyEngineProject, WhatAFailedCommandCannotHaveNeededIsNoExcuse) {
  const ProjectFiles projects[] = {
      {{"CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nif(WIN32)\n"
        "find_package(absent REQUIRED)\nendif()\nmessage(FATAL_ERROR planted)\n"},
       {".cordon.yml", profile("[cmake -B b]")}},
      {{"meson.build",
        "project('p')\nif host_machine.system() == 'windows'\ndependency('absent')\nendif\n"
        "error('planted')\n"},
       {".cordon.yml", profile("[meson setup b]")}},
      {{"package.json", R"({"devDependencies": {"linter": "1"}})"},
       {"test.sh", "echo planted; exit 1\n"},
       {".cordon.yml", profile("[sh test.sh]")}}};
  for (const ProjectFiles& files : projects) {
    start_project(files);
    EXPECT_TRUE(gives("fail"));
    EXPECT_TRUE(has(detail(), "planted"));
  }
  start_project({{"Makefile", "test:\n\tabsent-runner tests\n"}});
  EXPECT_TRUE(gives("tool-missing", drafted));
}

TEST_P(AnyEngineProject, ADependencyOutsideTheWorkspaceGetsAdviceThatWorks) {
  write_file(root / "lib/go.mod", "module example.test/lib\n");
  write_file(root / "lib/lib.go", "package lib\n");
  start_project(
      {{"go.mod",
        "module p\nrequire example.test/lib v0.0.0\nreplace example.test/lib => ../lib\n"},
       {"p_test.go",
        "package p\nimport (\"testing\"; _ \"example.test/lib\")\n"
        "func TestA(*testing.T) {}\n"}});
  EXPECT_TRUE(gives("dependencies-missing", drafted));
  EXPECT_TRUE(has(detail(), cat("--workspace-path host --mount ", root / "lib")));
  EXPECT_TRUE(gives("pass", drafted + Argv{"--workspace-path", "host", "--mount", root / "lib"}));
}

TEST_P(AnyEngineProject, WithoutATestCommandEachVerdictSaysSo) {
  write("Makefile", "all:\n\ttrue\n");
  ASSERT_EQ(cordon({"init"}).status, 0);
  EXPECT_TRUE(has(read_file(workspace / ".cordon.yml"), "CI: 1"));
  EXPECT_TRUE(gives("pass"));
  EXPECT_TRUE(has(detail(), "no test was run"));
  EXPECT_TRUE(has(warnings(), "no test command"));
}

}  // namespace
}  // namespace cordon::test
