// What is taken from other tools' files.
#include "importers/services.hpp"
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

TEST_F(Imported, ComposesServicesBecomeAConfigThatCanBeRead) {
  write("compose.yml", R"(services:
  Main.DB: {image: "postgres:${TAG:-16}", environment: [USER=me, "PASSWORD=${SECRET}"]}
  replica: {image: "postgres:15"}
  app: {image: own, build: .})");
  const auto found = importers::find_services(project::Files(workspace));
  ASSERT_EQ(found.names, Argv{"main-db"});
  const auto config = project::parse_config(found.yaml + profile("[a]", "services: [main-db]"));
  const project::Service& service = config.profiles.at(0).services.at(0);
  EXPECT_EQ(service.image, "docker.io/library/postgres:16");
  EXPECT_EQ(service.env, (Environment{{"PASSWORD", "test"}, {"USER", "me"}}));
  EXPECT_EQ(service.writable, Argv{"/var/run/postgresql"});
}

TEST_F(Imported, AWorkflowsServicesComeInPlaceOfComposes) {
  write("compose.yml", "services: {mail: {image: mail}}");
  write(".github/workflows/broken.yml", "jobs: [");
  write(".github/workflows/ci.yml", "jobs: {a: {services: {cache: 'redis:${{ matrix.v }}'}}}");
  const auto found = importers::find_services(project::Files(workspace));
  EXPECT_EQ(found.sources, Argv{".github/workflows/ci.yml"});
  EXPECT_TRUE(has(found.yaml, "image: docker.io/library/redis\n"));
}

}  // namespace
}  // namespace cordon::test
