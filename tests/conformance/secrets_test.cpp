// What no sandbox shows unless the operator says so.
#include "base/os/socket.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

const std::string find_tokens = "grep -rsl dummy-toke[n] . | sort | xargs";

TEST_P(Core, UntrackedSecretsAreHiddenAndAFailureSaysSo) {
  write(".gitignore", "/.env\n*.tfstate\nnode_modules\n");
  write("tests/tracked.key", "dummy-token");
  commit();
  for (const char* name : {".env", "app/.env.local", "app/.npmrc", "deploy/id_ed25519",
                           "deploy/tls.pem", "infra/a.tfstate", ".aws/credentials",
                           "settings/local", ".env.example", "node_modules/a/test.key"})
    write(name, "dummy-token");
  sh("ln -s settings/local .env.production", workspace);
  for (const char* mode : {"read-only", "scratch", "workspace-write"}) {
    SCOPED_TRACE(mode);
    if (is_cluster() && std::string_view(mode) != "scratch") continue;
    EXPECT_EQ(output_of(find_tokens, {"--mode", mode}),
              "./.env.example ./node_modules/a/test.key ./tests/tracked.key");
    const std::string warnings =
        document::serialize(result_of("exit 1", {"--mode", mode})["warnings"]);
    for (const char* part : {"'.env'", "'deploy/id_ed25519'", "--show"})
      EXPECT_TRUE(has(warnings, part));
    EXPECT_TRUE(
        lacks(document::serialize(result_of("true", {"--mode", mode})["warnings"]), "hidden"));
    EXPECT_EQ(output_of("cat .env app/.env.local infra/a.tfstate app/.npmrc; true",
                        {"--mode", mode, "--show", ".env*", "--show", "/infra", "--hide", "app"}),
              "dummy-tokendummy-token");
  }
}

TEST_P(EachEngine, NoRunCanUncoverASecretForTheNext) {
  NEEDS(see_host_files);
  commit();
  write("app/.env", "dummy-token");
  result_of("mv app node_modules; cd app; git init -q; git add -f .env",
            {"--mode", "workspace-write"});
  EXPECT_TRUE(fs::exists(workspace / "app/.git/index"));
  EXPECT_EQ(output_of(find_tokens), "");
}

TEST_P(EachEngine, ASecretThatAppearsLaterReachesNoLaterCommand) {
  NEEDS(see_host_files);
  commit();
  for (const std::string mode : {"read-only", "workspace-write"}) {
    for (const std::string name : {".env", "new/deep/id_rsa", "named"}) {
      SCOPED_TRACE(cat(mode, " ", name));
      const Argv in{"--in", detach({"open", "--mode", mode, "--hide", "named"})};
      write("src/" + name + ".md", "");
      EXPECT_EQ(output_of("touch own.key 2> /dev/null; echo one", in), "one");
      EXPECT_EQ(output_of("echo two", in), "two");
      write(name, "dummy-token");
      EXPECT_EQ(brief(result_of("cat " + name, in)), "not_started not-enforced");
      EXPECT_TRUE(eventually([] { return containers().empty(); }));
      sh("git clean -qfd", workspace);
    }
  }
}

TEST_P(AnyEngine, ThousandsOfKeysDoNotRefuseTheRunAndASocketIsCovered) {
  NEEDS(see_host_files);
  for (int i = 0; i < 1100; ++i) write(cat("build/", i, "/test.key"), "dummy-token");
  const os::Fd listener = os::listen_in(workspace, "agent");
  EXPECT_EQ(output_of(find_tokens + "; test -S agent || echo covered"), "covered");
  EXPECT_EQ(output_of("test -S agent && echo shown", {"--show", "agent"}), "shown");
}

TEST_P(AnyEngine, NeitherAFetchNorACopiedFolderGetsASecret) {
  NEEDS(see_host_files);
  write("app/.env", "dummy-token");
  write("app/list", "");
  write(".cordon.yml",
        "environment: {fetch: {inputs: ['**'], commands: ['find . -type f > found']}}\n" +
            profile("['grep list found && ! grep env found']"));
  EXPECT_EQ(verdict_of({"--build"})["status"].text(), "pass");
  const std::string id = detach({"open", "--mode", "scratch"});
  EXPECT_TRUE(has(cordon({"cp", "app", id + ":/tmp"}).err, "may be a secret"));
  EXPECT_EQ(cordon({"cp", "app/.env", id + ":/tmp/named"}).status, 0);
  EXPECT_EQ(output_of("cd /tmp; " + find_tokens, {"--in", id}), "./named");
  cordon({"close", id});
}

TEST_P(EachEngine, WhatATrustedCommitIgnoresStaysOutWhateverTheChangeSays) {
  write(".gitignore", "notes\n/private/\n");
  write(".cordon.yml", profile(cat("['", find_tokens, "', cat wanted]")));
  commit();
  for (const char* name : {"notes", "private/a", "sub/notes", "mine"}) write(name, "dummy-token");
  write(".git/info/exclude", "mine\n");
  sh("git checkout -qb change; echo '!mine' > .gitignore; git -c user.name=a -c user.email=a@a "
     "commit -qam change",
     workspace);
  write("wanted", "");
  const auto seen = [this](const Argv& options) {
    const document::Value verdict = verdict_of(options);
    EXPECT_EQ(verdict["status"].text(), "pass");
    return std::string(trim(verdict["commands"].items().at(0)["stdout"]["text"].text()));
  };
  EXPECT_EQ(seen({}), "");
  sh("git branch -m main line", workspace);
  EXPECT_EQ(seen({}), "./mine ./notes ./private/a ./sub/notes");
  EXPECT_EQ(seen({"--base", "line"}), "");

  // A file that the change does need is not blamed on it, and the remedy leads on.
  write(".cordon.yml", profile("[cat notes]"));
  EXPECT_TRUE(has(verdict_of({"--base", "line"})["detail"].text(), "'git add'"));
  sh("git add notes", workspace);
  EXPECT_EQ(verdict_of({"--base", "line"})["status"].text(), "pass");
}

}  // namespace
}  // namespace cordon::test
