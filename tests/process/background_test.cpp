// The background process and its journal, where no container is needed to show the point.
#include "cordon/background.hpp"

#include <thread>

#include "background/journal/reader.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST_F(HostMode, AReaderWithoutEventsPollsAndAStoppedOneLeavesTheRunAlone) {
  Fifo gate(workspace / "gate");
  const std::string id =
      value_or_throw(start_detached(policy, shell("echo a; read x < gate; echo b"),
                                    {.executable = cordon_path()}))
          .id;
  std::stop_source stop;
  const auto stop_at_once = [&](std::string_view) { return stop.request_stop(); };
  EXPECT_FALSE(value_or_throw(read_journal(id, {.follow = true}, stop_at_once, stop.get_token())));
  EXPECT_FALSE(value_or_throw(wait_detached(id, stop.get_token())));

  std::string seen;
  const auto result = journal::read(
      journal::Entry(id), {.follow = true},
      [&](std::string_view bytes) {
        if ((seen += bytes) == "a\n") gate.open_gate();
        return true;
      },
      {}, journal::Waking::by_polling);
  EXPECT_EQ(seen, "a\nb\n");
  EXPECT_EQ(brief(result.value()), "exited 0");
  EXPECT_EQ(brief(value_or_throw(kill_detached(id))), "exited 0");
}

TEST_F(HostMode, StartTakesInputATimeoutAndAResultFile) {
  const Argv start = Argv{"start", "--result", "result.json"} + on_host;
  const Ran started = cordon(
      start + Argv{"--json", "-i", "--timeout", "1s", "-c", "cat; sleep 100"}, {.input = "given"});
  EXPECT_EQ(cordon({"wait", started.json()["id"].text()}).status, 124);
  const document::Value result = parse_json(read_file(workspace / "result.json"));
  EXPECT_EQ(brief(result), "timed_out");
  EXPECT_EQ(result["stdout"]["text"].text(), "given");

  EXPECT_EQ(cordon(start + Argv{"--", "no-such-program"}).status, 125);
  EXPECT_EQ(brief(parse_json(read_file(workspace / "result.json"))),
            "not_started command-not-found");
}

TEST_F(HostMode, AWrongIdOrPositionIsNamed) {
  const std::string run = detach(Argv{"start"} + on_host + Argv{"--", "echo", "\x1b[2J"});
  const std::string warm = detach(Argv{"open"} + on_host);
  cordon({"wait", run});
  const std::vector<std::pair<Argv, std::string>> cases{
      {{"logs", "../../etc"}, "there is no detached run with the id"},
      {{"wait", warm}, "is a warm sandbox, not a detached run"},
      {{"close", run}, "is a detached run, not a warm sandbox"},
      {{"kill"}, "an ID is needed"},
      {{"logs", run, "--from-byte", "99"}, "from-byte: 99 is past the 5 bytes"},
      {{"gc", "--older-than", "soon"}, "older-than"}};
  for (const auto& [arguments, problem] : cases) {
    const Ran ran = cordon(arguments);
    EXPECT_EQ(ran.status, 125);
    EXPECT_TRUE(has(ran.err, problem));
  }
  const std::string listed = cordon({"ps"}).out;
  EXPECT_TRUE(has(listed, run) && has(listed, warm) && has(listed, "exited 0") &&
              lacks(listed, "\x1b"))
      << listed;
}

TEST_F(HostMode, AJournalOfFormatOneStillOpensAndANewerOneIsLeftAlone) {
  fs::create_directories(entry_folder(""));
  fs::copy(CORDON_SOURCE_DIR "/tests/golden/journal-1", entry_folder(""),
           fs::copy_options::recursive);
  const Ran ended = cordon({"wait", "--json", "00000000000000e1"});
  EXPECT_EQ(ended.status, 3);
  EXPECT_EQ(ended.json()["stderr"]["text"].text(), "err\n");
  EXPECT_EQ(ended.json()["sandbox"]["engine"].text(), "podman");
  EXPECT_EQ(cordon({"logs", "00000000000000e1"}).out, "out\n");
  EXPECT_EQ(brief(cordon({"wait", "--json", "00000000000000e2"}).json()), "lost");

  write_file(entry_folder("00000000000000e2") / "meta.json", R"({"format": 3})");
  EXPECT_TRUE(has(cordon({"logs", "00000000000000e2"}).err, "newer than this release"));
  const std::string engine = script("docker", "exit 1");
  cordon({"gc", "--older-than", "0s", "--engine", engine});
  EXPECT_EQ(journal::all_ids(), Argv{"00000000000000e2"});
}

TEST_F(HostMode, AJournalOfFormatTwoOpens) {
  fs::create_directories(entry_folder(""));
  fs::copy(CORDON_SOURCE_DIR "/tests/golden/journal-2", entry_folder(""),
           fs::copy_options::recursive);
  EXPECT_EQ(cordon({"wait", "00000000000000e3"}).status, 3);
  EXPECT_EQ(cordon({"logs", "00000000000000e3"}).out, "out\n");
  EXPECT_EQ(cordon({"ps", "--json"}).json()["runs"].items().at(0)["in"].text().size(), 16U);
}

TEST_F(HostMode, KeptChangesOfFormatOneOpen) {
  fs::create_directories(root / "state/cordon");
  fs::copy(CORDON_SOURCE_DIR "/tests/golden/changes-1", root / "state/cordon/changes",
           fs::copy_options::recursive);
  const std::string id = "00000000000000c1";
  const document::Value kept = cordon({"ps", "--json"}).json()["kept"].items().at(0);
  EXPECT_EQ(cat(kept["id"].text(), kept["workspace"].text(), " ", kept["files"].text()),
            id + "/tmp/project 3");
  const Ran diff = cordon({"diff", id});
  EXPECT_EQ(diff.out + diff.err, read_file(root / "state/cordon/changes" / id / "changes.patch"));
}

TEST_F(HostMode, KeptCommitsOpen) {
  fs::create_directories(root / "state/cordon");
  fs::copy(CORDON_SOURCE_DIR "/tests/golden/changes-1-commits", root / "state/cordon/changes",
           fs::copy_options::recursive);
  // Of its file and its two refs, only the stash is not in the branch that was taken.
  const document::Value kept = cordon({"ps", "--json"}).json()["kept"].items().at(0);
  EXPECT_EQ(cat(kept["files"].text(), " ", kept["refs"].text()), "0 1");
}

TEST_F(HostMode, CallersOfAWarmSandboxTakeTurns) {
  const std::string id = value_or_throw(open_warm(policy, {.executable = cordon_path()})).id;
  std::vector<std::jthread> callers;
  callers.reserve(8);
  for (int caller = 0; caller < 8; ++caller) {
    callers.emplace_back([&id, caller] {
      const std::string text(100'000, static_cast<char>('a' + caller));
      std::string seen;
      const Io io{.input = text, .on_output = [&](Stream, std::string_view bytes) {
                    return !(seen += bytes).empty();
                  }};
      for (int round = 0; round < 5; ++round) {
        EXPECT_EQ(brief(run_in(id, shell("mkdir only-one && cat && rmdir only-one"), io)),
                  "exited 0");
        EXPECT_TRUE(std::exchange(seen, {}) == text);
      }
    });
  }
  callers.clear();

  Running busy = start_cordon({"run", "--in", id, "-c", "echo up; sleep 100"});
  busy.read_line();
  EXPECT_EQ(value_or_throw(close_warm(id)), Cleanup::confirmed);
  EXPECT_EQ(busy.wait(), 130);
  EXPECT_TRUE(value_or_throw(list_background()).empty());
}

TEST_F(HostMode, AFollowerEndsWithItsReaderAndARunWhoseIdIsLostIsEnded) {
  const std::string id = detach(Argv{"start"} + on_host + Argv{"-c", "echo ready; sleep 200"});
  const std::string program = shell_word(cordon_path());
  EXPECT_EQ(sh(cat(program, " logs -f ", id, " | head -n 1"), workspace), "ready");
  EXPECT_TRUE(has(cordon({"ps"}).out, "running"));
  EXPECT_EQ(cordon({"kill", id}).status, 0);

  EXPECT_TRUE(
      has(sh(cat("! ", program, " start --mode danger-full-access -- sleep 200 2>&1 > /dev/full"),
             workspace),
          "has been ended"));
  EXPECT_TRUE(lacks(cordon({"ps"}).out, "running"));
}

}  // namespace
}  // namespace cordon::test
