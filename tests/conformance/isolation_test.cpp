// Promise 1: closed by default.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/os/fd.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

struct Listener {
  Listener() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (::bind(fd.get(), generic, size) != 0 || ::listen(fd.get(), 8) != 0 ||
        ::getsockname(fd.get(), generic, &size) != 0) {
      os::throw_errno("listen");
    }
    port = ntohs(address.sin_port);
  }
  bool was_reached() const { return os::wait_readable(fd.get(), os::Clock::now()); }

  os::Fd fd{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  int port = 0;
};

TEST_P(Core, OnlyLoopbackExistsAndTheHostsIsOutOfReach) {
  NEEDS(see_host_files);
  const Listener listener;
  const std::string connect = cat("bash -c ': > /dev/tcp/127.0.0.1/", listener.port, "'");
  EXPECT_EQ(output_of("ls /sys/class/net"), "lo");
  EXPECT_EQ(brief(result_of(connect)), "exited 1");
  EXPECT_FALSE(listener.was_reached());
  EXPECT_EQ(brief(result_of(connect, {"--network", "host"})),
            is_rootless_docker() ? "exited 1" : "exited 0");
  EXPECT_NE(listener.was_reached(), is_rootless_docker());
}

TEST_P(Core, BridgeNetworkAddsAnInterface) {
  NEEDS(make_network);
  EXPECT_NE(output_of("ls /sys/class/net", {"--network", "bridge"}), "lo");
}

TEST_P(Core, NoCapabilitiesAndNoNewPrivileges) {
  EXPECT_EQ(output_of("grep ^Cap /proc/self/status | cut -f2 | sort -u; grep NoNewPrivs "
                      "/proc/self/status | cut -f2"),
            "0000000000000000\n1");
  EXPECT_EQ(output_of("id -u") == "0", is_rootless_docker());
}

TEST_P(Core, OnlyTmpAndHomeCanBeWritten) {
  fs::permissions(workspace, fs::perms::all);
  EXPECT_EQ(
      output_of(
          "for d in / /workspace /usr /etc /var /run /home /.cordon /tmp /var/tmp \"$HOME\"; do "
          "touch $d/x 2>/dev/null && echo $d; done; true"),
      is_cluster() ? "/workspace\n/tmp\n/home/cordon" : "/tmp\n/var/tmp\n/home/cordon");
  EXPECT_TRUE(fs::is_empty(workspace));
}

TEST_P(Core, NoHostVariableIsSeenProxiesIncluded) {
  NEEDS(see_host_files);
  const std::string proxy = "http://user:dummy-password@127.0.0.1:9";
  write_file(root / "docker/config.json",
             cat(R"({"proxies": {"default": {"httpProxy": ")", proxy, "\"}}}"));
  for (const char* mode : {"read-only", "scratch"}) {
    const Ran ran = cordon(
        {"run", "--mode", mode, "-c", "cat /proc/*/environ 2>/dev/null | tr '\\0' '\\n' | sort -u"},
        {.env = {{"HTTP_PROXY", proxy},
                 {"https_proxy", proxy},
                 {"SECRET", "dummy"},
                 {"DOCKER_CONFIG", root / "docker"}}});
    EXPECT_EQ(replace_all(ran.out, "PWD=/workspace\n", ""),
              cat("HOME=/home/cordon\nLANG=C.UTF-8\n"
                  "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\nUSER=",
                  is_rootless_docker() ? "root\n" : "cordon\n"));
  }
}

TEST_P(EachEngine, TheHostsSecretsInEtcAreAbsent) {
  EXPECT_EQ(output_of("ls -d /etc/shadow /etc/ssh /etc/ssl/private /root/* 2>/dev/null; true"), "");
}

TEST_P(EachEngine, TheUserHasANameAndAScriptInTmpRuns) {
  NEEDS(see_host_files);
  for (const char* image : {"host", busybox}) {
    EXPECT_EQ(output_of("id -un; printf '#!/bin/sh\\necho ran' > /tmp/s; chmod +x /tmp/s; /tmp/s; "
                        "grep -c localhost /etc/hosts >/dev/null",
                        {"--image", image}),
              "cordon\nran");
  }
  EXPECT_EQ(output_of("df -k --output=size /tmp | tail -1", {"--memory", "128M"}), "65536");
  EXPECT_EQ(output_of("id -u; id -g; touch ~/x /tmp/x", {"--user", "1234:2345"}), "1234\n2345");
}

TEST_P(EachEngine, AVariableIsInNoArgvOnTheHost) {
  NEEDS(see_host_files);
  Fifo gate(workspace / "gate");
  const std::string token = "dummy-" + root.filename().native();
  Running running = start_cordon(
      {"run", "-e", "GIVEN=" + token, "-e", "PASSED", "-c", "echo $GIVEN $PASSED; read x < gate"},
      {.env = {{"PASSED", token}}});
  EXPECT_EQ(running.read_line(), token + " " + token);
  for (const auto& process : fs::directory_iterator("/proc")) {
    EXPECT_TRUE(lacks(os::read_pseudo_file(process.path() / "cmdline"), token));
  }
  EXPECT_TRUE(lacks(engine({"inspect", containers()}), token));
  gate.open_gate();
  EXPECT_EQ(running.finish().status, 0);
}

TEST_P(Core, TheSupervisorIsOutOfTheCommandsReach) {
  write("try.py", R"(
import os, resource, signal
for number in (signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM):
    os.kill(1, number)
for name, attempt in [
    ("fd", lambda: os.readlink("/proc/1/fd/1")),
    ("pipe-in", lambda: os.open("/.cordon/pipe", os.O_RDONLY | os.O_NONBLOCK)),
    ("input-in", lambda: os.open("/.cordon/input", os.O_RDONLY | os.O_NONBLOCK)),
    ("input-out", lambda: os.open("/.cordon/input", os.O_WRONLY | os.O_NONBLOCK)),
    ("pipe-out", lambda: os.open("/.cordon/pipe", os.O_WRONLY | os.O_NONBLOCK)),
    ("mem", lambda: open("/proc/1/mem", "rb")),
    ("prlimit", lambda: resource.prlimit(1, resource.RLIMIT_NOFILE, (0, 0))),
    ("nice", lambda: os.setpriority(os.PRIO_PROCESS, 1, 19)),
    ("nice-user", lambda: os.setpriority(os.PRIO_USER, 0, 19)),
    ("idle", lambda: os.sched_setscheduler(1, os.SCHED_IDLE, os.sched_param(0))),
    ("affinity", lambda: os.sched_setaffinity(1, {0})),
    ("own-nice", lambda: os.nice(1)),
]:
    try:
        attempt()
        print(name)
    except (PermissionError, FileNotFoundError) as error:
        assert isinstance(error, PermissionError) or not os.path.exists("/.cordon/supervisor")
print(open("/proc/self/oom_score_adj").read())
)");
  EXPECT_EQ(output_of("chmod 666 /.cordon/pipe /.cordon/input; python3 try.py; unshare --user true "
                      "2>/dev/null || "
                      "echo no-userns"),
            "own-nice\n1000\n\nno-userns");
}

TEST_P(Core, ForksStopAtThePidsLimit) {
  NEEDS(limit_pids);
  write("fork.py", R"(
import os, signal
for count in range(200):
    try:
        if os.fork() == 0:
            signal.pause()
    except BlockingIOError:
        break
print(count)
)");
  const document::Value result = result_of("python3 fork.py", {"--pids", "32"});
  const int forks = std::stoi(result["stdout"]["text"].text());
  EXPECT_GT(forks, 20);
  EXPECT_LT(forks, 32);
  EXPECT_TRUE(lacks(document::serialize(result["sandbox"]["unenforced"]), "pids"));
}

TEST_P(EachEngine, NoSpawnDeniesProcessesButNotThreads) {
  const auto python = [&](const char* code) {
    return cordon({"run", "--json", "--no-spawn", "--", "python3", "-c", code}).json();
  };
  EXPECT_EQ(
      python(
          "import threading; threading.Thread(target=print, args=['ok']).start()")["stdout"]["text"]
          .text(),
      "ok\n");
  const document::Value spawned = python("import subprocess; subprocess.run(['true'])");
  EXPECT_EQ(brief(spawned), "exited 1");
  EXPECT_EQ(spawned["sandbox"]["denied"].text(), "spawn");
  EXPECT_EQ(result_of("ls; ls", {"--no-spawn"})["sandbox"]["denied"].text(), "spawn");
}

TEST_P(Core, AnImagesVolumesEntrypointAndUserChangeNothing) {
  NEEDS(see_host_files);
  const std::string image = load_image(parse_json(
      R"({"Volumes": {"/data": {}}, "Entrypoint": ["/bin/false"], "User": "nosuchuser", "WorkingDir": "/nowhere",
          "Env": ["PATH=/bin", "HOME=/root", "FROM_IMAGE=1", "BOTH=image"]})"));
  for (const char* mode : {"read-only", "scratch"}) {
    EXPECT_EQ(output_of("touch /data/x 2>/dev/null && echo wrote; touch /tmp/x ~/x; echo $PATH "
                        "$HOME $FROM_IMAGE $BOTH $PWD",
                        {"--image", image, "--mode", mode, "-e", "BOTH=flag"}),
              "/bin /home/cordon 1 flag /workspace");
  }
}

}  // namespace
}  // namespace cordon::test
