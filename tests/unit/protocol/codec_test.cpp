// The structs that travel between two processes of Cordon.
#include "protocol/codec.hpp"
#include "cordon/json.hpp"
#include "environment/resolve.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

using StructCodec = Fixture;

TEST_F(StructCodec, APlanArrivesWholeButForWhatItPointsTo) {
  write("ui/package.json", "{}");
  write("ui/.nvmrc", "22");
  write("examples/go.mod", "");
  write(".cordon.yml", profile("[{run: a, in: ui, env: {A: b}}]",
                               "services: [db]\n    matrix: {image: [one, two]}") +
                           "services: {db: {image: db, ready: {port: 1}}}");
  Policy policy{.workspace = workspace};
  policy.limits.cpus = 1.5;
  const auto sent = environment::plan_for_work(policy, {}, {}, "default", {});
  const auto got = protocol::decode<environment::Plan>(protocol::encode(sent));
  EXPECT_EQ(document::serialize(to_value(got)), document::serialize(to_value(sent)));
  EXPECT_EQ(got.policy.workspace, workspace);
  EXPECT_EQ(got.policy.limits.cpus, 1.5);
  EXPECT_EQ(got.profile().services.at(0).ready_port, 1);
  EXPECT_EQ(got.known_files, nullptr);
  EXPECT_EQ(got.files().list(), sent.files().list());
}

TEST_F(StructCodec, AResultKeepsItsEndingAndItsBytes) {
  for (const Ending& ending : std::vector<Ending>{
           Exited{137}, Signaled{11}, TimedOut{}, OutputLimit{"disk"}, OutOfMemory{},
           Cancelled{true, true}, Lost{"why"}, NotStarted{{Code::image_missing, "m", "r"}}}) {
    const Result sent{.ending = ending, .out = {"\xff", {"\0", 1}, 9}, .duration = 5ms};
    const std::string bytes = protocol::encode(sent);
    const auto got = protocol::decode<Result>(bytes);
    EXPECT_EQ(to_json(got), to_json(sent));
    EXPECT_EQ(got.out.text(), sent.out.text());
    EXPECT_THROW(protocol::decode<Result>('\x7f' + bytes.substr(1)), protocol::Malformed);
  }
}

}  // namespace
}  // namespace cordon::test
