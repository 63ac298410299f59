// What is taken from other tools' files.
#include "importers/version_files.hpp"
#include "project/config.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

using Imported = Fixture;

TEST_F(Imported, AVersionIsTheFirstThatItsFileStates) {
  write("ui/.nvmrc", "\xEF\xBB\xBF# why\r\n\r\n v20.1 # note\r\n18\r\n");
  write("ui/.python-version", "# none\n");
  const auto tools = importers::read_version_files(project::Files(workspace).below("ui"));
  ASSERT_EQ(tools.size(), 1U);
  EXPECT_EQ(cat(tools[0].name, ' ', tools[0].version, ' ', tools[0].source), "node v20.1 .nvmrc:3");
}

}  // namespace
}  // namespace cordon::test
