// Input and output.
#include <csignal>
#include <random>

#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

TEST_P(Core, BinaryInputComesBackByteForByte) {
  std::mt19937 random(1);
  std::string input = "\x10\x11";  // Podman's detach keys.
  while (input.size() < (5U << 20U)) input += static_cast<char>(random());
  const Ran ran = cordon({"run", "-i", "-c", "cat; printf 'err\\0\\377' >&2"}, {.input = input});
  EXPECT_TRUE(ran.out == input) << ran.out.size();
  EXPECT_TRUE(ran.err.starts_with(std::string("err\0\377", 5)));
  EXPECT_EQ(cordon({"run", "--", "cat"}, {.input = "not forwarded"}).out, "");
}

TEST_P(EachEngine, OutputIsWholeWhereThePipeIsNotShared) {
  NEEDS(see_host_files);
  // As in a virtual machine, the container gets a pipe that is not Cordon's.
  const Fifo other(root / "other");
  const std::string engine = wrapper(
      cat("[[ $a == *target=/.cordon/pipe ]] && a=--mount=type=bind,readonly,source=", other.path(),
          ",target=/.cordon/pipe"));
  const std::string expected = run_program({"seq", "500000"}).out;
  write("file", expected);
  for (const char* mode : {"read-only", "scratch"})
    EXPECT_TRUE(cordon({"run", "--engine", engine, "--mode", mode, "--", "cat", "file"}).out ==
                expected)
        << mode;
}

TEST_P(EachEngine, InputAndBothOutputsStayWholeWithAndWithoutTheirPipes) {
  NEEDS(see_host_files);
  const Fifo other(root / "other");
  const std::string unshared = wrapper(cat(
      "[[ $a == *target=/.cordon/input ]] && a=--mount=type=bind,readonly,source=", other.path(),
      ",target=/.cordon/input"));
  const std::string input = run_program({"seq", "500000"}).out;
  for (const std::string& engine : {engine_name(), unshared}) {
    const Ran ran = cordon(
        {"run", "-i", "--engine", engine, "--", "awk", R"({ print; print > "/dev/stderr" })"},
        {.input = input});
    EXPECT_TRUE(ran.out == input) << engine << ran.out.size();
    EXPECT_TRUE(ran.err.starts_with(input)) << engine << ran.err.size();
  }
}

TEST_P(EachEngine, InputThatNobodyReadsHoldsNothingUp) {
  const std::string endless = "yes | " + shell_word(cordon_path());
  EXPECT_EQ(sh(endless + " run -i -- head -n 1", workspace), "y");
  EXPECT_EQ(sh(endless + " run -i --timeout 300ms -- sleep 100 || echo $?", workspace), "124");
}

TEST_P(EachEngine, OutputArrivesWhileTheCommandRuns) {
  Running running({cordon_path(), "run", "-i", "-c", "echo first; read x; echo $x"}, in_workspace(),
                  os::make_pipe());
  EXPECT_EQ(running.read_line(), "first");
  running.write("second\n");
  EXPECT_EQ(running.finish().out, "second\n");
}

TEST_P(AnyEngine, CaptureKeepsHeadAndTailAndCountsTheRest) {
  const document::Value err = result_of(
      "{ echo first; head -c 20000000 /dev/zero | tr '\\0' x; echo; echo 'the last error'; } >&2")
      ["stderr"];
  const std::string& text = err["text"].text();
  EXPECT_TRUE(text.starts_with("first\nxxx"));
  EXPECT_TRUE(text.ends_with("xxx\nthe last error\n"));
  EXPECT_EQ(text.size(), 65536U);
  EXPECT_EQ(err["bytes"].text(), "20000022");
  EXPECT_EQ(err["dropped"].text(), cat(20000022 - 65536));
  EXPECT_EQ(result_of("printf 'a\\377b\\0\"'")["stdout"]["text"].text(), std::string("a\xEF\xBF\xBD"
                                                                                     "b\0\"",
                                                                                     7));
}

TEST_P(EachEngine, TooMuchOutputStopsTheCommand) {
  const Ran ran = cordon({"run", "--json", "--kill-after-output", "1M", "--", "yes"});
  EXPECT_EQ(brief(ran.json()), "output_limit");
  EXPECT_EQ(ran.json()["stdout"]["bytes"].text(), "1048576");
  EXPECT_EQ(ran.status, 124);
  EXPECT_EQ(brief(result_of("printf 1234", {"--kill-after-output", "4"})), "exited 0");
  EXPECT_EQ(brief(result_of("printf 12345", {"--kill-after-output", "4"})), "output_limit");
}

TEST_P(EachEngine, AClosedPipeEndsTheRunQuietly) {
  for (const char* command : {"trap '' PIPE; yes", "echo y; sleep 600"}) {
    Running running = start_cordon({"run", "-c", command});
    EXPECT_EQ(running.read_line(), "y");
    running.close_stdout();
    const Ran ran = running.finish();
    EXPECT_EQ(ran.status, 141);
    EXPECT_TRUE(lacks(ran.err, "the command"));
  }
}

TEST_P(EachEngine, AStalledReaderHoldsBackTheCommandButNotTheDeadline) {
  Running running = start_cordon({"run", "--timeout", "1s", "--result", root / "result", "-c",
                                  "head -c 200M /dev/zero; echo through >&2"});
  EXPECT_EQ(running.wait(), 124);
  const document::Value result = parse_json(read_file(root / "result"));
  EXPECT_EQ(brief(result), "timed_out");
  EXPECT_EQ(result["stderr"]["text"].text(), "");
}

TEST_P(EachEngine, AStalledReaderDoesNotHoldOffCtrlC) {
  Running running = start_cordon({"run", "--", "yes"});
  EXPECT_EQ(running.read_line(), "y");
  running.signal(SIGINT);
  EXPECT_EQ(running.wait(), 130);
}

TEST_P(EachEngine, OutputThatCannotBeWrittenIsNoSuccess) {
  EXPECT_EQ(sh(shell_word(cordon_path()) + " run -- echo hello > /dev/full || echo $?", workspace),
            "124");
}

}  // namespace
}  // namespace cordon::test
