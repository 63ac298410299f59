// What comes back from a journal.
#include "background/journal/entry.hpp"
#include "background/journal/lines.hpp"
#include "cordon/json.hpp"
#include "sandbox/record.hpp"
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
    const document::Value stored = parse_json(document::serialize(sandbox::to_record(result)));
    const Result read = sandbox::from_record(document::Field(stored));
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

using JournalEntries = Fixture;

TEST_F(JournalEntries, OfAnEarlierFormatAreReadAndOfALaterOneRefused) {
  const std::string id = "0123456789abcdef";
  const auto write_meta = [&](int format) {
    write_file(entry_folder(id) / "meta.json",
               cat(R"({"format": )", format, R"(, "kind": "run", "started_ms": 1, "argv": ["a"],)",
                   R"("workspace": "/w", "engine_program": "", "if_lost": )",
                   document::serialize(sandbox::to_record({.ending = Lost{"no record"}})), "}"));
  };
  write_meta(1);
  const journal::Entry entry(id);
  EXPECT_EQ(entry.meta().workspace, "/w");
  const auto ended = wait_detached(id);
  ASSERT_TRUE(ended);
  EXPECT_EQ(brief(ended->value_or(Result{.ending = Exited{0}})), "lost");
  EXPECT_NE(refusal_of([&] { journal::Entry(id, journal::Kind::sandbox).meta(); }), "accepted");
  write_meta(99);
  EXPECT_TRUE(has(refusal_of([&] { journal::Entry(id).meta(); }), "format"));
}

TEST(JournalIds, NameNoOtherPath) {
  EXPECT_TRUE(journal::is_id("0123456789abcdef"));
  for (const char* text : {"", "..", "../3456789abcdef", "0123456789abcdef/"})
    EXPECT_FALSE(journal::is_id(text)) << text;
}

}  // namespace
}  // namespace cordon::test
