// Many profiles and matrix cells in one verification.
#include "cordon/verify.hpp"
#include "support/each_engine.hpp"
#include "support/terminal.hpp"

namespace cordon::test {
namespace {

TEST_P(EachEngine, CellsRunAtOnceAndEachOnesOutputStaysWhole) {
  NEEDS(see_host_files);
  sh("mkdir -m 777 met", root);
  // None can end before all have begun.
  write(".cordon.yml", R"(
verification:
  default:
    matrix: {env: {N: [1, 2, 3]}}
    artifacts: [out]
    commands:
      - echo first $N; touch /met/$N; until [ $(ls /met | wc -l) = 3 ]; do sleep 0.05; done
      - echo second $N | tee out; test $N != 2
  other: {requires: [no-such-tool], commands: [true]}
)");
  const Ran ran = cordon({"verify", "--all", "-v", "--jobs", "4", "--mount-rw",
                          cat(root / "met", ":/met"), "--junit", root / "junit.xml", "--summary",
                          root / "summary.md", "--artifacts", root / "got"});
  EXPECT_EQ(ran.status, 1) << ran;
  for (const char* number : {"1", "2", "3"}) {
    const std::string rest = ran.out.substr(ran.out.find(cat("== default[N=", number, "]\n")));
    const std::string own = rest.substr(0, rest.find("\n\n"));
    EXPECT_TRUE(has(own, cat("  | first ", number)));
    EXPECT_TRUE(has(own, cat("  | second ", number)));
    EXPECT_EQ(read_file(root / cat("got/default_N=", number, "/out")),
              cat("second ", number, '\n'));
  }
  EXPECT_TRUE(has(ran.out,
                  "  default[N=1]: pass\n  default[N=2]: fail\n  default[N=3]: pass\n"
                  "  other: not_run (tool-missing)\n"
                  "fail: 4 cells: 2 passed, 1 failed, 1 did not run\n"));
  EXPECT_EQ(document::parse_xml(read_file(root / "junit.xml"))["testsuites"].members().size(), 4U);
  EXPECT_TRUE(has(read_file(root / "summary.md"), "- ` default[N=2] `: **fail**\n"));
}

TEST_P(AnyEngine, AMatrixChoosesImagesAndTheLibraryGivesTheDecidingCell) {
  NEEDS(see_host_files);
  write(".cordon.yml",
        profile("['test -x /usr/bin/python3']", cat("matrix: {image: [host, ", busybox, "]}\n")));
  const auto all = verdict_of({});
  EXPECT_EQ(all["status"].text(), "fail");
  EXPECT_EQ(all["runs"].items().at(0)["status"].text(), "pass");
  EXPECT_EQ(all["runs"].items().at(1)["image"].text(), busybox);
  EXPECT_EQ(all["runs"].items().at(1)["matrix"]["image"].text(), busybox);
  EXPECT_EQ(verdict_of({"default[image=host]"})["cell"].text(), "default[image=host]");

  Policy limited = policy(Mode::scratch);
  limited.allowed_images = {"host"};
  const Verdict verdict = verify(limited);
  EXPECT_EQ(verdict.reason.value_or(Reason()).code, Code::image_refused);
  EXPECT_TRUE(has(verdict.detail, "2 cells: 1 passed, 1 did not run. In default[image=localhost/"));
}

TEST_P(AnyEngine, CellsShareOneFetchEvenOneThatFails) {
  for (const char* ending : {"true", "false"}) {
    write(".cordon.yml",
          cat("environment: {base: host, fetch: {commands: ['touch got; ", ending, "']}}\n",
              profile("[test -e got]", "matrix: {env: {N: [1, 2, 3]}}\n")));
    const Ran ran = cordon({"verify", "--refresh", "--jobs", "2"});
    EXPECT_EQ(ran.status, ending[0] == 't' ? 0 : 125) << ran;
    EXPECT_TRUE(has(ran.err, "cordon: fetching"));
    EXPECT_EQ(ran.err.find("cordon: fetching"), ran.err.rfind("cordon: fetching")) << ran;
  }
}

TEST_P(AnyEngine, ATerminalShowsALineForEachCellAndCtrlCEndsThemAll) {
  write(".cordon.yml", cat(profile("['echo at $N; sleep 600']",
                                   "services: [db]\n    matrix: {env: {N: [1, 2, 3]}}\n"),
                           "services: {db: {command: sleep 600}}\n"));
  Terminal terminal({cordon_path(), "verify", "--jobs", "2"},
                    in_workspace({.env = {{"TERM", "xterm"}, {"NO_COLOR", "1"}}}));
  terminal.await("cordon: 0 of 3 cells done\r\n  default[N=1]  test ");
  terminal.await("s  at 1\r\n  default[N=2]  test ");
  terminal.await("s  at 2");
  terminal.type("\x03");
  terminal.await("not_run: 3 cells: 3 did not run");
  EXPECT_EQ(terminal.program.value().wait(), 125);
}

}  // namespace
}  // namespace cordon::test
