// A fetch from private registries, whose token stays on the host.
#include "projects/project.hpp"
#include "support/package_source.hpp"

namespace cordon::test {
namespace {

/// The registry is this machine's proxy too. Its private parts are reached as packages.test.
class PrivateRegistry {
 public:
  PrivateRegistry(const fs::path& root, Setting& caller) : source(root) {
    caller.env.merge(source.as_proxy());
    caller.env.insert({{"TOKEN", "dummy-token"},
                       {"PASSWORD", "dummy-password"},
                       {"LOGIN", "user:dummy-password"}});
  }

  static Argv with(const std::string& secret) {
    return {"--refresh", "--build-host", "packages.test", "--secret", secret + "@packages.test"};
  }

  const PackageSource source;
};

TEST_P(Lengthy, EachNodeManagerFetchesAPrivateScopeBesidePublicPackages) {
  const PrivateRegistry registry(root, caller);
  for (const std::string pin : {"", "pnpm@10.33.0", "yarn@1.22.22", "yarn@4.19.0"}) {
    SCOPED_TRACE(pin);
    start_project(
        {{"package.json", cat("{", pin.empty() ? "" : cat(R"("packageManager": ")", pin, R"(", )"),
                              R"("dependencies": {"greet": "1.0.0", "@corp/own": "1.0.0"},)",
                              R"("scripts": {"test": "node -r greet -r @corp/own -e 1"}})")},
         {".npmrc",
          "@corp:registry=https://packages.test/bearer/npm/\n"
          "//packages.test/bearer/npm/:_authToken=${TOKEN}\n"}});
    if (pin.starts_with("yarn@4")) {
      write(".yarnrc.yml", R"(npmMinimalAgeGate: 0
npmScopes:
  corp:
    npmMinimalAgeGate: 0
    npmAuthToken: ${TOKEN}
    npmRegistryServer: https://packages.test/bearer/npm
)");
    }
    EXPECT_TRUE(gives("pass", PrivateRegistry::with("TOKEN") +
                                  Argv{"--mirror", "npm=" + registry.source.url("npm/")}));
    EXPECT_TRUE(lacks(document::serialize(last), "dummy-token"));
  }
  for (const auto line : split(registry.source.requests(), '\n'))
    EXPECT_EQ(contains(line, "dummy-token"), contains(line, "packages.test /bearer/")) << line;
  EXPECT_EQ(sh("cat store/layer-* | grep -ac dummy-token || true", host::cache_folder()), "0");
}

TEST_P(AnyEngineProject, PipAndCargoFetchWithASecret) {
  const PrivateRegistry registry(root, caller);
  workspace = root / "pip-1.0.0";
  write("requirements.txt",
        "--index-url https://user:${PASSWORD}@packages.test/private/pip/\ngreet==1.0.0\n");
  EXPECT_TRUE(gives("pass", PrivateRegistry::with("PASSWORD")));

  workspace = root / "cargo-1.0.0";
  EXPECT_TRUE(
      gives("pass", PrivateRegistry::with("TOKEN") +
                        Argv{"--mirror", "cargo=sparse+https://packages.test/bearer/cargo/"}));
}

TEST_P(AnyEngineProject, AFetchSaysWhenItsSecretIsMissingOrWrong) {
  const PrivateRegistry registry(root, caller);
  write(".cordon.yml",
        "environment: {fetch: {commands: [curl -f https://packages.test/private/hello]}}\n" +
            profile("[true]"));
  EXPECT_TRUE(gives("sandbox-image-build-failed", {"--build", "--build-host", "packages.test"}));
  EXPECT_TRUE(has(detail(), "--secret NAME@packages.test:443"));
  EXPECT_TRUE(gives("sandbox-image-build-failed", PrivateRegistry::with("TOKEN")));
  EXPECT_TRUE(has(detail(), "does not accept the secret TOKEN"));
}

TEST_P(AnyEngineProject, MavenAndGitFetchWithASecretAndNoSettingOfTheirOwn) {
  const PrivateRegistry registry(root, caller);
  workspace = root / "maven-1.0.0";
  write(".cordon.yml", R"(environment:
  fetch:
    inputs: [pom.xml]
    commands: [mvn -q validate, "git clone -q https://packages.test/private/a.git /cordon-deps/a"]
)" + profile("[test -f /cordon-deps/a/index.js]"));
  const Argv mirror{"--mirror", "maven=https://packages.test/private/maven/"};
  EXPECT_TRUE(gives("pass", PrivateRegistry::with("LOGIN") + mirror));
}

}  // namespace
}  // namespace cordon::test
