// YAML.
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

std::string yaml(const std::string& text) {
  std::string converted;
  const std::string refusal =
      refusal_of([&] { converted = document::serialize(document::parse_yaml(text)); });
  return refusal == "accepted" ? converted : refusal;
}

TEST(Yaml, AnchorsAndMergeKeysWork) {
  EXPECT_EQ(yaml("a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc: {<<: [*a, *b], x: 5}")
                .substr(std::string(R"({"a":{"x":"1","y":"2"},"b":{"y":"3","z":"4"},)").size()),
            R"("c":{"x":"5","y":"2","z":"4"}})");
  EXPECT_EQ(yaml("---\na: [true, 'null', 010, !!str 5]\n...\n"),
            R"({"a":["true","null","010","5"]})");
  EXPECT_EQ(yaml("# nothing\n"), "null");
}

TEST(Yaml, MistakesAreNamedByLineAndPath) {
  EXPECT_EQ(yaml("a:\n  b: 1\n  b: 2\n"), "line 3: a.b: duplicate key");
  EXPECT_TRUE(has(yaml("a: &a [*a]"), "line 1: a[0]: an alias refers"));
  EXPECT_TRUE(has(yaml("a: 1\n---\nb: 2\n"), "only one document"));
  EXPECT_TRUE(has(yaml(","), "line 1"));
  EXPECT_TRUE(has(yaml("a:\n\tb: 1\n"), "not tabs"));
  EXPECT_TRUE(has(yaml("a:\n  - ! grep x\n"), "line 2: a[0]: YAML reads a leading '!'"));
  EXPECT_TRUE(has(yaml("a: 1\nb: caf\xE9\n"), "line 2: holds a byte that is not UTF-8"));
  EXPECT_TRUE(has(yaml("a: 1\nb: \"open\nc: 2\n"), "not valid YAML"));
}

TEST(Yaml, ExpansionAndDepthAreBounded) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 20; ++i)
    bomb += cat("a", i, ": &a", i, " [", join(Argv(8, cat("*a", i - 1)), ", "), "]\n");
  EXPECT_TRUE(has(yaml(bomb), "nodes"));
  EXPECT_TRUE(has(
      yaml(cat("a: &a ", std::string(500'000, 'x'), "\nb: [", join(Argv(100, "*a"), ", "), "]")),
      "too much text"));
  EXPECT_TRUE(has(yaml(std::string(5000, '[')), "line 1"));
  EXPECT_TRUE(has(yaml(std::string(document::max_document + 1, '#')), "1 MiB"));
}

}  // namespace
}  // namespace cordon::test
