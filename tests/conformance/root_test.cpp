// What --root gives, and what it does not.
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

const Argv as_root{"--root", "--image", busybox};

/// A cluster refuses it.
#define NEEDS_ROOT_INSIDE()                                                            \
  if (is_cluster()) {                                                                  \
    EXPECT_TRUE(has(cordon(Argv{"run", "-c", "true"} + as_root).err, "Pod Security")); \
    return;                                                                            \
  }

TEST_P(Core, RootWritesItsRootFolderAndCannotForgeAnOutcome) {
  NEEDS_ROOT_INSIDE()
  const auto result =
      result_of(R"(mkdir /testbed && echo a > /testbed/a && chown 5:5 /testbed/a || exit
grep -E 'CapBnd|NoNewPrivs' /proc/self/status | cut -f 2; ls /sys/class/net; find /.cordon ! -type d ! -type f
for way in /proc/1/fd/* /proc/1/mem /proc/sys/kernel/core_pattern; do (: >> $way) && echo "opened $way"; done
mknod /device b 7 0 && echo made; mount -t tmpfs x /testbed && echo mounted; unshare -U true && echo unshared
kill -KILL 1; kill -STOP 1; exit 3)",
                as_root);
  EXPECT_EQ(brief(result), "exited 3");
  EXPECT_EQ(result["stdout"]["text"].text(), "00000000000000fb\n1\nlo\n");
  EXPECT_TRUE(result["sandbox"]["root"].is_true());
  EXPECT_EQ(output_of("ls -d /testbed || id -u", as_root), "0");
}

TEST_P(EachEngine, RootIsRefusedWhereItCouldWriteToTheHostOrHasMoreThanPlanned) {
  NEEDS_ROOT_INSIDE()
  const auto refusal = [&](const Argv& more) {
    return result_of("true", as_root + more)["reason"]["message"].text();
  };
  EXPECT_TRUE(has(refusal({"--mode", "workspace-write"}), "for a scratch copy"));
  EXPECT_TRUE(has(refusal({"--mount-rw", root / "state:/out"}), "writable mount"));
  EXPECT_TRUE(has(refusal({"--image", "host"}), "stays read-only"));
  EXPECT_TRUE(
      has(refusal({"--engine", wrapper("[[ $a != --cap-add=KILL ]] || a=--cap-add=SYS_PTRACE")}),
          "its capabilities are other ones"));
  write("request", R"({"argv": ["id"], "user": "root"})");
  EXPECT_TRUE(has(cordon({"run", "--request", "request"}).err, "only in a sandbox with --root"));
}

TEST_P(EachEngine, UnderRootEachCommandHasItsUserAndTheDiskLimitCountsTheRootFolder) {
  NEEDS_ROOT_INSIDE()
  const std::string id = open_warm_with(Argv{"--disk", "10M"} + as_root);
  output_of(
      "mkdir -p /etc; echo ann:x:70:71::/home/ann:/bin/sh >> /etc/passwd; echo team:x:72:ann >> "
      "/etc/group",
      {"--in", id});
  const Argv as_ann{"--in", id, "--user", "ann"};
  EXPECT_EQ(
      output_of(
          "echo $(id -u; id -G) $HOME > /dev/stdout; grep CapEff /proc/self/status | cut -f 2",
          as_ann),
      "70 71 72 /home/ann\n0000000000000000");
  EXPECT_EQ(brief(result_of("sleep 600", as_ann + Argv{"--timeout", "100ms"})), "timed_out");
  EXPECT_EQ(brief(result_of("true", {"--in", id, "--user", "bob"})), "not_started invalid-request");
  for (const std::string file : {"/bin/large", "/etc/hosts"}) {
    const auto result = result_of("dd if=/dev/zero bs=1M count=20 of=" + file, {"--in", id});
    EXPECT_EQ(result["sandbox"]["limit"].text(), "disk") << file;
    output_of(": > " + file, {"--in", id});
  }
}

TEST_P(Core, ACheckpointHasWhatRootDidToTheImage) {
  NEEDS_ROOT_INSIDE()
  const std::string image = load_image(
      document::object(), "",
      "mkdir -p a/deep/er b c; for f in a/deep/er/f b/f b/g c/f; do echo old > $f; done");
  const std::string id = open_warm_with({"--root", "--image", image});
  const Argv in{"--in", id};
  constexpr const char* files =
      "cd /; for f in $(find a b c d 2> /dev/null | sort); do stat -c '%n %a %u %g' $f; cat $f; "
      "done; true";
  output_of("cd /; mv a d; rm b/f; echo new > b/g; chown 7:8 b/g; chmod 6755 b/g; ln -s b/g d/link",
            in);
  const std::string before = output_of(files, in);
  ASSERT_EQ(cordon({"checkpoint", id, "one"}).status, 0);
  output_of("cd /; rm -r b c; mv d a; echo later > a/deep/er/f", in);
  ASSERT_EQ(cordon({"checkpoint", id, "one", "--restore"}).status, 0);
  EXPECT_EQ(output_of(files, in), before);
  EXPECT_TRUE(has(before, "b/g 6755 7 8\nnew\nc 755 0 0\nc/f 644 0 0\nold"));
  EXPECT_EQ(output_of(files, {"--in", open_warm_with({"--from", id})}), before);
}

}  // namespace
}  // namespace cordon::test
