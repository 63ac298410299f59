#include "base/text/glob.hpp"
#include "base/text/hash.hpp"
#include "base/text/units.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST(Units, Sizes) {
  for (const char* text : {"512M", "512m", "512MB", "512MiB", "512 M", "0.5G", "536870912"})
    EXPECT_EQ(parse_size(text), 512_MiB) << text;
  for (const char* text : {"", "M", "-1", "1.5", "1X", "1,024", "1e3", "1.2.3K", "9999999T"})
    EXPECT_FALSE(parse_size(text)) << text;
  EXPECT_EQ(format_size(1536_KiB), "1.5M");
  EXPECT_EQ(format_size({10}), "10 bytes");
}

TEST(Units, Durations) {
  for (const char* text : {"90", "90s", "1.5m", "1m30s", "1m 30s", "90000ms", "90 seconds"})
    EXPECT_EQ(parse_duration(text), 90s) << text;
  for (const char* text : {"", "s", "-1s", "1m30", "1:30", "inf", "99999d"})
    EXPECT_FALSE(parse_duration(text)) << text;
  EXPECT_EQ(format_duration(3690s), "1h1m30s");
  EXPECT_EQ(format_duration(1500ms), "1.5s");
}

TEST(Utf8, InvalidBytesAreReplaced) {
  EXPECT_EQ(valid_utf8("aé日😀"), "aé日😀");
  EXPECT_EQ(valid_utf8("\xC0\x80|\xED\xA0\x80|\xF4\x90\x80\x80|\xE6\x97"), "��|���|����|��");
  EXPECT_EQ(last_characters("aé日😀", 2), "日😀");
}

TEST(Utf8, PrintableTextCannotSteerATerminalOrACiLog) {
  EXPECT_EQ(printable("é\033[0m\r\n\xC2\x9B\xFF##[error]"),
            "é\\x1b[0m\\x0d\\n\\xc2\\x9b\\xff##\\x5berror]");
}

TEST(Utf8, TextFilesAreDecoded) {
  EXPECT_EQ(decode_text_file("\xEF\xBB\xBFx"), "x");
  EXPECT_EQ(decode_text_file(std::string("\xFF\xFE\xE9\0\x3D\xD8\0\xDE", 8)), "é😀");
}

TEST(Glob, FollowsGitignoreAnchoring) {
  EXPECT_TRUE(Glob::floating("*.pem").covers("a/b/key.pem"));
  EXPECT_TRUE(Glob::floating("secrets/").covers("a/secrets/key"));
  EXPECT_FALSE(Glob::floating("/key").covers("a/key"));
  EXPECT_FALSE(Glob::floating("a/*.pem").covers("a/b/key.pem"));
  EXPECT_TRUE(Glob::anchored("./a/**/x").covers("a/x"));
  EXPECT_TRUE(Glob::anchored("a/**/x").reaches_into("a/b/c"));
  EXPECT_FALSE(Glob::anchored("a/x").reaches_into("b"));
}

TEST(Hash, IsTheStartOfSha256) {
  EXPECT_EQ(content_hash("abc"), "ba7816bf8f01cfea414140de5dae2223");
}

}  // namespace
}  // namespace cordon::test
