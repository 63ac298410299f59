// What comes back from a journal.
#include "background/journal/lines.hpp"
#include "background/journal/record.hpp"
#include "cordon/json.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST(Record, EveryEndingAndEveryByteComesBack) {
  for (const Ending& ending : std::vector<Ending>{
           Exited{137}, Signaled{11}, TimedOut{}, OutputLimit{"disk"}, OutOfMemory{},
           Cancelled{true, true}, Lost{"why"}, NotStarted{{Code::image_missing, "m", "r"}}}) {
    const Result result{
        .ending = ending,
        .out = {"\xff", {"\0", 1}, 9},
        .duration = 5ms,
        .sandbox = {.mode = Mode::scratch, .user = User{1, 2}, .unenforced = {"pids"}},
        .warnings = {"w"}};
    const document::Value stored = parse_json(document::serialize(journal::to_record(result)));
    const Result read = journal::from_record(document::Field(stored));
    EXPECT_EQ(to_json(read), to_json(result));
    EXPECT_EQ(read.out.text(), result.out.text());
    EXPECT_EQ(exit_status(read.ending), exit_status(ending));
  }
}

TEST(Lines, AHugeLineComesInPiecesOfWholeCharacters) {
  std::string line;
  while (line.size() < 2 * journal::LineRecords::longest_line) line += "日";
  journal::LineRecords lines(10);
  const std::string records = lines.add(line + "\n");
  std::string joined;
  for (const auto record : split(records, '\n')) joined += parse_json(record)["line"].text();
  EXPECT_TRUE(joined == line);
  EXPECT_EQ(split(records, '\n').size(), 3U);
  EXPECT_TRUE(records.ends_with(cat("\"end\":", line.size() + 11, "}\n")));
  EXPECT_EQ(lines.finish(), "");
}

}  // namespace
}  // namespace cordon::test
