// The promises, in a pod.
#include <csignal>

#include "cluster/cluster.hpp"
#include "support/mcp_client.hpp"

namespace cordon::test {
namespace {

TEST_P(Cluster, NoNetworkMeansNoNetworkThoughNoPolicyIsEnforced) {
  write("index.html", "hello\n");
  write("try.py", R"(
import ctypes, socket, sys
S = socket
for kind in [(S.AF_INET, S.SOCK_DGRAM), (S.AF_INET, S.SOCK_DGRAM, 1), (S.AF_INET, S.SOCK_STREAM, 132),
             (S.AF_INET, S.SOCK_STREAM, 262), (S.AF_INET6, S.SOCK_STREAM), (S.AF_VSOCK, S.SOCK_STREAM),
             (S.AF_NETLINK, S.SOCK_RAW, 4), (S.AF_UNIX, S.SOCK_DGRAM), (S.AF_NETLINK, S.SOCK_RAW)]:
    try:
        print(S.socket(*kind).family.name)
    except OSError:
        pass
print(ctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120)))
for device in (None, b"", b"eth0"):
    with S.socket() as tcp:
        tcp.settimeout(1)
        try:
            device is None or tcp.setsockopt(S.SOL_SOCKET, S.SO_BINDTODEVICE, device)
            tcp.connect((sys.argv[1], 8000))
            print("connected")
        except OSError:
            pass
)");
  const auto serve = [this](const std::string& label, const Argv& options) {
    std::string id = detach(Argv{"open", "--label", "cordon.job=" + label} + options);
    const std::string server = detach({"start", "--in", id, "--", "python3", "-um", "http.server"});
    start_cordon({"logs", server, "--follow"}).read_line();
    return id;
  };
  const Argv closed{"--in", serve(job, {})};
  const Argv open{"--in", serve(job + "o", {"--network", "bridge"})};
  const std::string open_address = pod_field(job + "o", ".status.podIP");
  EXPECT_EQ(output_of(cat("curl -sS ", open_address, ":8000"), {"--network", "bridge"}), "hello");
  EXPECT_EQ(output_of("curl -sS localhost:8000", closed), "hello");
  EXPECT_EQ(output_of("python3 try.py " + open_address, closed), "AF_UNIX\nAF_NETLINK\n-1");
  EXPECT_EQ(brief(result_of(cat("curl -m 5 ", pod_field(job, ".status.podIP"), ":8000"), open)),
            "exited 7");
  for (const Argv& in : {closed, open}) EXPECT_EQ(cordon({"close", in[1]}).status, 0);
}

TEST_P(Cluster, NoSignalMakesSocketFail) {
  write("storm.py", R"(import signal, socket
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
for _ in range(20000): socket.socket().close()
signal.setitimer(signal.ITIMER_REAL, 0)
print("made all"))");
  EXPECT_EQ(output_of("python3 storm.py"), "made all");
}

TEST_P(Cluster, APodHasNoAccountAndItsLogHoldsNothingReadable) {
  write("file", "of-the-repository\n");
  const std::string id = detach(Argv{"open", "-e", "TOKEN=of-the-operator"} + labelled);
  const std::string seen = output_of("cat file; env; ls -d /var/run/secrets || :", {"--in", id});
  const std::string readable = engine({"logs", pod_field(job, ".metadata.name")}) +
                               engine({"get", "jobs,pods,configmaps", "-o", "json"});
  for (const char* text : {"of-the-repository", "of-the-operator"}) {
    EXPECT_TRUE(has(seen, text));
    EXPECT_TRUE(lacks(readable, text));
  }
  EXPECT_TRUE(lacks(seen, "KUBERNETES"));
  EXPECT_TRUE(lacks(seen, "secrets"));
  EXPECT_EQ(cordon({"close", id}).status, 0);
}

TEST_P(Cluster, TheGatewayFetchServicesAndAnAgentsToolsWork) {
  write("page", "hello\n");
  Running server({"python3", "-um", "http.server", "--bind", "127.0.0.1", "0"}, {.cwd = workspace});
  const std::string address = cat("127.0.0.1:", split(server.read_line(), ' ').at(5));
  write(".cordon.yml",
        cat("environment: {fetch: {commands: ['curl -fsSO ", address,
            "/page; mv page fetched']}}\n", "services:\n  web: {image: ", busybox,
            ", command: chmod 700 /data && exec httpd -f -p 8000, writable: [/data], workspace: "
            "true, ready: {port: 8000}}\n",
            profile("['curl -fsS web:8000/fetched | grep hello']", "services: [web]")));
  const auto verdict = verdict_of({"--build", "--build-host", address});
  EXPECT_EQ(verdict["status"].text(), "pass") << verdict["detail"].text();

  McpClient agent({}, in_workspace());
  EXPECT_TRUE(has(agent.shell("echo edited > page; cat page"), "edited"));
  EXPECT_TRUE(has(agent.call("diff"), "+edited"));
  agent.close_stdin();
  EXPECT_EQ(agent.wait(), 0);
}

TEST_P(Cluster, DoctorPassesAndPlanPrintsAManifestThatTheClusterTakes) {
  const Ran doctor = cordon({"doctor"});
  EXPECT_EQ(doctor.status, 0) << doctor;
  write_operator_config(
      "kubernetes: {node_selector: {pool: ci}, tolerations: [{key: ci, operator: Exists}],\n"
      "  pull_secrets: [registry], service_account: cordon, runtime_class: gvisor}");
  write_file(root / "job.yaml",
             cordon({"plan", "--label", "one=x", "--label", "why=a b", "--", "true"}).out);
  const auto taken =
      parse_json(engine({"create", "--dry-run=server", "-o", "json", "-f", root / "job.yaml"}));
  const auto& spec = taken["spec"]["template"]["spec"];
  EXPECT_EQ(spec["nodeSelector"]["pool"].text(), "ci");
  EXPECT_EQ(spec["tolerations"].items().at(0)["operator"].text(), "Exists");
  EXPECT_EQ(spec["imagePullSecrets"].items().at(0)["name"].text(), "registry");
  EXPECT_EQ(spec["serviceAccountName"].text(), "cordon");
  EXPECT_EQ(spec["runtimeClassName"].text(), "gvisor");
  EXPECT_EQ(taken["metadata"]["labels"]["one"].text(), "x");
  EXPECT_TRUE(has(taken["metadata"]["annotations"]["cordon.labels"].text(), "a b"));
  EXPECT_NE(result_of("true", {"--engine", "auto"})["sandbox"]["engine"].text(), "kubernetes");
}

TEST_P(Cluster, WhatCanNeverStartIsNotStartedWithTheClustersReason) {
  const auto expect = [this](const Argv& options, const char* code, const char* words) {
    const auto result = result_of("true", options);
    EXPECT_EQ(brief(result), cat("not_started ", code));
    EXPECT_TRUE(has(result["reason"]["message"].text(), words));
  };
  expect({"--namespace", "default"}, "engine-denied", "cannot create resource \"jobs\"");
  expect({"--kube-context", "absent"}, "engine-unreachable", "absent");
  expect({"--image", "localhost/absent"}, "image-missing", "ErrImageNeverPull");
  expect({"--cpus", "4000", "--kube-wait", "1s"}, "start-failed", "Insufficient cpu");
  const Argv small = new_namespace();
  limit(small, "limits.memory=1Gi");
  expect(small, "start-failed", "requested: limits.memory=4Gi");
  write_operator_config("kubernetes: {runtime_class: absent}");
  expect({}, "start-failed", "RuntimeClass \"absent\" not found");
}

TEST_P(Cluster, AFullQuotaIsWaitedForAndThatIsShown) {
  const Argv full = new_namespace();
  limit(full, "pods=1");
  const std::string holder = detach(Argv{"open"} + full);
  Running waiting({"sh", "-c", R"(exec "$@" 2>&1)", "sh", cordon_path(), "open", full[0], full[1]},
                  in_workspace());
  EXPECT_TRUE(has(waiting.read_line(), "waiting up to 10m: the quota is full: exceeded quota"));
  EXPECT_EQ(cordon({"close", holder}).status, 0);
  const Ran opened = waiting.finish();
  ASSERT_EQ(opened.status, 0) << opened;
  EXPECT_EQ(cordon({"close", std::string(split(opened.out, '\n').back())}).status, 0);
}

TEST_P(Cluster, DeletionAndEvictionAreLostAndAKillForMemoryIsNot) {
  for (const bool evicts : {false, true}) {
    Running running = start_cordon(Argv{"run", "--result", root / "result"} + labelled +
                                   Argv{"-c", "echo up; sleep 600"});
    running.read_line();
    const std::string pod = pod_field(job, ".metadata.name");
    write_file(root / "eviction",
               cat(R"({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": ")", pod,
                   "\"}}"));
    engine(evicts
               ? Argv{"create", "--raw", cat("/api/v1/namespaces/cordon/pods/", pod, "/eviction"),
                      "-f", root / "eviction"}
               : Argv{"delete", "pod", pod, "--wait=false"});
    EXPECT_EQ(running.wait(), 125);
    const auto result = parse_json(read_file(root / "result"));
    EXPECT_EQ(brief(result), "lost");
    EXPECT_TRUE(
        has(result["detail"].text(), evicts ? "EvictionByEvictionAPI" : "its pod was deleted"));
  }
  const std::string idle = detach(Argv{"open"} + labelled);
  engine({"delete", "pod", pod_field(job, ".metadata.name")});
  EXPECT_TRUE(eventually([&] {
    return has(cordon({"run", "--in", idle, "--", "true"}).err, "was lost: its pod was deleted");
  }));
  // Files in memory are no process's, so the kernel goes on to the supervisor.
  const auto killed = result_of(
      "cat /proc/1/oom_score_adj > /proc/self/oom_score_adj; (sleep 600 &); "
      "for f in /tmp/f /dev/shm/f ~/f; do while head -c 500000 /dev/zero >> $f || [ $? = 137 ]; do "
      ":; "
      "done; done",
      {"--memory", "32M", "--image", busybox});
  EXPECT_EQ(brief(killed), "out_of_memory") << document::serialize(killed);
}

TEST_P(Cluster, TheClusterRemovesAllAfterAKillOfCordonAndGcKnowsIt) {
  const Argv own = new_namespace();
  const auto kill_while_pending = [&](const char* probe_time) {
    Running waiting(Argv{"sh", "-c", R"(exec "$@" 2>&1)", "sh", cordon_path(), "run"} + own +
                        Argv{"--cpus", "4000", "--", "true"},
                    in_workspace({.env = {{"CORDON_TEST_PROBE", probe_time}}}));
    EXPECT_TRUE(has(waiting.read_line(), "waiting up to"));
    waiting.signal(SIGKILL);
    waiting.wait();
  };
  kill_while_pending("1h");
  EXPECT_EQ(cordon(Argv{"gc", "--json"} + own).json()["containers"].items().size(), 1U);
  Running running = start_cordon(Argv{"run"} + own + Argv{"-c", "echo up; sleep 600"},
                                 {.env = {{"CORDON_TEST_PROBE", "1h"}}});
  running.read_line();
  limit(own, "pods=1");
  kill_while_pending("5s");  // Its Job never gets a pod.
  running.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return has_nothing_in(own); }));
  EXPECT_TRUE(eventually([&] { return run_program({"pgrep", "-f", own[1]}).status == 1; }));
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(On, Cluster, testing::Values(engine_under_test()), name_of_engine);

}  // namespace cordon::test
