// From a fresh clone to a verdict: the real package managers on the host image, and a mirror on
// loopback that wants TLS and a password.
#include <fcntl.h>

#include "projects/project.hpp"
#include "support/own_dockerd.hpp"
#include "support/package_source.hpp"

namespace cordon::test {
namespace {

const Argv build{"--auto", "--build"};

std::string fetch_config(const std::string& commands, const std::string& test) {
  return cat("environment: {fetch: {inputs: [list], commands: ", commands, "}}\n", profile(test));
}

TEST_P(AnyEngineProject, EachNodeManagerFetchesAMonorepoAndRunsItsScriptsOnceOffline) {
  const PackageSource source(root);
  for (const std::string pin : {"", "pnpm@10.33.0", "yarn@1.22.22", "yarn@4.19.0"}) {
    SCOPED_TRACE(pin);
    const std::string own = pin.starts_with("pnpm") ? "workspace:*" : "1.0.0";
    start_project(
        {{"package.json",
          cat(R"({"name": "p", "private": true, "workspaces": ["own/*"], )",
              pin.empty() ? "" : cat(R"("packageManager": ")", pin, R"(", )"),
              R"("dependencies": {"greet": "1.0.0", "tool": ")", own, R"("},)",
              R"("dependenciesMeta": {"greet": {"built": true}},)",
              R"("scripts": {"postinstall": "echo ran >> log", "test": "node test.js && tool"}})")},
         {"own/tool/package.json", R"({"name": "tool", "version": "1.0.0", "bin": "cli.js"})"},
         {"test.js",
          "const same = require('assert').deepStrictEqual;\n"
          "same(require('greet/installed.json'), {interfaces: [], operator: false, env: false});\n"
          "same(require('fs').readFileSync('log', 'utf8'), 'ran\\n')"}});
    write("own/tool/cli.js", "#!/usr/bin/env node\n", 0755);
    if (pin.starts_with("pnpm"))
      write("pnpm-workspace.yaml", "packages: ['own/*']\nonlyBuiltDependencies: [greet]\n");
    if (pin.starts_with("yarn@4")) write(".yarnrc.yml", "npmMinimalAgeGate: 0\n");
    commit();
    EXPECT_TRUE(gives("pass", build + source.as_mirror()));
    EXPECT_TRUE(has(warnings(), "not pinned"));
  }
}

TEST_P(Project, ADamagedSnapshotIsNeverUsed) {
  const std::string marker = host::new_id();
  write_all({{"list", marker},
             {".cordon.yml", fetch_config("['printf \"exit %s $(cat list)\" 0 > /cordon-deps/a']",
                                          "[sh /cordon-deps/a]")}});
  EXPECT_TRUE(gives("dependencies-missing"));
  ASSERT_TRUE(gives("pass", {"--build"}));
  const fs::path file =
      sh("ls \"$PWD\"/store/layer-* | xargs grep -la " + shell_word("exit 0 " + marker),
         host::cache_folder());
  const os::Fd opened(::open(file.c_str(), O_WRONLY | O_CLOEXEC));
  ASSERT_EQ(::pwrite(opened.get(), "1", 1, read_file(file).find("exit 0 " + marker) + 5), 1);
  EXPECT_TRUE(gives("dependencies-missing"));
  EXPECT_TRUE(has(detail(), "is damaged; pass --build"));
  EXPECT_TRUE(gives("pass", {"--build"}));
}

TEST_P(Project, ASnapshotIsReusedOfflineUntilItsInputsChange) {
  std::optional<PackageSource> source(root);
  workspace = root / "npm-1.0.0";
  ASSERT_TRUE(gives("pass", build + source->as_mirror()));
  const std::string name = last["image"].text();
  const Argv same_mirror = source->as_mirror();
  source.reset();
  write("own/lib/index.js", "// changed");
  EXPECT_TRUE(gives("pass", drafted));
  EXPECT_EQ(last["image"].text(), name);
  EXPECT_TRUE(gives("pass", build + same_mirror));
  EXPECT_TRUE(has(last["image_reason"].text(), "built earlier"));
  EXPECT_EQ(cordon({"run", "--image", name, "--", "node", "test.js", "read-only"}, caller).status,
            0);
  write("own/lib/index.js", "throw 1");
  EXPECT_TRUE(gives("fail", drafted));
  EXPECT_TRUE(has(cordon({"image", "ls"}, caller).out, name));
  EXPECT_EQ(sh("cat store/layer-* | grep -ac 'dummy-password\\|dXNlcjpkdW1te' || true",
               host::cache_folder()),
            "0");
  sh("cp ../npm-1.0.1/package*.json .", workspace);
  EXPECT_TRUE(gives("dependencies-missing", drafted));
}

TEST_P(AnyEngineProject, NpmTakesTarballsAndGitDependenciesFromGrantedHostsOnly) {
  const PackageSource source(root);
  caller.env.merge(source.as_proxy());
  write_all({{"package.json",
              R"({"scripts": {"test": "node -r from-git -r local -e 1"}, "dependencies": {)"
              R"("from-git": "git+https://other.test/a.git", "local": "file:local.tgz"}})"}});
  write_file(root / "package/package.json", R"({"name": "local", "version": "1.0.0"})");
  write_file(root / "package/index.js", "");
  sh("tar czf local.tgz -C .. package", workspace);
  ASSERT_TRUE(gives("sandbox-image-build-failed", build + source.as_mirror()));
  EXPECT_TRUE(has(detail(), "--build-host other.test"));
  EXPECT_TRUE(gives("pass", build + source.as_mirror() + Argv{"--build-host", "other.test"}));
  for (const auto line : split(source.requests(), '\n'))
    EXPECT_TRUE(!contains(line, "other.test") || line.ends_with(" None")) << line;
}

TEST_P(AnyEngineProject, EachPythonManagerFetchesTheProjectWithItsTestExtras) {
  const PackageSource source(root);
  caller.env.insert({{"UV_DEFAULT_INDEX", source.url("pip/")},
                     {"UV_CACHE_DIR", root / "uv"},
                     {"POETRY_CACHE_DIR", root / "poetry"},
                     {"SSL_CERT_FILE", source.certificate},
                     {"REQUESTS_CA_BUNDLE", source.certificate}});
  put_on_path(CORDON_BINARY_DIR "/conda/tools/bin");
  const bool has_uv = fs::exists(CORDON_BINARY_DIR "/conda/tools/bin/uv");
  const std::string project =
      "[build-system]\nrequires = ['backend']\nbuild-backend = 'backend'\n[project]\nname = 'p'\n"
      "version = '1'\nrequires-python = '>=3.8'\ndependencies = ['greet==1.0.0']\n";
  const std::string extra = project + "[project.optional-dependencies]\ntest = ['helper']\n";
  const std::string group = project + "[dependency-groups]\ndev = ['helper']\n";
  const std::pair<std::string, const char*> kinds[] = {
      {extra, "true"},
      {group, "true"},
      {extra, "echo '-e .[test]' > requirements.txt"},
      {group, "uv lock"},
      {cat("[tool.poetry]\nname = 'p'\nversion = '1'\ndescription = ''\nauthors = []\n"
           "[tool.poetry.dependencies]\npython = '^3.8'\ngreet = '1.0.0'\n"
           "[tool.poetry.group.dev.dependencies]\nhelper = '*'\n"
           "[[tool.poetry.source]]\nname = 'own'\ndefault = true\nurl = 'https://",
           source.secure, "/private/pip/'\n"),
       "POETRY_HTTP_BASIC_OWN_USERNAME=user POETRY_HTTP_BASIC_OWN_PASSWORD=dummy-password "
       "POETRY_VIRTUALENVS_CREATE=false poetry lock"}};
  for (const auto& [manifest, lock] : kinds) {
    SCOPED_TRACE(manifest + lock);
    if (contains(lock, "uv") && !has_uv) continue;
    start_project({{"pyproject.toml", manifest},
                   {"src/p/__init__.py", "import greet\nassert greet.VERSION == '1.0.0'\n"},
                   {".cordon.yml", "environment: {base: host}\n" +
                                       profile("['python3 -c \"import p, helper\"']")}});
    on_host(lock);
    EXPECT_TRUE(gives("pass", source.as_mirror() + Argv{"--build", "--toolchain", "auto"}));
  }
  if (!has_uv) GTEST_SKIP() << "uv was left out: it comes from conda-forge, through micromamba";
}

TEST_P(AnyEngineProject, UvBuildsNoSourcePackageFromAMirrorUnasked) {
  if (!fs::exists(CORDON_BINARY_DIR "/conda/tools/bin/uv"))
    GTEST_SKIP() << "uv comes from conda-forge, through micromamba";
  const PackageSource source(root);
  caller.env.insert({{"UV_DEFAULT_INDEX", source.url("pip/")},
                     {"UV_CACHE_DIR", root / "uv"},
                     {"SSL_CERT_FILE", source.certificate}});
  put_on_path(CORDON_BINARY_DIR "/conda/tools/bin");
  write("pyproject.toml", "[project]\nname = 'p'\nversion = '1'\ndependencies = ['source']\n");
  write(".cordon.yml", "environment: {base: host}\n" + profile("['true']"));
  on_host("uv lock");
  const Argv options = source.as_mirror() + Argv{"--build", "--toolchain", "auto"};
  EXPECT_TRUE(gives("sandbox-image-build-failed", options));
  EXPECT_TRUE(lacks(detail(), "its code has run"));
  EXPECT_TRUE(has(detail(), "--allow-source"));
  EXPECT_TRUE(gives("sandbox-image-build-failed", options + Argv{"--allow-source"}));
  EXPECT_TRUE(has(detail(), "its code has run"));
}

TEST_P(Lengthy, GoWorkspacesPatchedCratesAndMavenAreFetched) {
  const PackageSource source(root);
  start_project({{"go.work", "go 1.19\nuse ./one\n"}});
  sh("cp -r ../go-1.0.0 one", workspace);
  EXPECT_TRUE(gives("pass", build + source.as_mirror()));

  workspace = root / "cargo-1.0.0";
  write("own/Cargo.toml", "[package]\nname = 'patched'\nversion = '1.0.0'\n");
  write("own/src/lib.rs", "");
  sh(R"(printf 'patched = "1"\n[patch.crates-io]\npatched = {path = "own"}\n' >> Cargo.toml
sed -i 's/^version = 3/version = 4/; s/^ "greet",/&\n "patched",/' Cargo.lock
printf '\n[[package]]\nname = "patched"\nversion = "1.0.0"\n' >> Cargo.lock)",
     workspace);
  EXPECT_TRUE(gives("pass", build + source.as_mirror()));

  workspace = root / "maven-1.0.0";
  write(".cordon.yml", "environment: {fetch: {inputs: [pom.xml], commands: [mvn -B validate]}}\n" +
                           profile("[mvn -B -o validate]"));
  EXPECT_TRUE(gives("pass", Argv{"--build"} + source.as_mirror()));
}

TEST_P(Project, AFetchSeesItsInputsAndCanOnlyReadFromItsHosts) {
  const PackageSource source(root);
  caller.env.merge(source.as_proxy());
  const Argv options = Argv{"--build", "-e", "OWN=dummy-variable"} + source.as_mirror();
  write_all({{"list", ""}, {"source", ""}});
  write(".cordon.yml", fetch_config("['ls -A > seen; env | grep -c dummy >> seen; "
                                    "curl -s ${CORDON_MIRROR_NPM}../hello >> seen; "
                                    "curl -s -d sent $CORDON_MIRROR_NPM | grep -o POST >> seen']",
                                    "[cat seen]"));
  ASSERT_TRUE(gives("pass", options));
  EXPECT_EQ(last["commands"].items().at(0)["stdout"]["text"].text(),
            "list\nseen\n0\nhello\nPOST\n");
  EXPECT_TRUE(lacks(source.requests(), "POST"));

  write(".cordon.yml", fetch_config("['curl https://other.test/hello || true']", "[true]"));
  EXPECT_TRUE(gives("sandbox-image-build-failed", options));
  EXPECT_TRUE(has(detail(), "other.test:443 is refused"));
  EXPECT_TRUE(lacks(source.requests(), "other.test"));
  EXPECT_TRUE(gives("sandbox-image-build-failed", options + Argv{"--hide", "list"}));
}

TEST_P(AnyEngineProject, SnapshotsStayUnderTheirLimitAndRefreshFetchesAgain) {
  caller.env["XDG_CACHE_HOME"] = root / "cache";
  write_operator_config("snapshot_limit: 3M\n");
  write(".cordon.yml", fetch_config("['head -c 2000000 /dev/urandom > big']", "[cksum big]"));
  const auto sum = [&](const Argv& options) {
    EXPECT_TRUE(gives("pass", options));
    return last["commands"].items().at(0)["stdout"]["text"].text();
  };
  write("list", "1");
  const std::string first = sum({"--build"});
  EXPECT_EQ(sum({"--build"}), first);
  EXPECT_NE(sum({"--build", "--refresh"}), first);
  write("list", "2");
  sum({"--build"});
  EXPECT_EQ(sh("du -sm cache/cordon/store | cut -f1", root), "2");
}

TEST_P(Project, ASnapshotWorksOnADaemonThatSeesNoHostFile) {
  NEEDS(run_own_daemon);
  const PackageSource source(root);
  workspace = root / "hidden/project";
  write("list", "");
  write(".cordon.yml", fetch_config("['curl -fsS ${CORDON_MIRROR_NPM}greet > /cordon-deps/got']",
                                    "[grep -q tarball /cordon-deps/got]"));
  const OwnDockerd daemon(root, "mount -t tmpfs tmpfs hidden");
  caller.env["DOCKER_HOST"] = daemon.address();
  caller.env["XDG_CACHE_HOME"] = root / "hidden/cache";
  EXPECT_TRUE(gives("pass", Argv{"--build"} + source.as_mirror()));
}

}  // namespace
}  // namespace cordon::test
