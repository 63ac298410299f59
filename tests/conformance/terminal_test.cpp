// cordon shell and run -t, at a real terminal. What is typed never spells the answer that is
// awaited, since a terminal echoes it.
#include "support/terminal.hpp"

#include <csignal>

#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

std::string kept_id(const Ran& ps) {
  const document::Value kept = ps.json()["kept"];
  return kept.items().empty() ? "" : kept.items().at(0)["id"].text();
}

TEST_P(Core, AShellHasJobControlAndASizeAndKeepsItsChanges) {
  write("file", "old\n");
  Terminal terminal({cordon_path(), "shell"}, in_workspace({.env = {{"TERM", "xterm"}}}));
  const std::string folder =
      replace_all(workspace.native(), "/var/tmp/", "/tmp/");  // A link, inside.
  const std::string prompt = is_rootless_docker() ? " # " : " $ ";
  EXPECT_TRUE(has(terminal.await(folder + prompt), "\033[1;33m(cordon "));
  terminal.type("sleep 600 & echo new > file; sh -c 'stty size; exec sleep 601'\r");
  terminal.await("24 200");
  terminal.type("\x03");
  terminal.await(prompt);
  terminal.type("echo status $?; jobs\r");
  terminal.await("status 130");
  terminal.await("Running");
  terminal.type("sh -c 'echo up$((1+1)); exec sleep 602'\r");
  terminal.await("up2");
  terminal.type("\x1a");
  terminal.await("Stopped");
  terminal.type("sh -c 'trap \"stty size; exit\" WINCH; echo up$((1+2)); sleep 603 & wait'\r");
  terminal.await("up3");
  terminal.resize(31, 157);
  terminal.await("31 157");
  terminal.type("disown -a; exit 7\r");  // bash does not exit while it knows of a stopped job
  terminal.await("1 file changed, +1 -1");
  terminal.await("cordon apply ");
  const std::string id(trim(terminal.await("\n")));
  EXPECT_EQ(terminal.program->wait(), 7);
  EXPECT_EQ(terminal.settings(), terminal.first_settings);
  EXPECT_EQ(read_file(workspace / "file"), "old\n");
  sh(cat("git apply --check ", root, "/state/cordon/changes/", id, "/changes.patch"), workspace);
  EXPECT_EQ(cordon({"apply", id}).out, "file\n");
  EXPECT_EQ(read_file(workspace / "file"), "new\n");
  EXPECT_EQ(kept_id(cordon({"ps", "--json"})), "");
}

TEST_P(AnyEngine, ATerminalThatTheSandboxDoesNotKnowIsTakenForAnXterm) {
  NEEDS(see_host_files);
  for (const auto& [given, inside] :
       {std::pair("xterm-unheard-of", "xterm-256color 256"), {"vt100", "vt100 -1"}})
    EXPECT_TRUE(has(
        cordon({"run", "-t", "-c", "echo $TERM $(tput colors)"}, {.env = {{"TERM", given}}}).out,
        inside));
}

TEST_P(EachEngine, TheHostsTerminalIsRestoredAfterEachEndingAndNeverHeld) {
  NEEDS(use_engine_client);
  const Argv full_screen{"-c",
                         "printf '\\033[?1049h'; stat -f -L -c 'on %T' /dev/stdin; "
                         "stat -L -c 'is %d.' /dev/stdin; exec sleep 600"};
  const std::map<int, std::function<void(Terminal&)>> endings{
      {130, [](Terminal& terminal) { terminal.type("\x03"); }},
      {143, [](Terminal& terminal) { terminal.program->signal(SIGTERM); }},
      {125, [](Terminal&) {
         engine({"kill", containers()});
       }}};
  for (const auto& [status, end] : endings) {
    Terminal terminal(Argv{cordon_path(), "run", "-t"} + full_screen, in_workspace());
    terminal.await("on devpts");
    EXPECT_TRUE(lacks(terminal.await("."), sh("stat -c 'is %d.' " + terminal.name)));
    EXPECT_NE(terminal.settings(), terminal.first_settings);
    end(terminal);
    terminal.await("\033[?1047l");
    EXPECT_EQ(terminal.program->wait(), status);
    EXPECT_EQ(terminal.settings(), terminal.first_settings);
  }
}

TEST_P(AnyEngine, AShellsWorkSurvivesAHangUpAndAKill) {
  for (const std::string ending : {"hang-up", "kill"}) {
    Terminal terminal({cordon_path(), "shell"}, in_workspace());
    terminal.await(" $ ");
    terminal.type(cat("touch ", ending, "; echo done$((1+1))\r"));
    terminal.await("done2");
    terminal.program->signal(ending == "kill" ? SIGKILL : SIGHUP);
    terminal.hang_up();
    terminal.program->wait();
    std::string id;
    ASSERT_TRUE(eventually([&] { return !(id = kept_id(cordon({"ps", "--json"}))).empty(); }));
    EXPECT_EQ(cordon({"apply", id}).out, ending + "\n");
  }
}

TEST_P(AnyEngine, AShellInAWarmSandboxRunsBesideItsQueueAndCloseKeepsItsWork) {
  const std::string id = detach({"open", "--mode", "scratch"});
  Terminal terminal({cordon_path(), "shell", "--in", id}, in_workspace());
  terminal.await(" $ ");
  output_of("printf 'a\\033]0;title\\007b\\n' > odd", {"--in", id});
  terminal.type("exit\r");
  terminal.await("cordon apply " + id);
  EXPECT_EQ(terminal.program->wait(), 0);
  EXPECT_TRUE(has(cordon({"close", id}).err, "kept"));

  Terminal review({cordon_path(), "diff", id}, in_workspace());
  const std::string shown = review.await("title");
  EXPECT_TRUE(has(shown, "\033[1;32m+a"));
  EXPECT_TRUE(lacks(shown, "\033]"));
  EXPECT_EQ(review.program->wait(), 0);
}

TEST_P(AnyEngine, ATerminalIsAskedForAndAShellWithoutOneReadsAScript) {
  Terminal terminal({cordon_path(), "run", "--", "bash"}, in_workspace());
  terminal.await("cordon shell");
  EXPECT_EQ(terminal.program->wait(), 0);
  const Ran piped =
      cordon({"run", "-t", "-c", "test -t 0 && test -t 2 && wc -l"}, {.input = "a\n"});
  EXPECT_EQ(cat(piped.status, piped.out), "0a\r\n1\r\n");
  const Ran script = cordon({"shell", "--image", busybox}, {.input = "pwd; exit 3\n"});
  EXPECT_EQ(cat(script.status, script.out), cat(3, workspace, "\n")) << script;
}

}  // namespace
}  // namespace cordon::test
