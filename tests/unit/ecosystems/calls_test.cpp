// What is read from a command without running it.
#include "ecosystems/calls.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

/// Each call as FOLDER:PROGRAM, with "!" if the command cannot pass without it and "?" if it may
/// be skipped.
std::string calls_of(std::string_view script) {
  Argv found;
  for (const ecosystems::Call& call : ecosystems::find_calls(script))
    found.push_back(cat(call.folder, ":", call.program(),
                        call.is_conditional ? "?"
                        : call.is_vital     ? "!"
                                            : ""));
  return join(found, " ");
}

TEST(Calls, OnlyWhatIsPlainCounts) {
  EXPECT_EQ(calls_of("A=1 env B='x y' make -j \"$(nproc)\" 2>&1 > log # node"), ":make!");
  EXPECT_EQ(calls_of("cd web && npm test && cd ../api && go test"), "web:npm! api:go!");
  EXPECT_EQ(calls_of("a; b | c\nd"), ":a :b :c :d!");
  EXPECT_EQ(calls_of("set -e; a && b\nc | d\ne || f"), ":set! :a :b! :c :d! :e? :f?");
  EXPECT_EQ(calls_of("a && b || c"), ":a? :b? :c?");
  EXPECT_EQ(calls_of(". venv/bin/activate; pytest"), ":.? :pytest?");
  EXPECT_EQ(calls_of("PATH=bin:$PATH tool"), ":tool?");
  EXPECT_EQ(calls_of("$RUNNER test"), "");
  EXPECT_EQ(calls_of("cat <<E\nabsent\nE"), ":cat!");
}

TEST(Calls, ReachAFolderByRunningThereOrNamingIt) {
  const auto reaches = [](const char* script, const char* folder = "") {
    return ecosystems::find_calls(script, folder).at(0).reaches("ui");
  };
  for (const char* script : {"cd ui/src && a", "a ./ui/", "a --prefix=ui", "ui/run.sh"})
    EXPECT_TRUE(reaches(script)) << script;
  for (const char* script : {"a", "a .", "a ui-kit", "a src/ui", "a --ignore=ui"})
    EXPECT_FALSE(reaches(script)) << script;
  EXPECT_TRUE(reaches("make -C ../ui", "api"));
  EXPECT_FALSE(reaches("make -C ui", "api"));
}

}  // namespace
}  // namespace cordon::test
