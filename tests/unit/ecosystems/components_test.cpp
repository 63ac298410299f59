// The order of components. tests/plans shows which are found.
#include "ecosystems/components.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

using FoundComponents = Fixture;

TEST_F(FoundComponents, NeedTheProjectsThatTheirManifestsName) {
  write("package.json", "{}");
  write("app/package.json",
        R"({"readme": "../README.md", "dependencies": {"a": "link:../lib/dist"}})");
  write("lib/package.json", R"({"scripts": {"build": "make -C ../native"}})");
  write("native/Makefile", "all:");
  write("plugin/package.json", R"({"dependencies": {"a": "file:.."}})");
  Argv found;
  for (const auto& one : ecosystems::find_components(project::Files(workspace), {}, {}).found) {
    found.push_back("/" + one.component.folder);
    for (const std::string& folder : one.needs) found.back() += " needs /" + folder;
  }
  EXPECT_EQ(found,
            (Argv{"/", "/native", "/lib needs /native", "/app needs /lib", "/plugin needs /"}));
}

TEST(DependencyOrder, KeepsEachItemOnceAlsoInACircle) {
  const Argv ordered = ecosystems::in_dependency_order(
      Argv{"ab", "e", "bc", "ca", "dx"}, [](const std::string& item) { return item.substr(0, 1); },
      [](const std::string& item) { return Argv{item.substr(1)}; });
  EXPECT_EQ(ordered, (Argv{"ca", "bc", "ab", "e", "dx"}));
}

}  // namespace
}  // namespace cordon::test
