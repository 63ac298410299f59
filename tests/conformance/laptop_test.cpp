// What works on the host works inside.
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

TEST_P(EachEngine, InstalledProgramsFindTheirSettings) {
  NEEDS(see_host_files);
  // Each line is the same on both sides, whichever of these the machine has.
  const std::string probe = R"(export PATH=/usr/local/bin:/usr/bin:/bin; unset TZ
python3 -c 'import mimetypes; print([mimetypes.guess_type("f." + e) for e in ("woff2", "md")])'
cat /etc/os-release /etc/shells /etc/ld.so.conf /etc/fonts/fonts.conf 2>/dev/null | cksum
date +%Z
mvn -B -v >/dev/null 2>&1 && echo maven starts || echo no maven)";
  EXPECT_EQ(output_of(probe), sh(probe));
}

TEST_P(Core, SharedMemoryFollowsTheMemoryLimitAndLoopbackHasIpv6) {
  NEEDS(have_empty_network);
  write("t.py", R"(
import multiprocessing, os, socket
from multiprocessing.shared_memory import SharedMemory
multiprocessing.Lock()
memory = SharedMemory(create=True, size=70 << 20)
memory.buf[:] = bytes(memory.size)
memory.close(); memory.unlink()
disk = os.statvfs("/dev/shm")
print(disk.f_blocks * disk.f_frsize >> 20)
if os.path.exists("/proc/sys/net/ipv6"):
    socket.create_server(("::1", 0), family=socket.AF_INET6)
)");
  EXPECT_EQ(output_of("python3 t.py", {"--memory", "512M"}), "256");
}

TEST_P(Core, ALimitThatWasHitIsNamedWithItsFlag) {
  NEEDS(limit_pids);
  Policy small = policy();
  small.limits.pids = 32;
  Sandbox sandbox = value_or_throw(Sandbox::open(small));
  const Result refused = sandbox.run(shell("for i in $(seq 64); do sleep 100 & done"));
  EXPECT_EQ(brief(refused), "exited 2");
  EXPECT_EQ(refused.sandbox.network, Network::none);
  // Without a cgroup RLIMIT_NPROC holds the limit, and the kernel keeps no count.
  const bool is_counted = GetParam() != "podman-rootless";
  EXPECT_EQ(refused.sandbox.limit == Limit::pids, is_counted);
  EXPECT_EQ(contains(join(refused.warnings, "\n"), "32 processes and threads; --pids"), is_counted);
  EXPECT_FALSE(sandbox.run(shell("echo 'sh: Cannot fork' >&2; exit 2")).sandbox.limit);
}

}  // namespace
}  // namespace cordon::test
