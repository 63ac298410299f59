// Fetches on a named image, the base that scripts/make-test-image.sh made.
#include "base/host/environment.hpp"
#include "support/each_engine.hpp"
#include "support/package_source.hpp"

namespace cordon::test {
namespace {

constexpr const char* base = "localhost/cordon-test-tools";

/// The registry, and the base image to build on.
class BuildSource : public PackageSource {
 public:
  explicit BuildSource(const fs::path& folder) : PackageSource(folder) {
    const std::string engine = host::variable("CORDON_ENGINE").value();
    if (run_program({engine, "image", "inspect", base}).status != 0)
      sh(cat(engine, " import ", shell_word(CORDON_TEST_BASE), " ", base));
  }

  Argv build_options() const { return as_mirror() + Argv{"--build-network", "host"}; }
  Argv options() const { return build_options() + Argv{"--build", "--base-image", base}; }
};

void expect_pass(const document::Value& verdict, const std::string& reason) {
  EXPECT_EQ(verdict["status"].text(), "pass") << verdict["detail"].text();
  EXPECT_TRUE(has(verdict["image_reason"].text(), reason));
}

TEST_P(EachEngine, PythonGoAndRustBuildOnceForEachLockfile) {
  const BuildSource source(root);
  for (const char* kind : {"pip", "go", "cargo"}) {
    SCOPED_TRACE(kind);
    workspace = root / cat(kind, "-1.0.0");
    ASSERT_EQ(cordon({"init"}).status, 0);
    expect_pass(verdict_of(source.options()), "built now");
    const Ran again =
        cordon(Argv{"image", "build", "--json", "--base-image", base} + source.build_options());
    EXPECT_TRUE(has(again.out, "\"built\":false"));
    sh(cat("cp -r ../", kind, "-1.0.1/. ."), workspace);
    expect_pass(verdict_of(source.options()), "built now");
  }
}

TEST_P(EachEngine, ARealNpmProjectBuildsAndPassesOffline) {
  const BuildSource makes_the_base(root);
  // The registry and certificates that this machine's npm uses.
  const Argv options{"--build",
                     "--base-image",
                     base,
                     "--build-network",
                     "host",
                     "--ca-file",
                     "/etc/ssl/certs/ca-certificates.crt"};
  const auto depend_on = [&](const std::string& version) {
    const std::string own = cat(R"("name": "p", "dependencies": {"is-number": ")", version, "\"}");
    write("package.json", cat("{", own, R"(, "scripts": {"test": "node test.js"}})"));
    write("package-lock.json",
          cat(R"({"lockfileVersion": 3, "packages": {"": {)", own,
              R"(}, "node_modules/is-number": {"version": ")", version, "\"}}}"));
    write("test.js", cat("require('assert').equal(require('is-number/package.json').version, '",
                         version, "')"));
  };
  depend_on("7.0.0");
  ASSERT_EQ(cordon({"init"}).status, 0);
  expect_pass(verdict_of(options), "built now");
  expect_pass(verdict_of(options), "built earlier");
  expect_pass(verdict_of({"--mode", "read-only"}), "built earlier");
  depend_on("6.0.0");
  EXPECT_TRUE(has(verdict_of({})["image_reason"].text(), "nothing was built"));
  expect_pass(verdict_of(options), "built now");
}

TEST_P(EachEngine, TheInstalledPackageWorksWithoutTheCheckout) {
  const BuildSource source(root);
  workspace = root / "npm-1.0.0";
  sh(cat("dpkg-deb --extract ", shell_word(CORDON_BINARY_DIR), "/packages/*.deb installed"), root);
  // In this mount namespace the checkout and the build folder are empty.
  const auto installed = [&](const Argv& arguments) {
    const Argv hidden{"unshare",
                      "--mount",
                      "sh",
                      "-ec",
                      R"(mount -t tmpfs gone "$1"; mount -t tmpfs gone "$2"; shift 2; exec "$@")",
                      "sh",
                      CORDON_BINARY_DIR,
                      CORDON_SOURCE_DIR,
                      root / "installed/usr/bin/cordon"};
    Ran ran = run_program(hidden + arguments,
                          in_workspace({.env = {{"XDG_CACHE_HOME", root / "cache"}}}));
    EXPECT_EQ(ran.status, 0) << ran;
    return ran;
  };
  EXPECT_EQ(installed({"run", "--", "echo", "hello"}).out, "hello\n");
  installed({"init"});
  installed({"image", "prune", "--all"});
  installed(Argv{"image", "build", "--base-image", base} + source.build_options());
  expect_pass(installed({"verify", "--json", "--base-image", base}).json(), "built earlier");
  // Without a copy, the image's packages and the repository's own are found too.
  write(".cordon.yml", profile("[node test.js read-only]"));
  installed({"verify", "--mode", "read-only", "--base-image", base});
}

TEST_P(EachEngine, ABuildOnTheOperatorsBaseKeepsNothingOfTheirs) {
  const BuildSource source(root);
  sh("cp -r ../npm-1.0.0/. ../pip-1.0.0/. .", workspace);
  write_operator_config(cat("base_image: ", base));
  write_file(root / "docker/config.json",
             R"({"proxies": {"default": {"ftpProxy": "http://dummy@127.0.0.1:9"}}})");
  const Setting with_proxy{
      .env = {{"FTP_PROXY", "http://dummy@127.0.0.1:9"}, {"DOCKER_CONFIG", root / "docker"}}};
  write(".cordon.yml", profile("[npm test, python3 -m unittest]"));
  const document::Value verdict = verdict_of(source.build_options() + Argv{"--build"}, with_proxy);
  expect_pass(verdict, "built now");
  EXPECT_EQ(verdict["commands"].items().size(), 2U);

  const std::string image = verdict["image"].text();
  EXPECT_EQ(output_of("grep -rlE 'dummy(@|-password|-mirror)' /cordon-deps $HOME /etc 2>/dev/null; "
                      "env | grep dummy; true",
                      {"--image", image}),
            "");

  const Ran pruned = cordon({"image", "prune"});
  EXPECT_TRUE(has(pruned.out, "cordon-prepared"));
  EXPECT_TRUE(has(cordon({"image", "ls"}).out, image));
  cordon({"image", "prune", "--all"});
  EXPECT_EQ(cordon({"image", "ls", "--json"}).json()["images"].items().size(), 0U);
  EXPECT_TRUE(has(engine({"images"}), base));
}

TEST_P(EachEngine, AnotherCheckoutsBuildDoesNotChangeTheVerdict) {
  const BuildSource source(root);
  sh("cp -r pip-1.0.0 other", root);
  workspace = root / "pip-1.0.0";
  write(".cordon.yml", profile("['test -z \"$OTHER\"']"));
  const document::Value own = verdict_of(source.options());
  const std::string other = "localhost/cordon-test-other";
  const std::string container = engine({"create", base, "true"});
  engine({"commit", "--change", "ENV OTHER=1", container, other});
  engine({"rm", container});
  const Ran built = cordon(Argv{"image", "build", "-w", root / "other", "--base-image", other} +
                           source.build_options());
  ASSERT_EQ(built.status, 0) << built;
  const document::Value again = verdict_of({});
  expect_pass(again, "built earlier");
  EXPECT_EQ(again["image"].text(), own["image"].text());
  EXPECT_TRUE(has(document::serialize(verdict_of({"--build", "--image", "host"})["warnings"]),
                  "nothing was built"));
}

TEST_P(EachEngine, AFailedFetchIsNotRunAndLeavesNothing) {
  const BuildSource source(root);
  const auto images = [] {
    return sh("ls -A store | grep -v used$ || true", host::cache_folder());
  };
  workspace = root / "npm-1.0.1";
  write(".cordon.yml", profile("[true]"));
  const document::Value script_failed = verdict_of(source.options());
  EXPECT_EQ(script_failed["basis"].text(), "setup-failed");
  EXPECT_TRUE(has(script_failed["detail"].text(), "npm rebuild"));
  const std::string before = images();

  workspace = root / "pip-1.0.0";
  write(".cordon.yml", profile("[true]"));
  write("requirements.txt", "greet==9\n");
  const document::Value absent = verdict_of(source.options());
  EXPECT_EQ(absent["basis"].text(), "sandbox-image-build-failed");
  EXPECT_TRUE(has(absent["detail"].text(), "greet==9"));
  EXPECT_TRUE(lacks(absent["detail"].text(), "dummy-password"));
  write("requirements.txt", "--no-binary greet\ngreet\n");
  EXPECT_TRUE(has(verdict_of(source.options())["detail"].text(), "could run code"));
  EXPECT_EQ(images(), before);
  write("requirements.txt", "--only-binary greet\ngreet==1.0.0\n");
  expect_pass(verdict_of(source.options() + Argv{"--allow-source"}), "built now");
}

}  // namespace
}  // namespace cordon::test
