// What a sandbox gets for a plan, where nothing has to be fetched.
#include "environment/provide.hpp"
#include "environment/fetch/fetch.hpp"
#include "environment/resolve.hpp"
#include "environment/tools/toolchains.hpp"
#include "project/not_run.hpp"
#include "unit/own_cache.hpp"

namespace cordon::test {
namespace {

class Providing : public OwnCache {
 protected:
  environment::Provided provided() const { return environment::provide(plan, {}); }
  std::string borrowed() const {
    Argv paths;
    for (const policy::Borrowed& one : provided().additions.borrowed)
      paths.push_back((fs::path(one.project) / one.path).lexically_relative(root));
    return join(paths, " ");
  }

  environment::Plan plan{.policy = {.workspace = workspace, .mode = Mode::scratch}};
};

TEST_F(Providing, ACopyBorrowsInstalledPackagesAndNoOtherIgnoredFolder) {
  write(".gitignore", "node_modules\ndist\n");
  for (const char* path : {"package.json", "ui/package.json", "ui/node_modules/a/a.js", "dist/a.js",
                           "node_modules/b/b.js"})
    write(path, "{}");
  commit();
  EXPECT_EQ(borrowed(), "project/node_modules project/ui/node_modules");
  plan.policy.mode = Mode::read_only;
  EXPECT_EQ(borrowed(), "");
}

TEST_F(Providing, WhatGitTracksIsNotBorrowed) {
  write("node_modules/a/a.js", "");
  commit();
  EXPECT_EQ(borrowed(), "");
  EXPECT_TRUE(has(join(provided().additions.warnings, "\n"), "git tracks it"));
}

TEST_F(Providing, AnotherCheckoutLendsOnlyForTheSameLockfile) {
  plan.dependencies.host_project = root / "lender";
  EXPECT_TRUE(has(refusal_of([&] { provided(); }), "is not a folder"));
  write_file(root / "lender/node_modules/a/a.js", "");
  for (const fs::path& folder : {workspace, root / "lender"}) {
    for (const char* name : {"package.json", "package-lock.json"}) write_file(folder / name, "{}");
  }
  EXPECT_EQ(borrowed(), "lender/node_modules");
  write("package-lock.json", R"({"version": "2"})");
  EXPECT_THROW(provided(), project::NotRun);
}

TEST_F(Providing, TheOperatorDecidesOverTheRepositorysImage) {
  plan.policy.mode = Mode::read_only;
  plan.config.image = "b.test/theirs";
  plan.policy.allowed_images = {"a.test/*"};
  EXPECT_TRUE(has(refusal_of([&] { provided(); }), "b.test/theirs"));
  plan.policy.image = "a.test/ours";
  EXPECT_EQ(provided().image, "a.test/ours");
  EXPECT_EQ(provided().why, "named by the operator");
}

TEST_F(Providing, AProgramOutsideTheSystemIsThereOnlyWithItsToolchain) {
  write_file(root / "kit/bin/made-up-tool", "", 0755);
  environment::Provided made;
  EXPECT_FALSE(environment::find_in_host_image(made, "made-up-tool"));
  made.policy.toolchains = {root / "kit"};
  EXPECT_EQ(environment::find_in_host_image(made, "made-up-tool"), root / "kit/bin/made-up-tool");
}

TEST_F(Providing, TheCallersToolsComeWithoutTheirSettingsAndNeverFromTheRepository) {
  write("own/bin/node", "", 0755);
  write_file(root / "kit/bin/node", "", 0755);
  for (const char* name : {"lib/a", "etc/npmrc"}) write_file(root / "kit" / name, "");
  const std::string path = cat(std::getenv("PATH"));
  ::setenv("PATH", cat(workspace / "own/bin", ':', root / "kit/bin", ":/usr/bin:/bin").c_str(), 1);
  plan.policy.auto_toolchains = true;
  const auto made = environment::with_callers_tools(plan.policy, project::Files(workspace));
  ::setenv("PATH", path.c_str(), 1);
  Argv shown;
  for (const Mount& mount : made.policy.mounts) {
    if (is_within(mount.source.native(), root.native()))
      shown.push_back(mount.source.lexically_relative(root));
  }
  EXPECT_EQ(shown, (Argv{"kit/bin", "kit/lib"}));
}

TEST_F(Providing, AFetchForATemporaryWorkspaceTakesNoToolFromTheCheckout) {
  write_file(root / "checkout/.venv/bin/python3", "", 0755);
  plan.policy.auto_toolchains = true;
  plan.checkout = root / "checkout";

  const auto stamp_with = [&](const std::string& path) {
    const std::string usual = cat(std::getenv("PATH"));
    ::setenv("PATH", path.c_str(), 1);
    const environment::Base base{.workplace = environment::workplace_on(plan, "host")};
    ::setenv("PATH", usual.c_str(), 1);
    return base.stamp({"python3"});
  };
  EXPECT_EQ(stamp_with(cat(plan.checkout / ".venv/bin", ":/usr/bin")), stamp_with("/usr/bin"));
}

}  // namespace
}  // namespace cordon::test
