// The recipes of docs/services.md, as they stand there.
#include "projects/project.hpp"

namespace cordon::test {
namespace {

TEST_P(Project, TheManualsRecipesForPostgresAndRedisWork) {
  const std::string page = read_file(fs::path(CORDON_SOURCE_DIR) / "docs/services.md");
  for (const char* heading : {"### PostgreSQL", "### Redis"}) {
    const std::string rest = page.substr(page.find("```yaml\n", page.find(heading)) + 8);
    write(".cordon.yml", rest.substr(0, rest.find("```")));
    EXPECT_TRUE(gives("pass")) << heading;
    EXPECT_EQ(last["services"].items().size(), 1U);
  }
}

}  // namespace
}  // namespace cordon::test
