// When a cache of build folders can be brought up to date.
#include "verify/cache_sources.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

class CachedSources : public testing::Test {
 protected:
  using Kind = workspace::FileState::Kind;

  static os::FileTime at(int seconds) { return os::FileTime(std::chrono::seconds(seconds)); }
  static verification::cache::Source file(const char* id, int seconds = 1) {
    return {{Kind::file, id}, at(seconds)};
  }
  std::string why_not_with(const char* path) const {
    auto changed = then;
    changed[path] = file("changed");
    return verification::cache::why_unusable(then, changed, {"out/lib"}).value_or("usable");
  }

  const verification::cache::Sources then{
      {"a.c", file("a")}, {"b.c", file("b")}, {"unknown.c", file("")}, {"Makefile", file("m")}};
  verification::cache::Sources now = then;
};

TEST_F(CachedSources, AreNoUseAfterWhatABuildToolWouldMiss) {
  for (const char* path : {"a.c", "new.c", "out/library"}) EXPECT_EQ(why_not_with(path), "usable");
  for (const char* path : {"Makefile", "sub/CMakeLists.txt", "flags.mk"})
    EXPECT_TRUE(has(why_not_with(path), "has changed")) << path;
  for (const char* path : {"out", "out/lib/a.o"})
    EXPECT_TRUE(has(why_not_with(path), "in its way")) << path;
  now.erase("b.c");
  EXPECT_EQ(verification::cache::why_unusable(then, now, {}), "'b.c' was removed");
}

TEST_F(CachedSources, AreNewerThanTheCacheUnlessKnownToBeTheSame) {
  now["a.c"] = file("a", 99);
  now["b.c"] = file("changed", 0);
  verification::cache::set_times(then, now, at(10));
  EXPECT_EQ(now["a.c"].modified, at(1));
  EXPECT_EQ(now["b.c"].modified, at(10));
  EXPECT_EQ(now["unknown.c"].modified, at(10));
}

TEST_F(CachedSources, AreAllNewOnceAFileMayStandInFrontOfAnother) {
  now["new.h"] = file("n");
  verification::cache::set_times(then, now, at(10));
  EXPECT_EQ(now["a.c"].modified, at(10));
}

}  // namespace
}  // namespace cordon::test
