// Who takes a pool's containers, and how a pool ends.
#include <unistd.h>

#include <csignal>

#include "sandbox/lease.hpp"
#include "support/each_engine.hpp"
#include "support/mcp_client.hpp"
#include "support/pools.hpp"

namespace cordon::test {
namespace {

const Argv as_copy{"--mode", "scratch"};

TEST_P(Core, APooledSandboxIsLikeAColdOneAndServesOneRun) {
  NEEDS(use_engine_client);
  write("file", "before");
  const Argv run = Argv{"run", "--json", "-i", "-e", "OWN=value"} + as_copy +
                   Argv{"-c",
                        "id; pwd; env | grep -v ^HOSTNAME= | sort; cut -d' ' -f2 /proc/mounts | "
                        "sort; grep -E '^(Cap|Seccomp|NoNew)' /proc/self/status; ulimit -a; "
                        "ls -A . /tmp ~; cat file - >&2; touch left /tmp/left ~/left"};
  start_pool_of_one(as_copy);
  write("file", "after, ");
  const auto first = cordon(run, {.input = "input"}).json();
  await_full_pools();
  const auto second = cordon(run, {.input = "input"}).json();
  EXPECT_EQ(the_pool().taken, 2U);
  EXPECT_EQ(cordon({"pool", "stop"}).out, "stopped 1 pool\n");
  EXPECT_EQ(containers(), "");

  const auto cold = cordon(run, {.input = "input"}).json();
  EXPECT_FALSE(is_pooled(cold));
  EXPECT_FALSE(cold["sandbox"]["removal_pending"].is_true());
  EXPECT_NE(first["sandbox"]["id"].text(), second["sandbox"]["id"].text());
  for (const auto& pooled : {first, second}) {
    EXPECT_TRUE(is_pooled(pooled));
    EXPECT_EQ(pooled["stdout"]["text"].text(), cold["stdout"]["text"].text());
    EXPECT_EQ(pooled["stderr"]["text"].text(), "after, input");
    for (const char* field : {"enforcement", "unenforced", "image_id", "user"})
      EXPECT_EQ(document::serialize(pooled["sandbox"][field]),
                document::serialize(cold["sandbox"][field]));
  }
}

TEST_P(EachEngine, APooledRunsProcessesAreDeadBeforeItsContainerHasGone) {
  NEEDS(see_host_files);
  shorten_grace();
  Fifo heart(workspace / "heart");
  start_pool_of_one();
  Running running = start_cordon({"run", "--json", "-c", stubborn_heartbeat("heart")});
  heart.expect_ticking();
  running.signal(SIGINT);
  const Ran ran = running.finish();
  EXPECT_TRUE(heart.is_frozen());
  const auto sandbox = ran.json()["sandbox"];
  EXPECT_EQ(sandbox["cleanup"].text(), "unconfirmed");
  EXPECT_TRUE(sandbox["removal_pending"].is_true());
  EXPECT_TRUE(lacks(ran.err, "cordon gc"));
  EXPECT_TRUE(eventually([&] { return !contains(containers(), sandbox["id"].text()); }));

  await_full_pools();
  Fifo second(workspace / "heart2");
  fs::rename(second.path(), heart.path());
  Running killed = start_cordon({"run", "-c", stubborn_heartbeat("heart")});
  second.expect_ticking();
  EXPECT_EQ(the_pool().taken, 2U);
  killed.signal(SIGKILL);
  EXPECT_TRUE(second.is_frozen(hang_limit));
}

TEST_P(AnyEngine, VerifyCheckOpenAndShellTakeFromAPool) {
  NEEDS(use_engine_client);
  write(".cordon.yml",
        profile("['grep -q good file']") + "checks: [{name: c, command: [echo, '[]']}]");
  start_pool_of_one(as_copy);
  for (const auto& [content, status] : {std::pair("good", "pass"), {"bad", "fail"}}) {
    write("file", content);
    const auto verdict = verdict_of({});
    EXPECT_TRUE(is_pooled(verdict));
    EXPECT_EQ(verdict["status"].text(), status);
    await_full_pools();
  }
  const std::string id = detach(Argv{"open"} + as_copy);
  EXPECT_TRUE(is_pooled(result_of("echo new > file", {"--in", id})));
  EXPECT_TRUE(has(cordon({"diff", id}).out, "+new"));
  EXPECT_EQ(cordon({"close", id}).status, 0);

  EXPECT_TRUE(stop_pools());
  start_pool_of_one(as_copy + Argv{"--workspace-path", "host"});
  EXPECT_EQ(cordon({"shell"}, {.input = "cat file\n"}).out, "bad");
  EXPECT_EQ(the_pool().taken, 1U);

  EXPECT_TRUE(stop_pools());
  start_pool_of_one();
  EXPECT_EQ(cordon({"check"}).status, 0);
  EXPECT_EQ(the_pool().taken, 1U);
}

TEST_P(AnyEngine, APoolServesVerifyThoughTheOperatorGivesRunsANetwork) {
  NEEDS(use_engine_client);
  write(".cordon.yml", profile("[true]"));
  write_operator_config("allow_read: [example.invalid]");
  start_pool_of_one(as_copy);
  EXPECT_TRUE(is_pooled(verdict_of({})));
  EXPECT_TRUE(is_pooled(result_of("true", as_copy)));
  EXPECT_TRUE(has(cordon({"pool", "start", "--config", "absent.yml"}).err, "absent.yml"));
}

TEST_P(EachEngine, APoolServesAProfileWithItsOwnImageAndAService) {
  NEEDS(use_engine_client);
  write("file", "served");
  write(".cordon.yml",
        cat("image: ", busybox, "\n", profile("['wget -qO- web:8000/file']", "services: [web]"),
            "services: {web: {command: httpd -f -p 8000, workspace: true, ready: {port: 8000}}}"));
  start_pool_of_one({"--profile", "default"});
  const auto verdict = verdict_of({});
  EXPECT_TRUE(is_pooled(verdict));
  EXPECT_EQ(verdict["status"].text(), "pass") << verdict["detail"].text();
}

TEST_P(AnyEngine, TheLibraryAndMcpHavePools) {
  NEEDS(use_engine_client);
  const PoolOptions options{.executable = cordon_path(), .size = 1};
  const PoolStatus started = value_or_throw(start_pool(policy(), options));
  EXPECT_EQ(started.ready, 1U);
  const pid_t process = pools_process();
  EXPECT_EQ(value_or_throw(start_pool(policy(), options)).id, started.id);
  EXPECT_EQ(pools_process(), process);
  Sandbox sandbox = value_or_throw(Sandbox::open(policy()));
  EXPECT_EQ(value_or_throw(stop_pool(started.id)), Cleanup::confirmed);
  const Result result = sandbox.run(shell("true"));
  EXPECT_TRUE(result.succeeded() && result.sandbox.pooled);
  EXPECT_EQ(sandbox.close(), Cleanup::confirmed);
  EXPECT_EQ(containers(), "");
  EXPECT_EQ(stop_pool(started.id).error().code, Code::invalid_request);

  write(".cordon.yml", profile("[true]"));
  McpClient client({"--pool", "1"}, in_workspace());
  ASSERT_TRUE(eventually([] { return !value_or_throw(list_pools()).empty(); }));
  await_full_pools();
  EXPECT_TRUE(has(client.call("verify"), "pass"));
  EXPECT_EQ(the_pool().taken, 1U);
  client.signal(SIGKILL);
  EXPECT_TRUE(eventually([] { return value_or_throw(list_pools()).empty(); }));
}

TEST_P(EachEngine, AKilledPoolsContainersGoAndThoseInUseStay) {
  NEEDS(use_engine_client);
  start_pool_of_one(as_copy);
  Running running(Argv{cordon_path(), "run", "-i", "--result", root / "result"} + as_copy +
                      Argv{"-c", "echo up; cat"},
                  in_workspace(), os::make_pipe());
  ASSERT_EQ(running.read_line(), "up");
  ASSERT_TRUE(eventually([] { return the_pool().ready == 1; }));
  ::kill(pools_process(), SIGKILL);
  EXPECT_TRUE(eventually([] { return split(containers(), '\n').size() == 1; }));
  EXPECT_EQ(cordon({"pool", "status"}).out, "no pool is running\n");
  // Its label names the dead pool.
  EXPECT_EQ(cordon({"gc"}).status, 0);
  if (::geteuid() == 0) {
    EXPECT_EQ(run_program({"unshare", "--net", cordon_path(), "gc"}).status, 0);
  }
  running.write("still here\n");
  running.close_stdin();
  EXPECT_EQ(running.finish().out, "still here\n");
  const auto result = parse_json(read_file(root / "result"));
  EXPECT_TRUE(is_pooled(result));
  EXPECT_EQ(result["sandbox"]["cleanup"].text(), "confirmed");
}

TEST_P(AnyEngine, AFrozenOrEmptyPoolHoldsNoRunUpAndAnIdleOneCloses) {
  NEEDS(use_engine_client);
  start_pool_of_one();
  ::kill(pools_process(), SIGSTOP);
  // A run that waited for the pool would wait for a tenth of this.
  const Setting patient{.env = {{"CORDON_TEST_PROBE", "10h"}}};
  EXPECT_FALSE(is_pooled(cordon({"run", "--json", "--", "true"}, patient).json()));
  EXPECT_EQ(cordon({"pool", "stop"}).status, 0);
  EXPECT_EQ(containers(), "");

  Fifo gate(root / "gate");
  const Argv slow{"--engine", wrapper(cat("[[ $a == run && $IN_POOL ]] && ! mkdir ", root / "once",
                                          " 2>/dev/null && read -r < ", gate.path()))};
  start_pool_of_one(slow, {.env = {{"IN_POOL", "1"}}});
  const Argv run = Argv{"run", "--json"} + slow + Argv{"--", "true"};
  EXPECT_TRUE(is_pooled(cordon(run, patient).json()));
  EXPECT_EQ(brief(cordon(run, patient).json()), "exited 0");
  EXPECT_TRUE(eventually([] { return the_pool().last_miss == "none was ready"; }));
  gate.open_gate();
  EXPECT_TRUE(stop_pools());

  start_pool_of_one({"--idle-timeout", "1s"});
  EXPECT_TRUE(eventually([] { return value_or_throw(list_pools()).empty(); }));

  start_pool_of_one({}, {.env = {{"CORDON_TEST_PROBE", "8s"}}});
  EXPECT_EQ(cordon({"pool", "stop", "--engine", "dokcer"}).status, 125);
  fs::remove_all(sandbox::pools_folder() / the_pool().id);
  EXPECT_TRUE(eventually([&] { return containers().empty(); }));
}

TEST_P(AnyEngine, APoolsStopIsUnconfirmedIfAStartThatItCutShortIs) {
  NEEDS(use_engine_client);
  const fs::path broken = root / "broken";
  Fifo starting(root / "starting");
  const Argv engine{
      "--engine",
      script("engine", cat("[[ -e ", broken, " ]] || exec ", engine_name(),
                           " \"$@\"\n[[ $1 == run ]] && exec yes > ", starting.path()))};
  start_pool_of_one(engine, {.env = {{"CORDON_TEST_PROBE", "10s"}}});
  write_file(broken, "");
  EXPECT_TRUE(is_pooled(result_of("true", engine)));
  starting.expect_ticking();
  ASSERT_TRUE(eventually([] { return containers().empty(); }));
  EXPECT_FALSE(stop_pools());
  EXPECT_TRUE(starting.is_frozen());
}

TEST_P(AnyEngine, APoolStopsRefillingAfterRepeatedFailuresAndSaysWhy) {
  NEEDS(use_engine_client);
  const fs::path broken = root / "broken";
  const Argv engine{"--engine",
                    wrapper(cat("[[ -e ", broken, " ]] && { echo out of luck >&2; exit 125; }"))};
  start_pool_of_one(engine, {.env = {{"CORDON_TEST_PROBE", "10s"}}});
  write_file(broken, "");
  EXPECT_TRUE(is_pooled(result_of("true", engine)));
  ASSERT_TRUE(eventually([] { return !the_pool().refills; }));
  const std::string status = cordon({"pool", "status"}).out;
  EXPECT_TRUE(has(status, "has stopped refilling"));
  EXPECT_TRUE(has(status, "out of luck"));

  const Ran refused = cordon(Argv{"pool", "start"} + engine);
  EXPECT_EQ(refused.status, 125);
  EXPECT_TRUE(has(refused.err, "out of luck"));
  fs::remove(broken);
  start_pool_of_one(engine);
  EXPECT_TRUE(is_pooled(result_of("true", engine)));
}

}  // namespace
}  // namespace cordon::test
