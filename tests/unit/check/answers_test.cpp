// What comes back from a check.
#include "check/answer.hpp"
#include "cordon/check.hpp"
#include "cordon/json.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST(Answer, KeepsOrderAndOptionalKeys) {
  const auto answer = checking::read_answer(
      "tls",
      "\xEF\xBB\xBF"
      R"([{"check_id": "b", "severity": "warning", "message": "m", "line": 7, "file": null},)"
      "\r\n"
      R"({"check_id": "a", "severity": "info", "message": "n", "entity": "e"}])");
  EXPECT_EQ(answer.problems, Argv());
  ASSERT_EQ(answer.diagnostics.size(), 2U);
  EXPECT_EQ(answer.diagnostics[0].line, 7U);
  EXPECT_EQ(answer.diagnostics[1].check, "tls");
  EXPECT_EQ(answer.diagnostics[1].entity, "e");
}

TEST(Answer, EveryOffendingKeyPathIsNamedAndNothingIsKept) {
  const auto answer = checking::read_answer("tls", R"([
      {"check_id": "a", "severity": "info", "message": "fine"},
      {"check_id": 1, "severity": "fatal", "message": "m", "line": 1.5, "fix": true},
      {"check_id": "a", "severity": "error", "severity": "info"}, null])");
  EXPECT_TRUE(answer.diagnostics.empty());
  for (const char* path : {"[1].check_id", "[1].severity", "[1].line", "[1].fix", "[2].severity",
                           "[2].message", "[3]"})
    EXPECT_TRUE(has(join(answer.problems, "\n"), cat("tls ", path)));
  for (const char* output : {"", " \n", "ok", "{}", "null", "[] []", "[", "[] // fine"})
    EXPECT_FALSE(checking::read_answer("tls", output).problems.empty()) << output;
}

TEST(Sarif, AChecksTextIsNoLink) {
  const CheckReport failed{
      .status = CheckReport::Status::fail,
      .diagnostics = {{.check_id = "a", .message = "[x](y) {0}", .file = "https://host/a b"}}};
  const document::Value result =
      parse_json(to_sarif(failed))["runs"].items()[0]["results"].items()[0];
  EXPECT_EQ(result["message"]["text"].text(), "\\[x\\](y) {{0}}");
  EXPECT_TRUE(has(document::serialize(result), R"("uri":"https%3a/host/a%20b")"));
}

TEST(Sarif, EachResultHasAFileAndEachCheckItsOwnRules) {
  const CheckReport broken{.status = CheckReport::Status::error,
                           .diagnostics = {{.check = "a", .check_id = "shared", .entity = "e"},
                                           {.check = "b", .check_id = "shared"},
                                           {.check = "b", .check_id = "a/shared"}}};
  const document::Value run = parse_json(to_sarif(broken))["runs"].items()[0];
  Argv ids;
  for (const document::Value& result : run["results"].items()) {
    ids.push_back(result["ruleId"].text());
    EXPECT_EQ(
        result["locations"].items().at(0)["physicalLocation"]["artifactLocation"]["uri"].text(),
        ".cordon.yml");
  }
  EXPECT_EQ(ids, (Argv{"a/a/shared", "b/shared", "a/shared", "cordon/incomplete"}));
  EXPECT_EQ(parse_json(to_sarif({}))["runs"].items()[0]["results"].items().size(), 1U);
}

using CheckConfigs = Fixture;

TEST_F(CheckConfigs, ThatCannotBeReadAreNeverAPass) {
  write(".cordon.yml", "checks: [{name: a}]");
  Policy policy{.workspace = workspace};
  policy.engine = root / "no-engine";
  const CheckReport report = check(policy);
  EXPECT_NE(exit_status(report), 0);
  EXPECT_TRUE(has(to_json(report), "checks[0].command"));
}

}  // namespace
}  // namespace cordon::test
