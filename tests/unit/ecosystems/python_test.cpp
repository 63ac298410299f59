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

}  // namespace
}  // namespace cordon::test
