// A pooled run has a project's packages as they are now.
#include "projects/project.hpp"
#include "support/package_source.hpp"
#include "support/pools.hpp"

namespace cordon::test {
namespace {

TEST_P(Project, APooledRunSeesEachChangeToBorrowedPackages) {
  write_all({{".gitignore", "node_modules\n"},
             {"package.json", R"({"dependencies": {"a": "1.0.0"}})"},
             {"node_modules/a/package.json", R"({"name": "a", "version": "1.0.0"})"},
             {"node_modules/a/index.js", "console.log(1)"},
             {".cordon.yml", profile("['node -r a -e 1; ls node_modules/a']")}});
  sh("mkdir node_modules/.many; cd node_modules/.many; seq 600 | xargs touch", workspace);
  commit();
  start_pool_of_one({"--profile", "default"}, caller);
  const auto verify = [&] { return verdict_of({}, caller); };
  const auto said = [](const document::Value& verdict) {
    return replace_all(verdict["commands"].items().at(0)["stdout"]["text"].text(), "\n", " ");
  };
  EXPECT_EQ(said(once_pooled(verify)), "1 index.js package.json ");
  const std::pair<const char*, const char*> changes[] = {
      {"cp -p index.js $HOME/; printf 'console.log(2)' > index.js; touch -r $HOME/index.js "
       "index.js",
       "2 index.js package.json "},
      {"touch new", "2 index.js new package.json "}};
  for (const auto& [change, expected] : changes) {
    await_full_pools();
    on_host(cat("cd node_modules/a; ", change));
    const auto verdict = verify();
    EXPECT_TRUE(is_pooled(verdict)) << the_pool().last_miss;
    EXPECT_EQ(said(verdict), expected);
  }
}

TEST_P(Project, APoolHoldsTheSnapshotOfTodaysLockfile) {
  const PackageSource source(root);
  workspace = root / "npm-1.0.0";
  write(".cordon.yml", profile(R"(['node -p "require(\"greet\").version"'])") +
                           "environment: {base: host, fetch: {install: []}}\n");
  const Argv fetching = Argv{"--build"} + source.as_mirror();
  start_pool_of_one(Argv{"--profile", "default"} + fetching, caller);
  const auto verify = [&] { return verdict_of(fetching, caller); };
  const auto version = [](const document::Value& verdict) {
    return verdict["commands"].items().at(0)["stdout"]["text"].text();
  };
  const auto first = verify();
  EXPECT_TRUE(is_pooled(first)) << first["detail"].text() << the_pool().last_miss;
  EXPECT_EQ(version(first), "1.0.0\n");
  await_full_pools();
  sh("cp ../npm-1.0.1/package*.json .", workspace);
  EXPECT_EQ(version(verify()), "1.0.1\n");
  EXPECT_EQ(version(once_pooled(verify)), "1.0.1\n");
}

TEST_P(Project, APooledSandboxHasItsOwnGateway) {
  const PackageSource source(root);
  caller.env.merge(source.as_proxy());
  const Argv granted{"--allow-host", "packages.test"};
  start_pool_of_one(granted, caller);
  const auto result =
      cordon(
          Argv{"run", "--json"} + granted +
              Argv{"-c", "curl -fsS https://packages.test/hello && ! curl -fs https://other.test"},
          caller)
          .json();
  EXPECT_TRUE(is_pooled(result));
  EXPECT_EQ(brief(result), "exited 0") << result["stderr"]["text"].text();
  EXPECT_EQ(result["connections"].items().size(), 2U);
}

}  // namespace
}  // namespace cordon::test
