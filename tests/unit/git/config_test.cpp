// Git's config, as a sandbox sees it.
#include "git/config.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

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
