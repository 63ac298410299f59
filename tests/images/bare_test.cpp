// Builds on a Debian image that has no language in it, from Debian's archive and conda-forge.
#include <csignal>
#include "base/host/environment.hpp"
#include "support/each_engine.hpp"
#include "support/own_dockerd.hpp"

namespace cordon::test {
namespace {

constexpr const char* bare = "localhost/cordon-test-bare";

class Bare : public EachEngine {
 protected:
  /// The suite's folder has a copy, since the engine's user may not see the build folder.
  Bare() {
    if (run_program({engine_name(), "image", "inspect", bare}).status != 0)
      engine({"import", archive, bare});
  }

  testing::AssertionResult gives(std::string_view expected, const Argv& options,
                                 Setting setting = {}) {
    setting.hangs_after = 10min;
    last = verdict_of(options, setting);
    const std::string& found = last[last["basis"].is_null() ? "status" : "basis"].text();
    return (found == expected ? testing::AssertionSuccess() : testing::AssertionFailure())
           << found << ": " << last["detail"].text();
  }

  const std::string archive = fs::absolute("test-bare.tar");
  const Argv building{"--build", "--base-image", bare};
  document::Value last;
};
INSTANTIATE_TEST_SUITE_P(On, Bare, testing::Values(engine_under_test()), name_of_engine);

/// These take minutes.
using BareAndSlow = Bare;
INSTANTIATE_TEST_SUITE_P(On, BareAndSlow, testing::Values(engine_under_test()), name_of_engine);

TEST_P(Bare, SystemPackagesAreInstalledWithTheirScriptsAndWithoutTheRepository) {
  write("only-in-the-repository", "");
  // Only its script makes /usr/bin/lua.
  write(".cordon.yml",
        "environment: {packages: [lua5.4]}\n" +
            profile("[lua -v, 'test $(id -u) != 0', '! touch /usr/x', '! ls -d /.cordon-apt']"));
  ASSERT_TRUE(gives("pass", building));
  EXPECT_TRUE(gives("pass", {}));
  EXPECT_TRUE(has(last["image_reason"].text(), "built earlier"));
  EXPECT_TRUE(has(cordon({"image", "ls"}).out, "cordon-system"));
  EXPECT_EQ(output_of("find / -xdev -name 'only-in-*' ! -path '/workspace/*' 2> /dev/null; true",
                      {"--image", last["image"].text()}),
            "");

  // apt would take this for a pattern.
  write(".cordon.yml", "environment: {packages: [lua5.]}\n" + profile("['true']"));
  EXPECT_TRUE(gives("sandbox-image-build-failed", building));
  EXPECT_TRUE(has(last["detail"].text(), "Unable to locate package lua5."));
}

TEST_P(BareAndSlow, EachToolWorksWithTheSystemsCompilerAndLibraries) {
  write("a.c", "#include <zlib.h>\nint main(void) { return !zlibVersion(); }");
  write("a.cpp",
        "#include <zlib.h>\n#include <string>\nint main() { return "
        "std::string(zlibVersion()).empty(); }");
  write("a.go",
        "package main\n// #cgo LDFLAGS: -lz\n// #include <zlib.h>\nimport \"C\"\nfunc main() { "
        "C.zlibVersion() }");
  write(
      "a.rs",
      R"(#[link(name = "z")] extern "C" { fn zlibVersion() -> *const u8; } fn main() { unsafe { zlibVersion(); } })");
  write("A.java",
        "class A { public static void main(String[] a) { assert System.getenv(\"JAVA_HOME\") != "
        "null; } }");
  write("meson.build",
        "project('a', 'c')\nexecutable('a', 'a.c', dependencies: dependency('zlib'))");
  write("CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nfind_package(ZLIB REQUIRED)");
  for (const auto& [tools, commands] :
       Environment{{"node: 24", "npm --version && node -e 0"},
                   {"python: 3.13",
                    "python3 -m venv /tmp/v && /tmp/v/bin/python -c \"import ssl, sqlite3\""},
                   {"go: 1.25", "go run a.go"},
                   {"rust: 1.90", "rustc a.rs && ./a"},
                   {"java: 21, maven: 3.9", "java -ea A.java && mvn --version"},
                   {"meson: latest, cmake: 4", "meson setup m && ninja -C m && cmake -B c"},
                   {"gcc: 14", "cc a.c -lz && ./a.out && c++ a.cpp -lz && ./a.out"},
                   {"clang: 19", "cc a.c -lz && ./a.out && c++ a.cpp -lz && ./a.out"}}) {
    write(".cordon.yml", cat("environment: {components: [], packages: [zlib1g-dev], tools: {",
                             tools, "}}\n", profile(cat("['", commands, "']"))));
    EXPECT_TRUE(gives("pass", building)) << tools;
  }
}

TEST_P(BareAndSlow, ADaemonThatSeesNoFileOfTheHostGetsAToolOnce) {
  NEEDS(run_own_daemon);
  fs::create_directories(root / "hidden");
  const OwnDockerd daemon(root, "mount -t tmpfs tmpfs hidden");
  const std::string logger =
      script("docker", cat("echo $1 >> ", root / "calls", "; exec docker \"$@\""));
  const Setting blind{
      .env = {{"DOCKER_HOST", daemon.address()}, {"XDG_CACHE_HOME", root / "hidden/cache"}}};
  ASSERT_EQ(run_program({"docker", "import", archive, bare}, blind).status, 0);
  write(".cordon.yml", "environment: {tools: {ninja: 1.12}, packages: [lua5.4]}\n" +
                           profile("[ninja --version, lua -v]"));
  ASSERT_TRUE(gives("pass", building + Argv{"--engine", logger}, blind));
  fs::remove(root / "calls");
  EXPECT_TRUE(gives("pass", {"--engine", logger}, blind));
  EXPECT_EQ(sh("grep -v image calls", root), "run");
}

TEST_P(BareAndSlow, AnInstallEndsWithCordonAndIsRemoved) {
  Fifo started(root / "started");
  // The script is made to wait, and its container is named once it runs.
  const std::string waiting = script(
      engine_name(), cat(R"sh(case $* in
create*apt*) for a; do shift; case $a in *--no-download*) a=$(printf %s "$a" | sed 's/^apt --no-download.*/echo up; sleep 600/');; esac; set -- "$@" "$a"; done;;
start*) for name; do :; done; echo "$name" > )sh",
                         root / "name", "; ", engine_name(), R"sh( "$@" | { read -r _; yes > )sh",
                         started.path(), R"sh(; }; exit;;
esac; exec )sh",
                         engine_name(), R"sh( "$@")sh"));
  write(".cordon.yml", "environment: {packages: [ed]}\n" + profile("['true']"));
  Running running =
      start_cordon(Argv{"verify", "--engine", waiting} + building, {.hangs_after = 10min});
  started.expect_ticking();
  running.signal(SIGKILL);
  running.wait();
  const std::string name(trim(read_file(root / "name")));
  EXPECT_TRUE(eventually([&] { return !contains(engine({"ps"}), name); }));
  cordon({"gc"});
  EXPECT_TRUE(lacks(engine({"ps", "--all"}), name));
}

TEST_P(BareAndSlow, WithoutMicromambaItsMakersImageInstalls) {
  // No registry is in reach, so an image with the machine's micromamba stands in for theirs.
  const std::string container = engine({"create", bare, "true"});
  engine({"cp", sh("readlink -f $(command -v micromamba)"), container + ":/usr/bin/micromamba"});
  engine({"commit", container, "docker.io/mambaorg/micromamba:2"});
  engine({"rm", container});
  fs::create_directories(root / "bin");
  fs::create_symlink(sh("command -v " + engine_name()), root / "bin" / engine_name());
  const Setting without{.env = {{"PATH", cat(root / "bin", ":/usr/bin:/usr/sbin:/bin")},
                                {"XDG_CACHE_HOME", root / "cache"}}};
  write(".cordon.yml",
        "environment: {tools: {ninja: 1.10}}\n" + profile("['ninja --version | grep ^1.10']"));
  EXPECT_TRUE(gives("pass", {"--build"}, without));
  engine({"rmi", "docker.io/mambaorg/micromamba:2"});
}

TEST_P(BareAndSlow, TheDefaultBaseIsPulledWhenTheHostLacksAPackage) {
  if (!is_podman()) GTEST_SKIP() << "Docker would go on to the real registry if its mirror failed";
  write_file(
      root / "registry.yml",
      cat("version: 0.1\nhttp: {addr: '127.0.0.1:0'}\nstorage: {filesystem: {rootdirectory: ",
          root / "images", "}}\n"));
  Running registry({"sh", "-c", R"(exec docker-registry serve "$0" 2>&1)", root / "registry.yml"},
                   {}, os::make_pipe());
  std::string line;
  while (!contains(line, "listening on ")) line = registry.read_line();
  const std::string start = line.substr(line.find("listening on ") + 13);
  const std::string address = start.substr(0, start.find('"'));
  write_file(root / "registries.conf", cat("[[registry]]\nprefix = 'docker.io'\nlocation = '",
                                           address, "'\ninsecure = true\n"));
  engine({"push", "--tls-verify=false", bare, address + "/library/debian:bookworm-slim"});
  write(".cordon.yml", "environment: {packages: [sl]}\n" + profile("[test -x /usr/games/sl]"));
  EXPECT_TRUE(gives("pass", {"--build"},
                    {.env = {{"CONTAINERS_REGISTRIES_CONF", root / "registries.conf"}}}));
  EXPECT_FALSE(fs::exists("/usr/games/sl"));
  engine({"untag", "docker.io/library/debian:bookworm-slim",
          "docker.io/library/debian:bookworm-slim"});
}

}  // namespace
}  // namespace cordon::test
