// Detached runs: start, logs, wait, kill, ps and gc.
#include <csignal>
#include <random>

#include "base/host/environment.hpp"
#include "base/text/hash.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

/// The exact bytes behind one record of `logs --json`.
std::string bytes_of(const document::Value& record) {
  const std::string line = record.find("base64") == nullptr
                               ? record["line"].text()
                               : from_base64(record["base64"].text()).value();
  return record.find("newline") == nullptr ? line + '\n' : line;
}

TEST_P(AnyEngine, AFollowerSeesALineWhileTheCommandWaitsForIt) {
  NEEDS(see_host_files);
  Fifo gate(workspace / "gate");
  const std::string id =
      detach({"start", "-c", "echo first; read x < gate; echo second; echo apart >&2; exit 125"});
  Running plain = start_cordon({"logs", id, "--follow"});
  Running records = start_cordon({"logs", id, "--follow", "--json"});
  Running impatient = start_cordon({"logs", id, "--follow"});
  ASSERT_EQ(plain.read_line(), "first");
  ASSERT_EQ(records.read_line(), R"({"line":"first","end":6})");
  ASSERT_EQ(impatient.read_line(), "first");
  impatient.signal(SIGINT);
  EXPECT_EQ(impatient.wait(), 130);
  EXPECT_EQ(cordon({"ps", "--json"}).json()["runs"].items().at(0)["state"].text(), "running");

  gate.open_gate();
  EXPECT_EQ(plain.finish().out, "second\n");
  EXPECT_EQ(records.read_line(), R"({"line":"second","end":13})");
  EXPECT_EQ(brief(records.finish().json()["exit"]), "exited 125");
  EXPECT_EQ(cordon({"logs", id, "--stderr"}).out, "apart\n");
  const Ran waited = cordon({"wait", id, "--json"});
  EXPECT_EQ(waited.status, 125);
  EXPECT_EQ(brief(waited.json()), "exited 125");
  EXPECT_EQ(waited.json()["sandbox"]["cleanup"].text(), "confirmed");
}

TEST_P(EachEngine, KillFreezesABackgroundedGrandchild) {
  NEEDS(see_host_files);
  shorten_grace();
  Fifo heart(workspace / "heart");
  const std::string id = detach({"start", "-c", stubborn_heartbeat("heart")});
  heart.expect_ticking();
  EXPECT_EQ(cordon({"kill", id}).status, 0);
  EXPECT_TRUE(heart.is_frozen());
  EXPECT_EQ(cordon({"wait", id}).status, 130);
}

TEST_P(AnyEngine, AReaderKilledAtRandomResumesToTheSameBytes) {
  NEEDS(see_host_files);
  std::mt19937 random(5);
  const std::vector<std::string> pieces{"text", "\n",       "\n\n", "\r\n", "日本",
                                        "\xff", "\xe6\x97", {'\0'}, "\"\\"};
  std::string stream = "{\"exit\":{\"outcome\":\"exited\",\"exit_code\":0}}\n";
  while (stream.size() < 20'000) stream += pieces[random() % pieces.size()];
  stream += "no newline";
  write("stream", stream);
  Fifo gate(workspace / "gate");
  // Seven bytes a write, so lines and characters are split. The second half waits for the gate.
  const std::string id = detach({"start", "-c",
                                 "head -c 10001 stream | dd bs=7 status=none; read x < gate\n"
                                 "tail -c +10002 stream | dd bs=7 status=none; exit 3"});
  std::string seen;
  std::string end = "0";
  document::Value exit;
  int readers = 0;
  for (; exit.is_null(); ++readers) {
    Running reader = start_cordon({"logs", id, "--follow", "--json", "--from-byte", end});
    for (auto left = 1 + random() % 300; left > 0 && exit.is_null(); --left) {
      const document::Value record = parse_json(reader.read_line());
      if (record.find("exit") != nullptr) exit = record["exit"];
      if (!exit.is_null()) break;
      const bool was_early = seen.size() < 9000;
      seen += bytes_of(record);
      end = record["end"].text();
      ASSERT_EQ(end, cat(seen.size()));
      if (was_early && seen.size() >= 9000) gate.open_gate();
    }
    if (exit.is_null()) reader.signal(SIGKILL);
  }
  EXPECT_GT(readers, 10);
  EXPECT_TRUE(seen == stream);
  EXPECT_EQ(brief(exit), "exited 3");
  EXPECT_TRUE(cordon({"logs", id, "--from-byte", "12345"}).out == stream.substr(12345));
}

TEST_P(EachEngine, AKilledOwnerMeansLostAndKeepsTheJournal) {
  NEEDS(see_host_files);
  Fifo heart(workspace / "heart");
  const std::string id = detach({"start", "-c", "echo so far; " + stubborn_heartbeat("heart")});
  Running follower = start_cordon({"logs", id, "--follow", "--json"});
  follower.read_line();
  heart.expect_ticking();
  ::kill(owner_of(id), SIGKILL);
  EXPECT_EQ(brief(follower.finish().json()["exit"]), "lost");
  EXPECT_TRUE(heart.is_frozen(hang_limit));
  EXPECT_TRUE(eventually([] { return containers().empty(); }));
  EXPECT_EQ(cordon({"logs", id}).out, "so far\n");
  const Ran waited = cordon({"wait", id, "--json"});
  EXPECT_EQ(waited.status, 125);
  EXPECT_EQ(waited.json()["stdout"]["text"].text(), "so far\n");
}

TEST_P(EachEngine, AStartThatFailsSaysWhyAndLeavesNoEntry) {
  const Ran missing = cordon({"start", "--json", "--", "no-such-program"});
  EXPECT_EQ(missing.status, 125);
  EXPECT_EQ(brief(missing.json()), "not_started command-not-found");
  EXPECT_EQ(brief(cordon({"start", "--json", "--image", "localhost/absent", "--", "true"}).json()),
            "not_started image-missing");
  EXPECT_TRUE(cordon({"ps", "--json"}).json()["runs"].items().empty());
}

TEST_P(AnyEngine, AJournalPastItsLimitStopsTheRun) {
  const std::string id = detach({"start", "--max-journal", "100K", "--", "yes"});
  const document::Value result = cordon({"wait", id, "--json"}).json();
  EXPECT_EQ(brief(result), "output_limit");
  EXPECT_TRUE(has(result["detail"].text(), "journal reached the limit of 100K"));
  EXPECT_EQ(cordon({"logs", id}).out.size(), 100U << 10U);
}

TEST_P(AnyEngine, AFullDiskStopsTheRunAndSaysSo) {
  NEEDS(act_as_root);
  sh("mkdir state; mount -t tmpfs -o size=256k,mode=700 full state", root);
  const Ran started = cordon({"start", "--", "yes"});
  const Ran waited = cordon({"wait", "--json", std::string(trim(started.out))});
  sh("umount --lazy state", root);
  EXPECT_EQ(brief(waited.json()), "output_limit");
  EXPECT_TRUE(has(waited.json()["detail"].text(), "No space left"));
}

TEST_P(Alone, GcFindsAVolumeThatOutlivedItsContainer) {
  NEEDS(use_engine_client);
  // Without --rm, the container waits for somebody to remove it, and the volume then stays.
  Running doomed = start_cordon({"run", "--engine", wrapper("[[ $a == --rm ]] && continue"),
                                 "--mode", "scratch", "-c", "echo up; sleep 100"});
  ASSERT_EQ(doomed.read_line(), "up");
  doomed.signal(SIGKILL);
  doomed.wait();
  engine({"wait", containers()});
  engine({"rm", containers()});
  const std::string foreign = engine({"volume", "create"});
  EXPECT_EQ(split(engine({"volume", "ls", "--quiet"}), '\n').size(), 2U);
  EXPECT_EQ(cordon({"gc", "--json"}).json()["containers"].items().size(), 1U);
  engine({"volume", "rm", foreign});
}

TEST_P(Alone, ALaterRunCollectsWhatAKilledOneLeft) {
  NEEDS(use_engine_client);
  Running doomed = start_cordon({"run", "--engine", wrapper("[[ $a == --rm ]] && continue"),
                                 "--mode", "scratch", "-c", "echo up; sleep 100"});
  ASSERT_EQ(doomed.read_line(), "up");
  const std::string left = containers();
  // A living owner's container is no leftover.
  EXPECT_EQ(output_of("echo ran"), "ran");
  EXPECT_EQ(containers(), left);
  doomed.signal(SIGKILL);
  doomed.wait();
  engine({"wait", left});
  Running later({cordon_path(), "run", "-i", "--", "cat"}, in_workspace(), os::make_pipe());
  EXPECT_TRUE(eventually([&] { return !contains(containers(), left) && volumes().empty(); }));
  later.close_stdin();
  EXPECT_EQ(later.wait(), 0);
}

TEST_P(Alone, GcRemovesOnlyWhatIsCordonsAndDead) {
  NEEDS(see_host_files);
  const std::string live = detach({"start", "--", "sleep", "100"});
  const std::string ended = detach({"start", "--", "true"});
  cordon({"wait", ended});

  // What a kill in the middle of a start leaves: a container that was made and never started.
  Fifo made(root / "made");
  const std::string stalling = script(
      "stalling",
      cat("[[ $1 == run ]] || exec ", engine_name(), " \"$@\"\nshift\n",
          "args=(); for a; do [[ $a =~ ^--(sig-proxy|detach-keys) ]] || args+=(\"$a\"); done\n",
          engine_name(), " create \"${args[@]}\" >&2 && echo $$ > ", root / "pid",
          " && exec yes > ", made.path()));
  Running doomed = start_cordon({"run", "--engine", stalling, "--mode", "scratch", "--", "true"});
  made.expect_ticking();
  EXPECT_TRUE(cordon({"gc", "--json"}).json()["containers"].items().empty());
  doomed.signal(SIGKILL);
  doomed.wait();
  ::kill(std::stoi(read_file(root / "pid")), SIGKILL);
  const std::string label =
      engine({"ps", "--all", "--filter=status=created", "--format={{.Names}}"});
  const std::string owner =
      engine({"inspect", "--format={{index .Config.Labels \"cordon.owner\"}}", label});
  const std::string foreign =
      engine({"create", "--network=none", "--label=cordon.run=" + host::new_id(),
              "--label=cordon.owner=" + owner, busybox, "true"});

  const document::Value first = cordon({"gc", "--json"}).json();
  EXPECT_EQ(document::serialize(first["containers"]), cat("[\"", label, "\"]"));
  EXPECT_TRUE(first["journals"].items().empty());
  EXPECT_EQ(document::serialize(cordon({"gc", "--json", "--older-than", "0s"}).json()["journals"]),
            cat("[\"", ended, "\"]"));
  engine({"rm", foreign});
  EXPECT_EQ(brief(cordon({"kill", "--json", live}).json()), "cancelled");
}

}  // namespace
}  // namespace cordon::test
