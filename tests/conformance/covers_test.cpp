// Covers are attested, and the engine adds nothing of the host's.
#include "base/os/proc.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

TEST_P(EachEngine, ACoverThatTheEngineDroppedRefusesTheRun) {
  NEEDS(see_host_files);
  write("secret", "dummy");
  write("keys/key", "dummy");
  const std::pair<std::string, const char*> edits[] = {
      {"[[ $a == *target=/workspace/secret ]] && continue", "/workspace/secret"},
      {"[[ $a == *target=/workspace/keys ]] && continue", "/workspace/keys"},
      {cat("[[ $a == *target=/workspace/secret ]] && a=--mount=type=bind,readonly,source=",
           workspace / "secret", ",target=/workspace/secret"),
       "/workspace/secret"}};
  for (const auto& [edit, named] : edits) {
    const document::Value result = result_of(
        "cat secret keys/key", {"--engine", wrapper(edit), "--hide", "secret", "--hide", "keys"});
    EXPECT_EQ(brief(result), "not_started not-enforced") << edit;
    EXPECT_TRUE(has(result["reason"]["message"].text(), named));
  }
}

TEST_P(Core, PodmansSubscriptionsStayOutside) {
  NEEDS(see_host_files);
  write_file(root / "subscription/key", "dummy");
  write_file(root / "mounts.conf", cat(root / "subscription", ":/run/secrets\n"));
  // The flag stands for /etc/containers/mounts.conf, which a test may not write. Docker has
  // neither.
  const std::string engine = wrapper(cat(
      "[[ ", engine_name(), " == podman && $a == --workdir=* ]] && args+=(--default-mounts-file=",
      root / "mounts.conf", ")"));
  EXPECT_EQ(output_of("cat /run/secrets/* 2>/dev/null; true", {"--engine", engine}), "");
}

TEST_P(EachEngine, ACacheThatIsEmptiedDuringAStartCostsNoLaterRun) {
  NEEDS(use_engine_client);
  write("secret", "dummy");
  const Setting own{.env = {{"XDG_CACHE_HOME", root / "cache"}}};
  const std::string engine = wrapper(cat("[[ $a == run ]] && mkdir ", root / "once",
                                         " 2>/dev/null && rm -r ", root / "cache/cordon/files"));
  for (int round = 0; round < 2; ++round) {
    const Ran ran =
        cordon({"run", "--engine", engine, "--hide", "secret", "--", "wc", "-c", "secret"}, own);
    EXPECT_EQ(ran.out, "0 secret\n") << ran;
  }
  EXPECT_TRUE(fs::exists(root / "once"));
}

TEST_P(Core, FoldersMayBeSetgidAndOpenat2WorksButNoFileGetsTheBits) {
  NEEDS(see_host_files);
  write("open.py", R"(
import ctypes, os, struct
def openat2(path, flags, mode):
    how = struct.pack("QQQ", flags, mode, 8)
    fd = ctypes.CDLL(None, use_errno=True).syscall(437, -100, path, how, ctypes.c_size_t(24))
    return "opened" if fd >= 0 else os.strerror(ctypes.get_errno())
print(openat2(b"a", os.O_PATH | os.O_DIRECTORY, 0))
print(openat2(b"plain", os.O_CREAT | os.O_WRONLY, 0o644))
print(openat2(b"setuid", os.O_CREAT | os.O_WRONLY, 0o4755))
)");
  sh("chmod 2775 .", workspace);
  const std::string said = output_of(
      "set -e; mkdir -p a/b; touch a/f; chmod 750 a; chmod -R g+w a; cp -a a c; stat -c %a a c\n"
      "ln -s a/f link; for f in a/f link; do chmod g+s $f || echo refused; done\n"
      "python3 open.py; find . -type f -perm /6000",
      {"--mode", "workspace-write"});
  EXPECT_EQ(
      said,
      cat("2770\n2770\nrefused\nrefused\n",
          os::kernel_is_at_least(6, 0)
              ? "opened\nopened\nOperation not permitted"
              : "Function not implemented\nFunction not implemented\nFunction not implemented"));
}

}  // namespace
}  // namespace cordon::test
