// What is read from Python's manifests.
#include "ecosystems/python/python.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST(PythonMarkers, HoldOnlyWhenThatIsSure) {
  using ecosystems::python::marker_holds;
  EXPECT_TRUE(marker_holds("python_version >= '3.9' and sys_platform != \"win32\"", "3.11.2"));
  EXPECT_FALSE(marker_holds("python_version < '3.11' or os_name == 'nt'", "3.11.2"));
  EXPECT_FALSE(marker_holds("platform_machine == 'x86_64'", "3.11.2"));
}

using PythonManifests = Fixture;

TEST_F(PythonManifests, RequirementsAreFoundInEachKindOfManifest) {
  write("pyproject.toml", R"([project]
name = "own"
optional-dependencies = {test = ["own[yaml]"], yaml = ["a", "own[test]"], other = ["unused"]}
[dependency-groups]
test = [{include-group = "base"}]
base = ["b", {include-group = "test"}]
[tool.setuptools.dynamic]
dependencies = {file = ["needs.in"]})");
  write("needs.in", "c");
  write("setup.py", "install_requires=[ # why\n 'd', # so\n 'e'], extras_require={'test': ['f']}");
  write("Pipfile", "[packages]\ng = '*'\n");
  std::set<std::string> names;
  for (const auto& found : ecosystems::python::requirements(project::Files(workspace)))
    names.insert(found.name);
  EXPECT_EQ(join(names, ""), "abcdefg");
}

TEST_F(PythonManifests, AnOptionAfterDashMIsNoModule) {
  ecosystems::Inspection inspection(project::Files(workspace), [](const Argv& argv, const auto&) {
    return ecosystems::Answer{
        true, argv[0] == "python3" ? cat("3.12.1", '\0', "/usr", '\0', "/usr") : ""};
  });
  inspection.calls = ecosystems::find_calls("python3 -m --help");
  ecosystems::named("Python")->inspect(inspection);
  EXPECT_TRUE(inspection.findings.empty());
}

TEST_F(PythonManifests, AFolderIsFoundHoweverARequirementSpellsIt) {
  write("libs/a/pyproject.toml", "");
  const auto read = [&](const char* line) {
    const auto found = ecosystems::python::local_folder(project::Files(workspace), line);
    return found ? found->path + found->extras : "none";
  };
  for (const char* line : {"./libs/a[x]", "-e libs/a[x]", "libs/a/[x] ; os_name == 'posix'",
                           "a[x] @ file:libs/a", "-e file:libs/a#egg=a[x]",
                           "a[x] @ {root:uri}/libs/a", "a[x] @ file:///${PROJECT_ROOT}/libs/a"})
    EXPECT_EQ(read(line), "libs/a[x]") << line;
  for (const char* line : {"libs", "./a-1.tar.gz", "a @ git+https://example.invalid/libs/a"})
    EXPECT_EQ(read(line), "none") << line;
}

TEST_F(PythonManifests, TheIndexIsNotAskedForAProjectOfTheRepositorysOwn) {
  write("requirements.txt", "-e .\n./lib\n");
  write("pyproject.toml", "[project]\nname = 'app'\ndependencies = ['My_Lib', 'six']\n");
  write("lib/setup.py", "setup(\n    name=\"my-lib\",\n)");
  const auto recipe = ecosystems::recipe_for(project::Files(workspace), {}, "", "Python");
  const std::string lines = join(mapped(recipe.inputs, [](auto& one) { return one.second; }), "");
  EXPECT_EQ(lines, "six\n");
  EXPECT_TRUE(has(recipe.use.install.at(0), "-e ./ -e ./lib"));
}

TEST_F(PythonManifests, ToxAddsThePackagesOfOneEnvironmentAndPinsNone) {
  write("tox.ini", R"([tox]
envlist = lint, py3{10,12}-dj{4,5}
[testenv]
deps =
    dj4: django~=4.2
    dj5: django~=5.0
    py310,!dj4: old
    -r {toxinidir}/more.txt
    flake8
commands = pytest)");
  write("more.txt", "pytest==8.0.0");
  const auto all = ecosystems::python::declared(project::Files(workspace), "");
  EXPECT_EQ(mapped(all, [](auto& one) { return one.line + one.range; }),
            (Argv{"django~=4.2", "pytest==8.0.0"}));
}

TEST_F(PythonManifests, AnInstallationHasAPackageOnlyInItsRange) {
  write_file(root / "lib/python3.12/site-packages/six-1.17.0.dist-info/RECORD", "");
  fs::create_directory(root / "bin");
  using ecosystems::python::has_packages;
  EXPECT_TRUE(has_packages(root / "bin/python3", {{"six", ">=1.16"}}));
  EXPECT_FALSE(has_packages(root / "bin/python3", {{"six", "==1.15.0"}}));
}

}  // namespace
}  // namespace cordon::test
