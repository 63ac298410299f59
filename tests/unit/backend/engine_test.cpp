// What an engine is told, and what it answers.
#include "backend/engine/argv.hpp"
#include "backend/engine/replies.hpp"
#include "support/fixture.hpp"
#include "unit/planning.hpp"
#include "unit/seeded.hpp"

namespace cordon::test {
namespace {

class EngineArgv : public Planning {
 protected:
  /// Set UPDATE_GOLDEN=1 to rewrite the file, then read the diff.
  void expect_golden(const std::string& name) const {
    const fs::path file = fs::path(CORDON_SOURCE_DIR) / "tests/golden" / (name + ".argv");
    const std::string argv = join(backend::run_argv(plan(), engine), "\n") + "\n";
    if (std::getenv("UPDATE_GOLDEN") != nullptr) write_file(file, argv);
    EXPECT_EQ(argv, read_file(file));
  }
};

TEST_F(EngineArgv, PodmanArgv) {
  expect_golden("podman-read-only");
  engine.rootless = engine.selinux = true;
  wanted.mode = Mode::workspace_write;
  wanted.limits.cpus = 1.5;
  wanted.network = Network::host;
  host.kernel_mounts = {"/sys/fs/bpf", "/sys/fs/cgroup"};
  expect_golden("podman-rootless-workspace-write");
}

TEST_F(EngineArgv, DockerArgv) {
  engine = {.kind = policy::EngineFacts::Kind::docker, .program = "docker"};
  expect_golden("docker-read-only");
  wanted.mode = Mode::scratch;
  host.system = {};
  engine.sees_cache = false;
  expect_golden("docker-remote-scratch");
}

TEST(Replies, ACheckpointImageIsRefused) {
  auto image =
      backend::parse_image(
          R"([{"Id": "ab", "Annotations": {"io.podman.annotations.checkpoint.runtime.name": "runc"}}])")
          .value();
  image.platform = backend::own_platform();
  EXPECT_TRUE(has(refusal_of([&] { backend::check_image("x", image, {}); }),
                  "image-refused: image 'x' is a checkpoint"));
  EXPECT_FALSE(backend::parse_image(R"([{"Id": "--privileged"}])"));
}

/// RFC 4180, as the engines read a --mount value.
std::vector<std::string> read_csv(std::string_view line) {
  std::vector<std::string> fields{""};
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == ',' && !quoted) {
      fields.emplace_back();
    } else if (line[i] != '"') {
      fields.back() += line[i];
    } else if (quoted && line.substr(i, 2) == "\"\"") {
      fields.back() += line[i++];
    } else {
      quoted = !quoted;
    }
  }
  return fields;
}

using MountQuoting = Seeded;
INSTANTIATE_TEST_SUITE_P(Seeds, MountQuoting, testing::Range(1U, 6U));

TEST_P(MountQuoting, NoPathAddsAFieldToAMount) {
  for (int round = 0; round < 500; ++round) {
    const std::vector<std::string> pieces{",", "\"", " ", ":", "=", "readonly=false",
                                          "é", "\\", "a"};
    const std::vector<std::string> fields{"source=/" + made_of(pieces, 8),
                                          "target=/" + made_of(pieces, 8)};
    ASSERT_EQ(read_csv(backend::csv_field(fields[0]) + "," + backend::csv_field(fields[1])),
              fields);
  }
}

}  // namespace
}  // namespace cordon::test
