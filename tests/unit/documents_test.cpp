// YAML, the operator's config and git's config.
#include "git/config.hpp"
#include "policy/operator_config.hpp"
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

TEST(OperatorConfig, SetsThePolicy) {
  const Policy policy =
      policy::apply_operator_config({},
                                    "\xEF\xBB\xBF# mine\r\nengine: docker\r\nimage: "
                                    "'gcc:14'\r\nmax_mode: scratch\r\nmemory: 1G\r\ntimeout: 90\r\n"
                                    "allowed_images: [\"docker.io/*\"]\r\nmounts: [{source: /a, "
                                    "writable: yes}]\r\nrequire_full: True\r\n");
  EXPECT_EQ(policy.engine, "docker");
  EXPECT_EQ(policy.default_image, "gcc:14");
  EXPECT_EQ(policy.max_mode, Mode::scratch);
  EXPECT_EQ(policy.limits.memory, 1_GiB);
  EXPECT_EQ(policy.limits.timeout, 90s);
  EXPECT_EQ(policy.allowed_images, Argv{"docker.io/*"});
  EXPECT_TRUE(policy.mounts.at(0).writable && policy.require_full);
}

TEST(OperatorConfig, NamesTheLineOfABadValue) {
  const auto error = [](const char* text) {
    return refusal_of([&] { policy::apply_operator_config({}, text); });
  };
  EXPECT_EQ(error("\nmemory: 1K\n"), "line 2: memory: must be at least 6M");
  EXPECT_EQ(error("toolchains:\n  - tools\n"),
            "line 2: toolchains[0]: 'tools' is not an absolute path");
  EXPECT_TRUE(has(error("engine: ./podman"), "not an absolute path"));
}

std::string cleaned(const std::string& text, git::Placement placement = git::Placement::in_place) {
  return git::clean_config(git::parse_config(text), placement).value_or("unchanged");
}

TEST(GitConfig, AConfigWithoutSecretsIsLeftAlone) {
  EXPECT_EQ(
      cleaned(
          "# note\n[core]\n\tbare = false\n[remote \"o\"]\n\turl = ssh://git@example.invalid/r\n"
          "\tpushurl = git@example.invalid:r\n[user]\n\temail = a@example.invalid\n"),
      "unchanged");
}

TEST(GitConfig, SecretsGoInEverySpelling) {
  for (const char* text :
       {"[remote \"o\"]\nurl = https://u:SECRET@h/r", "[remote \"o\"] url = \"https://SECRET@h/r\"",
        "[remote.o]\r\nURL = https://u:SEC\\\r\nRET@h/r\r\n",
        "[remote \"o\"]\nurl = https://u:SECRET/x@h/r",
        "[remote \"o\"]\nurl = https://h/r?key=SECRET", "[remote \"o\"]\nurl = ssh://u:SECRET@h/r",
        "[HTTP \"https://h\"]\nExtraHeader = X-Key: SECRET",
        "[url \"https://SECRET@h\"]\ninsteadOf = x", "[url \"https://u:SECRET@h\"]",
        "[http]\nproxy = u:SECRET@h:1", "[credential]\nhelper = !echo SECRET",
        "[a]\nb = c # https://u:SECRET@h", "[a]\n!broken\nurl = https://u:SECRET@h"}) {
    EXPECT_NE(cleaned(text), "unchanged") << text;
    EXPECT_TRUE(lacks(cleaned(text), "RET")) << text;
  }
}

TEST(GitConfig, WhatIsKeptKeepsItsMeaning) {
  EXPECT_EQ(cleaned("[core]\nworktree = ../x\nflag\n[alias \"a\\\"b\"]\nx = a  \"b ;\\n\" c ; note",
                    git::Placement::moved),
            "[core]\n\tflag\n[alias \"a\\\"b\"]\n\tx = \"a  b ;\\n c\"\n");
}

}  // namespace
}  // namespace cordon::test
