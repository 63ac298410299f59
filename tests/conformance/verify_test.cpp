// cordon verify: verdicts, changes and artifacts.
#include <csignal>

#include "cordon/verify.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

TEST_P(Core, AProfilePassesInOneContainerOnACopy) {
  NEEDS(see_host_files);
  write(".cordon.yml", profile("['echo $A $CORDON_VERIFICATION \"[$CORDON_CHANGED_TEST_FILES]\" > "
                               "made', ' ', null, cat made, true]",
                               "env: {A: $HOME, CORDON_VERIFICATION: 0}"));
  const document::Value verdict = verdict_of({});
  EXPECT_EQ(verdict["status"].text(), "pass");
  ASSERT_EQ(verdict["commands"].items().size(), 3U);
  EXPECT_EQ(verdict["commands"].items()[1]["command"].text(), "cat made");
  EXPECT_EQ(verdict["commands"].items()[1]["stdout"]["text"].text(), "$HOME 1 []\n");
  EXPECT_EQ(verdict["image"].text(), "host");
  EXPECT_FALSE(fs::exists(workspace / "made"));
}

TEST_P(AnyEngine, EachKindOfFailNamesItsCommand) {
  const std::tuple<const char*, Argv, const char*> cases[] = {
      {"exit 125", {}, "exited with 125"},
      {"kill -ABRT $$", {}, "was killed by SIGABRT"},
      {"sleep 100", {"--timeout", "1s"}, "timed out after 1s"},
      {"sleep 100", {"--overall-timeout", "1s"}, "the overall budget of 1s ran out"},
      {"yes", {"--kill-after-output", "1K"}, "wrote more than 1K"},
  };
  for (const auto& [command, options, words] : cases) {
    // The file cannot raise the operator's timeout.
    write(".cordon.yml", profile(cat("[true, '", command, "', echo never]"), "timeout: 1h"));
    const document::Value verdict = verdict_of(options);
    EXPECT_EQ(verdict["status"].text(), "fail") << command;
    EXPECT_TRUE(has(verdict["detail"].text(), "command 2 of 3"));
    EXPECT_TRUE(has(verdict["detail"].text(), words));
    EXPECT_EQ(document::serialize(verdict["not_reached"]), R"(["echo never"])");
  }
  write(".cordon.yml", profile("[sleep 100]", "timeout: 200ms"));
  EXPECT_TRUE(has(verdict_of({})["detail"].text(), "timed out after 200ms"));
}

TEST_P(EachEngine, RunningOutOfMemoryIsFail) {
  NEEDS(limit_memory);
  write(".cordon.yml", profile(R"(["python3 -c 'b = b\"x\" * (256 << 20)'"])"));
  const document::Value verdict = verdict_of({"--memory", "64M"});
  EXPECT_EQ(verdict["status"].text(), "fail");
  EXPECT_TRUE(has(verdict["detail"].text(), "ran out of memory"));
}

TEST_P(AnyEngine, DetailHasTheRealEndOfTheOutput) {
  write(".cordon.yml", profile("['yes é | head -c 300000; echo the end; false']"));
  const std::string detail = verdict_of({})["detail"].text();
  std::string end;
  for (int i = 0; i < 24; ++i) end += "é\n";
  EXPECT_TRUE(detail.ends_with("ends with:\n" + end + "the end\n")) << detail;
  EXPECT_TRUE(has(detail, "bytes of its output were dropped"));
}

TEST_P(AnyEngine, AToolThatOnlyTheHostHasIsNamedWithItsRemedy) {
  NEEDS(see_host_files);
  write_file(root / "sdk/bin/mytool", "#!/bin/sh\n", 0755);
  write(".cordon.yml", profile("[mytool]"));
  const document::Value verdict =
      verdict_of({}, {.env = {{"PATH", cat(root / "sdk/bin", ":", std::getenv("PATH"))}}});
  EXPECT_EQ(verdict["basis"].text(), "tool-missing");
  EXPECT_TRUE(has(verdict["detail"].text(), cat("--toolchain ", root / "sdk", ", or --image")));
  EXPECT_EQ(verdict_of({"--toolchain", root / "sdk"})["status"].text(), "pass");
}

TEST_P(EachEngine, ALostOrCancelledSandboxIsNotRunAndListsWhatPassed) {
  NEEDS(see_host_files);
  for (const std::string basis : {"sandbox-lost", "cancelled"}) {
    Fifo heart(root / basis);
    write(".cordon.yml", profile("[true, yes > /heart]"));
    Running running = start_cordon({"verify", "--json", "--job", root.filename().native() + " 7",
                                    "--mount", cat(heart.path(), ":/heart")});
    heart.expect_ticking();
    const std::string id =
        engine({"ps", "--quiet", "--filter", cat("label=cordon.job=", root.filename(), " 7")});
    EXPECT_NE(id, "");
    if (basis == "cancelled") running.signal(SIGINT);
    if (basis != "cancelled") run_program({engine_name(), "rm", "--force", id});
    const Ran ran = running.finish();
    EXPECT_EQ(ran.status, 125);
    EXPECT_EQ(ran.json()["basis"].text(), basis);
    EXPECT_EQ(brief(ran.json()["commands"].items().at(0)), "exited 0");
  }
}

TEST_P(AnyEngine, TheImageIsChosenInOrderAndTheChoiceIsExplained) {
  NEEDS(see_host_files);
  write(".cordon.yml", cat("image: ", busybox, "\n", profile("[true]")));
  const document::Value own = verdict_of({});
  EXPECT_EQ(own["commands"].items().at(0)["sandbox"]["image"].text(), busybox);
  EXPECT_TRUE(has(own["image_reason"].text(), "repository"));
  EXPECT_EQ(verdict_of({}, {.env = {{"CORDON_IMAGE", "host"}}})["image"].text(), "host");
  EXPECT_EQ(verdict_of({"--image", "host"}, {.env = {{"CORDON_IMAGE", "other"}}})["image"].text(),
            "host");
  write_operator_config("allowed_images: ['localhost/*']\n");
  EXPECT_EQ(verdict_of({})["status"].text(), "pass");
  write(".cordon.yml", "image: localhost/absent\n" + profile("[true]"));
  EXPECT_EQ(verdict_of({})["reason"]["code"].text(), "image-missing");
}

TEST_P(AnyEngine, AChangeCannotWeakenAConfigFromARef) {
  write(".cordon.yml", profile("[test -e required]"));
  commit();
  write(".cordon.yml", profile("[true]"));
  EXPECT_EQ(verdict_of({})["status"].text(), "pass");
  EXPECT_EQ(verdict_of({"--config-from", "main"})["status"].text(), "fail");
  write_file(root / "operators.yml", profile("[false]"));
  EXPECT_EQ(verdict_of({"--config", root / "operators.yml"})["status"].text(), "fail");
}

TEST_P(AnyEngine, BaseTellsTheCommandsWhatChanged) {
  for (const char* name : {"a_test.go", "gone.spec.ts", "same_test.go", "lib.c"}) write(name, name);
  write(".cordon.yml",
        profile(
            R"(['echo "$CORDON_CHANGED_TEST_FILES"', 'echo "$CORDON_CHANGED_PRODUCTION_FILES"'])"));
  write(".gitattributes", "* filter=trap diff=trap\n");
  commit();
  sh("git checkout -q -b base; touch later.c; git add .; git commit -qm later; git checkout -q "
     "main\n"
     "git rm -q gone.spec.ts; echo >> lib.c; git commit -qam change\n"
     "echo >> a_test.go; touch -d tomorrow same_test.go; mkdir tests; touch 'tests/new é.py' new.c",
     workspace);
  const std::string trap = script("trap", cat("touch ", root / "marker", "; cat"));
  sh(cat("for key in filter.trap.clean filter.trap.process diff.trap.textconv diff.external "
         "core.fsmonitor; do git config $key ",
         trap, "; done; cp ", trap, " .git/hooks/post-index-change"),
     workspace);
  const std::string index = read_file(workspace / ".git/index");

  const document::Value verdict = verdict_of({"--base", "base"});
  EXPECT_EQ(verdict["commands"].items().at(0)["stdout"]["text"].text(),
            "a_test.go\ntests/new é.py\n");
  EXPECT_EQ(verdict["commands"].items().at(1)["stdout"]["text"].text(), "lib.c\nnew.c\n");
  EXPECT_EQ(document::serialize(verdict["changes"]["modified_tests"]), R"(["a_test.go"])");
  EXPECT_EQ(document::serialize(verdict["changes"]["deleted_tests"]), R"(["gone.spec.ts"])");
  EXPECT_FALSE(fs::exists(root / "marker")) << "git ran a program of the repository's";
  EXPECT_TRUE(read_file(workspace / ".git/index") == index);
}

TEST_P(EachEngine, ArtifactsComeOutWithoutFollowingALink) {
  write(".cordon.yml",
        profile("['mkdir -p out/deep out/.git; echo report | tee out/deep/a.xml out/.git/config "
                "b.xml c.txt; "
                "ln -s /etc/passwd out/link; ln -s /etc etc; truncate -s 2G out/huge; false']",
                "artifacts: [out, '*.xml', etc/passwd]"));
  write_file(root / "victim", "untouched");
  fs::create_directories(root / "artifacts");
  fs::create_symlink(root / "victim", root / "artifacts/b.xml");
  const document::Value verdict = verdict_of({"--artifacts", root / "artifacts"});
  EXPECT_EQ(verdict["status"].text(), "fail");
  EXPECT_EQ(document::serialize(verdict["artifacts"]), R"(["b.xml","out/deep/a.xml"])");
  EXPECT_EQ(sh("find . ! -type d -printf '%p %y %s\\n' | sort", root / "artifacts"),
            "./b.xml f 7\n./out/deep/a.xml f 7");
  EXPECT_EQ(read_file(root / "victim"), "untouched");
  for (const char* note :
       {"'out/link' is not", "'out/huge' is past the limit", "nothing matches 'etc/passwd'"}) {
    EXPECT_TRUE(has(document::serialize(verdict["warnings"]), note));
  }
}

TEST_P(AnyEngine, ReportsKeepOutputAsText) {
  write(".cordon.yml",
        profile(R"(['printf "::error::a\n]]><&\"\0\377\033[2J"; false', echo never])"));
  const Ran ran = cordon({"verify", "--junit", root / "junit.xml"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_TRUE(has(ran.out, "s  printf"));
  EXPECT_TRUE(has(ran.out, "\n  | ::error::a\n"));
  EXPECT_TRUE(lacks(ran.out, "\033"));
  EXPECT_EQ(sh("python3 -c 'import xml.etree.ElementTree as x; s = "
               "x.parse(\"junit.xml\").find(\"testsuite\")\n"
               "print(s.get(\"tests\"), s.get(\"failures\"), s.get(\"skipped\"), "
               "s.find(\"*/system-out\").text)'",
               root),
            "2 1 1 ::error::a\n]]><&\"\\x00\\xff\\x1b[2J");
  const Argv on_terminal{"script", "-qc", shell_word(cordon_path()) + " verify", "/dev/null"};
  EXPECT_TRUE(has(run_program(on_terminal, in_workspace({.env = {{"SHELL", "/bin/sh"}}})).out,
                  "\033[1;31mfail"));
  EXPECT_TRUE(lacks(
      run_program(on_terminal, in_workspace({.env = {{"SHELL", "/bin/sh"}, {"NO_COLOR", "1"}}}))
          .out,
      "\033[1"));
}

TEST_P(AnyEngine, BisectFindsTheBadCommitAndSkipsABrokenConfig) {
  std::string first_bad;
  for (int number = 1; number <= 7; ++number) {
    write(".cordon.yml", number == 4 ? "verification: [" : profile("['test $(cat number) -lt 6']"));
    write("number", cat(number));
    commit();
    if (number == 6) first_bad = sh("git rev-parse HEAD", workspace);
  }
  const std::string log = sh(cat("git bisect start HEAD HEAD~6; git bisect run ",
                                 shell_word(cordon_path()), " verify; git bisect log"),
                             workspace);
  EXPECT_TRUE(has(log, first_bad + " is the first bad commit"));
  EXPECT_TRUE(has(log, "git bisect skip"));
}

TEST_P(EachEngine, AnInstalledNodeModulesIsBorrowedAndItsWritesAreThrownAway) {
  write(".gitignore", "node_modules\n");
  write("package-lock.json", "{}\n");
  write("package.json", "{}\n");
  write(".cordon.yml",
        profile("[cat node_modules/module own/a/node_modules/module, touch node_modules/made]"));
  write("own/a/package.json", "{}\n");
  commit();
  write("own/a/node_modules/module", "");
  write("node_modules/module", "");
  EXPECT_EQ(verdict_of({})["status"].text(), "pass");
  EXPECT_FALSE(fs::exists(workspace / "node_modules/made"));

  sh("git worktree add -q ../linked", workspace);
  const Argv lent{"-w", root / "linked", "--host-project", workspace};
  EXPECT_EQ(verdict_of(lent)["status"].text(), "pass");
  write_file(root / "linked/yarn.lock", "");
  EXPECT_EQ(verdict_of(lent)["basis"].text(), "dependency-drift");
  fs::remove(root / "linked/yarn.lock");

  sh("git add -f node_modules", workspace);
  EXPECT_TRUE(has(document::serialize(verdict_of(lent)["warnings"]), "git tracks it"));
  fs::create_directory_symlink(workspace / "node_modules", root / "linked/node_modules");
  const document::Value linked = verdict_of({"-w", root / "linked"});
  EXPECT_EQ(linked["status"].text(), "fail");
  EXPECT_TRUE(has(document::serialize(linked["warnings"]), "is a link"));
}

TEST_P(AnyEngine, InitWritesAProfileThatPasses) {
  NEEDS(see_host_files);
  const std::map<std::string, std::map<std::string, std::string>> projects{
      {"Make", {{"Makefile", "all:\n\ttouch built\ncheck:\n\ttest -e built\n"}}},
      {"CMake",
       {{"CMakeLists.txt",
         "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nenable_testing()\nadd_test(t "
         "true)\n"}}},
      {"Python",
       {{"pyproject.toml", ""},
        {"tests/test_a.py",
         "import unittest\nclass A(unittest.TestCase):\n  def test(self): pass\n"}}}};
  for (const auto& [kind, files] : projects) {
    workspace = root / kind;
    for (const auto& [name, content] : files) write(name, content);
    const Ran ran = cordon({"init"});
    EXPECT_TRUE(has(ran.out, "for " + kind));
    EXPECT_TRUE(has(ran.out, "the sandbox has all of them"));
    EXPECT_EQ(verify(policy(Mode::scratch)).status, Verdict::Status::pass) << kind;
  }
  fs::remove(workspace / ".cordon.yml");
  EXPECT_TRUE(has(cordon({"init", "--image", busybox}).out, "'python3' is missing in the sandbox"));
}

}  // namespace
}  // namespace cordon::test
