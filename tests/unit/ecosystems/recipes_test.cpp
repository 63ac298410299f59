// What enters a fetch.
#include <fcntl.h>

#include "ecosystems/node/node.hpp"
#include "environment/facts.hpp"
#include "environment/fetch/fetch.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

class Manifests : public Fixture {
 protected:
  std::vector<ecosystems::Recipe> recipes(const Argv& hidden = {}) const {
    const auto plan =
        environment::plan_project({.workspace = workspace, .hide = hidden}, {}, project::Config());
    std::vector<ecosystems::Recipe> all;
    for (const ecosystems::Component& layer : plan.layers)
      all.push_back(
          ecosystems::recipe_for(plan.files(), plan.config, layer.folder, layer.ecosystem));
    return all;
  }
};

TEST_F(Manifests, OnlyManifestsEnterAFetchAndOnlyTheyChangeItsName) {
  write("package.json", R"({"workspaces": ["lib"], "dependencies": {"a": "file:a.tgz"}})");
  for (const char* path : {"package-lock.json", "lib/package.json"}) write(path, "{}");
  for (const char* path : {".npmrc", "a.tgz", "b.tgz", "lib/index.js"}) write(path, "");
  Argv inputs;
  const auto all = recipes();
  for (const auto& entry : all.at(0).inputs) inputs.push_back(entry.first);
  EXPECT_EQ(join(inputs, " "),
            ".cordon-packages.cjs .npmrc a.tgz lib/package.json package-lock.json package.json");
  const std::string name = environment::identity_of(all.at(0));
  write("lib/index.js", "changed");
  EXPECT_EQ(environment::identity_of(recipes().at(0)), name);
  write("lib/package.json", R"({"version": "2"})");
  EXPECT_NE(environment::identity_of(recipes().at(0)), name);
  EXPECT_FALSE(recipes({".npmrc"}).at(0).inputs.contains(".npmrc"));
}

TEST_F(Manifests, APackageWithProgramsIsInstalledBesideItsRequirements) {
  write("requirements.txt", "a==1\n");
  write("pyproject.toml", "[build-system]\nrequires = []\n[project]\nname = 'own'\n");
  EXPECT_TRUE(recipes().at(0).use.install.empty());
  write("pyproject.toml",
        "[build-system]\nrequires = []\n[project]\nname = 'own'\nscripts = {own = 'own:main'}\n");
  EXPECT_TRUE(has(recipes().at(0).use.install.at(0), " -e "));
  write("pyproject.toml", "");
  write("setup.py", "setup(entry_points={'console_scripts': ['own=own:main']})");
  EXPECT_TRUE(has(recipes().at(0).use.install.at(0), " -e "));
}

TEST_F(Manifests, MavenGetsAnEmptySourceOfEachOtherLanguage) {
  write("pom.xml", "<project/>");
  for (const char* path : {"src/test/protobuf/deep/a.proto", "src/main/java/A.java"})
    write(path, "text");
  const auto inputs = recipes().at(0).inputs;
  EXPECT_EQ(inputs.size(), 2U);
  EXPECT_EQ(inputs.at("src/test/protobuf/empty.proto"), "");
}

TEST_F(Manifests, NothingOutsideTheRepositoryIsRead) {
  write_file(root / "secret", "dummy");
  fs::create_symlink(root / "secret", workspace / "requirements.txt");
  EXPECT_TRUE(has(refusal_of([&] { recipes(); }), "does not resolve inside"));
  write("requirements.txt", "-r ../secret\n");
  EXPECT_TRUE(has(refusal_of([&] { recipes(); }), "outside the repository"));
  write(".env", "dummy");
  write("requirements.txt", "-r .env\n");
  EXPECT_TRUE(has(refusal_of([&] { recipes({".env"}); }), "does not show"));
}

TEST_F(Manifests, WhatCouldRunCodeDuringTheFetchIsNoticed) {
  write("more/base.txt", "b>=1 ; python_version > '3'  # note\r\n");
  write("requirements.txt", "-r more/base.txt\na[x]==1 \\\n  --hash=sha256:00\n");
  EXPECT_EQ(recipes().at(0).needs_source, "");
  for (const char* line :
       {"--no-binary :all:", "a --no-bin=a", "git+https://example.invalid/a",
        "a @ https://example.invalid/a.tgz", "a\v--no-binary a", "\u00A0--no-binary=a"}) {
    write("requirements.txt", line);
    EXPECT_NE(recipes().at(0).needs_source, "") << line;
    EXPECT_FALSE(recipes().at(0).runs_no_code) << line;
  }
  write("package.json", "{}");
  const auto locks = [&](const std::string& source) {
    write("package-lock.json",
          cat(R"({"packages": {"node_modules/a": {"resolved": ")", source, "\"}}}"));
    return recipes().at(0);
  };
  EXPECT_TRUE(locks("https://example.invalid/a.tgz").runs_no_code);
  EXPECT_FALSE(locks("git+ssh://git@example.invalid/a.git#00").runs_no_code);
}

TEST_F(Manifests, InASubfolderTheyKeepTheirPlacesAndBringWhatIsBeside) {
  write("app/package.json", R"({"dependencies": {"lib": "file:../lib"}})");
  for (const char* path : {"app/package-lock.json", "lib/package.json", "lib/index.js"})
    write(path, "{}");
  const auto recipe = ecosystems::recipe_for(project::Files(workspace), {}, "app", "npm");
  Argv inputs;
  for (const auto& entry : recipe.inputs) inputs.push_back(entry.first);
  EXPECT_EQ(inputs, (Argv{"app/.cordon-packages.cjs", "app/package-lock.json", "app/package.json",
                          "lib/package.json"}));
  ASSERT_FALSE(recipe.kept.empty());
  for (const std::string& glob : recipe.kept)
    EXPECT_TRUE(glob.starts_with("workspace/app/")) << glob;
}

TEST_F(Manifests, EachComponentHasItsOwnPlaceForPackages) {
  std::set<std::string> homes;
  for (const char* folder : {"", "a", "b"}) {
    write(child_path(folder, "requirements.txt"), "a==1");
    const auto recipe = ecosystems::recipe_for(project::Files(workspace), {}, folder, "Python");
    homes.insert(recipe.home);
    for (const std::string& text : recipe.commands + recipe.use.path)
      EXPECT_TRUE(lacks(replace_all(text, recipe.home, ""), policy::inside::packages));
  }
  EXPECT_EQ(homes.size(), 3U);
}

TEST_F(Manifests, GoLendsNothingFromOutsideItsCache) {
  // Go's cache spells capital letters otherwise, and the fixture's folder may have some.
  const os::Fd folder(::open(root.c_str(), O_RDONLY | O_CLOEXEC));
  write_file(root / "other/@v/v1.ziphash", "h1:a");
  write_file(root / "other/@v/v1.zip", "");
  write("go.sum", cat(" /proc/self/fd/", folder.get(), "/other v1 h1:a\n"));
  ecosystems::Loan loan;
  ecosystems::named("Go")->lend(project::Files(workspace), loan);
  EXPECT_TRUE(loan.copied.empty());
}

TEST_F(Manifests, OnlyWhatIsInNodeModulesIsLeftOut) {
  write("package.json", "{}");
  Argv last;
  ecosystems::Inspection inspection(project::Files(workspace), [&](const Argv& argv, const auto&) {
    last = argv;
    return ecosystems::Answer{true, "node_modules/a/\nintegration-tests/\nb/\n"};
  });
  inspection.can_remove = true;
  ecosystems::node::compare_with_tree(inspection, {}, {.needs = {{"", {}}}});
  EXPECT_EQ(last.back(), "node_modules/a");
}

}  // namespace
}  // namespace cordon::test
