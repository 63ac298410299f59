#include "ecosystems/failures.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

using ecosystems::explain_failure;

TEST(FetchFailures, TheCauseIsTakenFromAboveAStackTrace) {
  const std::string trace =
      "node:internal/modules/cjs/loader:1\n    throw new Error(id);\n"
      "Error [CODE]: No such built-in module: node:sqlite\n    at load (loader:1:1)\nNode.js v20\n";
  EXPECT_TRUE(
      has(explain_failure("pnpm", replace_all(trace, "CODE", "ERR_UNKNOWN_BUILTIN_MODULE"), false),
          "node:sqlite. Name a version of node"));
  EXPECT_TRUE(has(explain_failure("pnpm", trace, false), "said: Error [CODE]: No such built-in"));
  EXPECT_TRUE(explain_failure("pnpm", "added 3 packages\n", false).starts_with("--verbose"));
}

TEST(FetchFailures, AMissingProgramIsNoMissingPackage) {
  for (const char* said : {"/bin/sh: 1: just: not found\n", "bash: just: command not found\n"})
    EXPECT_TRUE(has(explain_failure("environment.fetch", said, false), "environment.tools"));
  EXPECT_TRUE(
      has(explain_failure("environment.fetch", "JSR package not found\n", false), "--mirror"));
}

TEST(FetchFailures, NoOptionIsAdvisedThatWasGiven) {
  const std::string said = "ERROR: No matching distribution found for a==9\n";
  EXPECT_TRUE(has(explain_failure("Python", said, false), "--allow-source"));
  EXPECT_TRUE(has(explain_failure("environment.fetch", said, false), "--allow-source"));
  EXPECT_TRUE(lacks(explain_failure("Python", said, true), "--allow-source"));
}

}  // namespace
}  // namespace cordon::test
