// Attestation, engines that cannot see the host's files, and doctor.
#include "support/each_engine.hpp"
#include "support/own_dockerd.hpp"

namespace cordon::test {
namespace {

TEST_P(Core, EnforcementSaysWhatTheEngineReallyDoes) {
  NEEDS(limit_pids);
  const bool drops_limits = declared_inability(Ability::limit_memory).has_value();
  const bool has_labels = is_podman() && fs::exists("/sys/fs/selinux/enforce");
  const bool is_partial = drops_limits || has_labels;
  const document::Value result = result_of("true", {"--cpus", "0.5"});
  EXPECT_EQ(result["sandbox"]["enforcement"].text(), is_partial ? "partial" : "full");
  EXPECT_EQ(document::serialize(result["sandbox"]["unenforced"]), drops_limits
                                                                      ? R"(["memory","cpus"])"
                                                                  : has_labels ? R"(["selinux"])"
                                                                               : "[]");
  EXPECT_EQ(contains(cordon({"run", "--", "true"}).err, "warning: enforcement is partial"),
            is_partial);
  EXPECT_EQ(brief(result_of("true", {"--require-full"})),
            is_partial ? "not_started not-enforced" : "exited 0");
}

TEST_P(EachEngine, ADroppedLimitIsPartial) {
  NEEDS(use_engine_client);
  const std::string engine = wrapper("[[ $a == --memory* ]] && continue");
  EXPECT_TRUE(
      has(document::serialize(result_of("true", {"--engine", engine})["sandbox"]["unenforced"]),
          "memory"));
  EXPECT_EQ(brief(result_of("true", {"--engine", engine, "--require-full"})),
            "not_started not-enforced");
}

TEST_P(EachEngine, StrippedConfinementRefusesTheRun) {
  NEEDS(see_host_files);
  commit();
  const std::pair<const char*, const char*> edits[] = {

      {"[[ $a == --sysctl=net.* ]] && continue; a=${a/--network=none/--network=host}", "network"},
      {"[[ $a == --cap-drop* ]] && continue", "capabilities"},
      {"a=${a/readonly,/}", "is writable"},
      {"[[ $a == --read-only ]] && continue", "'/' is writable"},
      {"[[ $a == *no-new-privileges ]] && continue", "privileges"},
      {"[[ $a == *target=/workspace/.git ]] && continue", "'/workspace/.git' is writable"},
      {"a=${a/#--user=*/--user=77:77}", "user"},
  };
  for (const auto& [edit, named] : edits) {
    const document::Value result =
        result_of("touch marker", {"--engine", wrapper(edit), "--mode", "workspace-write"});
    EXPECT_EQ(brief(result), "not_started not-enforced") << edit;
    EXPECT_TRUE(has(result["reason"]["message"].text(), named)) << edit;
    EXPECT_FALSE(fs::exists(workspace / "marker")) << edit;
  }
}

TEST_P(EachEngine, AStrippedNetworkFlagRefusesTheRun) {
  NEEDS(see_host_files);
  const std::string engine = wrapper("[[ $a == --network=none ]] && continue");
  const document::Value result =
      result_of("touch marker", {"--engine", engine, "--mode", "workspace-write"});
  EXPECT_FALSE(fs::exists(workspace / "marker"));
  EXPECT_EQ(brief(result), declared_inability(Ability::make_network) ? "not_started start-failed"
                                                                     : "not_started not-enforced");
}

TEST_P(EachEngine, AnotherFolderInTheWorkspacesPlaceIsInvisible) {
  NEEDS(use_engine_client);
  fs::create_directories(root / "decoy");
  write("file", "");
  const std::string engine =
      wrapper(cat("a=${a/source=", replace_all(workspace.native(), "/", "\\/"),
                  ",/source=", root / "decoy", ",}"));
  const document::Value result = result_of("true", {"--engine", engine});
  EXPECT_EQ(brief(result), "not_started workspace-invisible");
  EXPECT_TRUE(has(result["reason"]["remedy"].text(), "scratch"));
}

TEST_P(EachEngine, ADaemonThatSeesNoHostFileStillRunsScratch) {
  NEEDS(run_own_daemon);
  const fs::path hidden = root / "hidden";
  workspace = hidden / "project";
  write("file", "content\n");
  write("big", std::string(3U << 20U, 'x'));
  const OwnDockerd daemon(root, "mount -t tmpfs tmpfs hidden; mkdir hidden/empty");
  const Setting blind{
      .env = {{"DOCKER_HOST", daemon.address()}, {"XDG_CACHE_HOME", hidden / "cache"}}};
  const std::string logger =
      script("docker", cat("echo $1 >> ", root / "calls", "; exec docker \"$@\""));

  for (const char* image : {busybox, "host"}) {
    const Argv scratch{"run",     "--engine", logger,
                       "--image", image,      "--mode",
                       "scratch", "-c",       "cat file; wc -c < big; touch made"};
    EXPECT_EQ(cordon(scratch, blind).out, "content\n3145728\n");
    fs::remove(root / "calls");
    EXPECT_EQ(cordon(scratch, blind).status, 0);
    EXPECT_EQ(sh("grep -v image calls", root), "run") << "the supervisor is delivered once";
  }
  // The daemon has no folder at the first path, and an empty one at the second.
  write_file(hidden / "empty/file", "");
  for (const fs::path& folder : {workspace, hidden / "empty"}) {
    const document::Value result =
        cordon({"run", "--json", "--image", busybox, "-w", folder, "--", "ls"}, blind).json();
    EXPECT_EQ(brief(result), "not_started workspace-invisible") << document::serialize(result);
    EXPECT_TRUE(has(result["reason"]["remedy"].text(), "scratch"));
  }
  EXPECT_EQ(run_program({"docker", "ps", "-aq"}, blind).out, "");
}

TEST_P(EachEngine, ACacheFromWhichNothingMayRunIsWorkedAround) {
  NEEDS(act_as_root);
  sh("mkdir noexec; mount -t tmpfs -o noexec tmpfs noexec", root);
  const Ran ran =
      cordon({"run", "--", "echo", "hello"}, {.env = {{"XDG_CACHE_HOME", root / "noexec"}}});
  sh("umount --lazy noexec", root);
  EXPECT_EQ(ran.out, "hello\n") << ran;
}

TEST_P(EachEngine, DenialsAreHintedOnlyForWhatTheSandboxCaused) {
  NEEDS(have_empty_network);
  // Asks the sandbox's own routing table, and sends nothing.
  EXPECT_EQ(result_of("ip route get 192.0.2.1")["sandbox"]["denied"].text(), "network");
  EXPECT_TRUE(result_of("touch /usr/x; true")["sandbox"]["denied"].is_null());
  EXPECT_TRUE(result_of("touch /tmp/x; chmod 0 /tmp/x; cat /tmp/x")["sandbox"]["denied"].is_null());
  EXPECT_TRUE(lacks(cordon({"run", "--", "touch", "/usr/x"}).err, "hint"));
  const std::string on_terminal = cat(shell_word(cordon_path()), " run -- touch /usr/x");
  EXPECT_TRUE(has(run_program({"script", "-qc", on_terminal, "/dev/null"},
                              in_workspace({.env = {{"SHELL", "/bin/sh"}}}))
                      .out,
                  "cordon: hint:"));
}

TEST_P(EachEngine, DoctorPassesAndNamesAFixWhenItDoesNot) {
  NEEDS(use_engine_client);
  const Ran healthy = cordon({"doctor", "--json"});
  EXPECT_EQ(healthy.status, 0) << healthy;
  const document::Value report = healthy.json()["engines"].items().at(0);
  EXPECT_EQ(report["rootless"].is_true(), GetParam() == "podman-rootless");
  EXPECT_NE(report["version"].text(), "");
  EXPECT_GE(report["checks"].items().size(), 7U);
  EXPECT_EQ(cordon({"doctor", "--image", busybox, "--mode", "scratch"}).status, 0);

  const Ran broken = cordon({"doctor", "--engine", wrapper("[[ $a == --cap-drop* ]] && continue")});
  EXPECT_EQ(broken.status, 1);
  EXPECT_TRUE(has(broken.out, "capabilities are not dropped"));
  EXPECT_TRUE(has(broken.out, "fix: "));
}

TEST_P(Core, PartialEnforcementIsSaidOnceOnALineOfItsOwnWithTheFix) {
  NEEDS(use_engine_client);
  const std::string engine = wrapper("[[ $a == --memory* ]] && continue");
  const std::string said = cordon({"run", "--engine", engine, "-c", "printf half >&2"}).err;
  EXPECT_TRUE(said.starts_with("half\ncordon: warning: enforcement is partial")) << said;
  EXPECT_TRUE(has(said, "fix for memory: use cgroup v2"));

  const Ran opened = cordon({"open", "--engine", engine});
  const std::string id(trim(opened.out));
  EXPECT_TRUE(has(opened.err, "enforcement is partial"));
  EXPECT_EQ(cordon({"run", "--in", id, "--", "true"}).err, "");
  EXPECT_EQ(cordon({"close", id}).status, 0);
}

TEST_P(EachEngine, DoctorTriesTheNetworkThatFailed) {
  NEEDS(use_engine_client);
  const std::string engine =
      wrapper("[[ $a == --network=bridge || $a == --network=private ]] && a=--network=absent");
  const document::Value failed = result_of("true", {"--engine", engine, "--network", "bridge"});
  EXPECT_TRUE(has(failed["reason"]["remedy"].text(), "'cordon doctor --network bridge'"));
  const Ran ran = cordon({"doctor", "--engine", engine, "--network", "bridge"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_TRUE(has(ran.out, "fail  a sandbox starts with --network bridge"));
}

TEST_P(EachEngine, ADaemonThatRemapsUsersRunsEveryMode) {
  NEEDS(run_own_daemon);
  write("file", "content\n");
  // The daemon reads the ranges from its own view of /etc.
  const OwnDockerd daemon(root,
                          "echo nobody:500000:65536 > ids; echo nogroup:500000:65536 >> ids; "
                          "mount --bind ids /etc/subuid; mount --bind ids /etc/subgid; "
                          "echo '{\"userns-remap\": \"nobody:nogroup\"}' > daemon.json");
  const auto output = [&](const char* mode, const char* script) {
    const Ran ran = cordon({"run", "--image", busybox, "--mode", mode, "-c", script},
                           {.env = {{"DOCKER_HOST", daemon.address()}}});
    EXPECT_EQ(ran.status, 0) << ran;
    return ran.out;
  };
  EXPECT_EQ(output("scratch", "touch made && cat file && grep -c 500000 /proc/self/uid_map"),
            "content\n1\n");
  EXPECT_EQ(output("read-only", "cat file"), "content\n");
  EXPECT_EQ(output("workspace-write", "touch made && ls"), "file\nmade\n");
  EXPECT_EQ(sh("stat -c %u made", workspace), "0");
}

}  // namespace
}  // namespace cordon::test
