// Warm sandboxes: open, run --in and close.
#include <csignal>

#include "cordon/background.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

struct Holdings {
  std::uint64_t kib = 0;
  std::uint64_t descriptors = 0;
  std::uint64_t threads = 0;
  std::uint64_t children = 0;
};

Holdings holdings(pid_t pid) {
  const fs::directory_iterator open(cat("/proc/", pid, "/fd"));
  return {status_number(pid, "RssAnon:"),
          static_cast<std::uint64_t>(std::distance(begin(open), end(open))),
          status_number(pid, "Threads:"), children_of(pid).size()};
}

TEST_P(Core, AWarmSandboxKeepsFilesButNoProcess) {
  NEEDS(see_host_files);
  Fifo heart(root / "heart");
  const std::string id =
      detach({"open", "--mode", "scratch", "--mount", cat(heart.path(), ":/heart")});
  const Argv in{"--in", id};
  output_of("echo a > /tmp/a; echo b > b; exec 3> /heart; setsid sleep 100 &", in);
  EXPECT_TRUE(heart.is_frozen());
  EXPECT_EQ(output_of("cat /tmp/a b", in), "a\nb");
  EXPECT_FALSE(fs::exists(workspace / "b"));
  const Ran piped =
      cordon({"run", "--in", id, "-i", "-e", "A=1", "-c", "cat; echo $A >&2; exit 126"},
             {.input = {"\0\xff", 2}});
  EXPECT_EQ(piped.out, std::string("\0\xff", 2));
  EXPECT_TRUE(piped.err.starts_with("1\n")) << piped.err;
  EXPECT_EQ(piped.status, 126);
  EXPECT_EQ(output_of("echo [$A]", in), "[]");

  EXPECT_EQ(cordon({"close", id}).status, 0);
  EXPECT_EQ(brief(result_of("true", in)), "not_started invalid-request");
}

TEST_P(AnyEngine, AWarmSandboxRefusesAChangeOfPolicy) {
  NEEDS(see_host_files);
  const std::string id = detach({"open", "--timeout", "1m", "-e", "A=1"});
  for (const Argv& change : {Argv{"--mode", "workspace-write"},
                             {"--mode", "danger-full-access"},
                             {"--network", "host"},
                             {"-e", "A=2"},
                             {"--mount-rw", workspace},
                             {"--timeout", "2m"},
                             {"--memory", "8G"},
                             {"--user", "0:0"}}) {
    EXPECT_EQ(brief(result_of("touch marker", Argv{"--in", id} + change)),
              "not_started policy-denied")
        << change[0];
  }
  EXPECT_FALSE(fs::exists(workspace / "marker"));
  cordon({"close", id});
}

TEST_P(EachEngine, ACallersEndEndsOnlyItsOwnCommand) {
  NEEDS(see_host_files);
  shorten_grace();
  const std::string id = detach({"open"});
  output_of("touch /tmp/kept", {"--in", id});
  for (const int signal : {SIGINT, SIGKILL}) {
    Fifo heart(workspace / cat("heart", signal));
    Running first =
        start_cordon({"run", "--in", id, "-c", stubborn_heartbeat(heart.path().filename())});
    heart.expect_ticking();
    Running queued = start_cordon({"run", "--in", id, "--", "ls", "/tmp/kept"});
    first.signal(signal);
    EXPECT_EQ(first.wait(), 128 + signal);
    EXPECT_EQ(queued.finish().out, "/tmp/kept\n");
    EXPECT_TRUE(heart.is_frozen());
  }
  cordon({"close", id});
}

TEST_P(EachEngine, AWarmSandboxGoesWhenIdleOrWhenItsOwnerDies) {
  const std::string idle = detach({"open", "--idle-timeout", "200ms"});
  EXPECT_TRUE(eventually([&] { return !fs::exists(entry_folder(idle)); }));
  EXPECT_EQ(containers(), "");

  const std::string id = detach({"open"});
  Running caller =
      start_cordon({"run", "--in", id, "--result", root / "result", "-c", "echo up; sleep 100"});
  caller.read_line();
  ::kill(owner_of(id), SIGKILL);
  EXPECT_EQ(caller.wait(), 125);
  EXPECT_EQ(brief(parse_json(read_file(root / "result"))), "lost");
  EXPECT_EQ(brief(result_of("true", {"--in", id})), "not_started start-failed");
  EXPECT_TRUE(eventually([] { return containers().empty(); }));
}

TEST_P(AnyEngine, TheSocketServesOnlyItsOwnUser) {
  NEEDS(act_as_root);
  const std::string id = detach({"open"});
  EXPECT_EQ(sh("stat -c %a state/cordon state/cordon/runs/*", root), "700\n700");
  // With the permissions out of the way, the owner's own check is what is left. It hangs up on a
  // stranger, and waits for the call of its own user.
  sh("chmod -R a+rwX state; chmod a+x ..", root);
  const std::string program =
      "import socket, sys\ns = socket.socket(socket.AF_UNIX); s.connect('socket')\n"
      "s.shutdown(socket.SHUT_WR); print(len(s.recv(99)) > 0)";
  const Argv connect{"/usr/bin/python3", "-c", program};
  const Setting there{.cwd = entry_folder(id)};
  EXPECT_EQ(run_program(connect, there).out, "True\n");
  EXPECT_EQ(run_program(Argv{"setpriv", "--reuid=4321"} + connect, there).out, "False\n");
  cordon({"close", id});
}

TEST_P(Load, FiveThousandCommandsLeaveEverythingFlat) {
  const std::string id = value_or_throw(open_warm(policy(), {.executable = cordon_path()})).id;
  const pid_t owner = owner_of(id);
  // Measured while a command waits, so that both times find the same work under way.
  const auto after = [&](int commands) {
    for (int i = 0; i < commands; ++i) {
      if (!run_in(id, {.argv = {"echo", "x"}}).succeeded())
        throw std::runtime_error(cat("command ", i, " failed"));
    }
    const std::string report =
        "set -- /proc/[0-9]*; echo $#; awk '/^(FDSize|RssAnon)/ {print $2}' /proc/1/status; exec "
        "sleep 100";
    Running waiting = start_cordon({"run", "--in", id, "-c", report});
    Holdings inside;
    for (auto* number : {&inside.children, &inside.descriptors, &inside.kib})
      *number = std::stoull(waiting.read_line());
    return std::pair(holdings(owner), inside);
  };
  const auto [early, early_inside] = after(200);
  const auto [late, late_inside] = after(5000);
  for (const auto& [before, now] : {std::pair(early, late), std::pair(early_inside, late_inside)}) {
    // The slack is for the caller before, whose thread may not have been joined yet.
    EXPECT_LE(now.kib, before.kib + 512);
    EXPECT_LE(now.descriptors, before.descriptors + 4);
    EXPECT_LE(now.threads, before.threads + 1);
    EXPECT_EQ(now.children, before.children);
  }
  EXPECT_EQ(value_or_throw(close_warm(id)), Cleanup::confirmed);
}

}  // namespace
}  // namespace cordon::test
