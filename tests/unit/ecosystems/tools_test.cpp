// Which release of a tool is taken, and which names reach apt.
#include "ecosystems/tools.hpp"

#include "ecosystems/debian.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

using ToolKind = project::Tool::Kind;

/// The release, with "~" before one that only stands in.
std::string chosen(const char* name, const char* version, ToolKind kind, const Argv& ranges = {}) {
  const Argv available = std::string_view(name) == "node"
                             ? Argv{"24.1.0", "18.20.8", "20.9.0", "20.12.2",   "20.12.5",
                                    "22.3.0", "22.11.0", "25.0.0", "26.0.0rc1", "1; id"}
                             : Argv{"3.9.2", "3.11.1", "3.12.1", "3.12.10", "3.13.0", "3.14.1"};
  const auto choice =
      ecosystems::installable(name)->choose(available, {name, version, "", kind, ranges});
  return cat(choice.is_nearest ? "~" : "", choice.version);
}

TEST(Releases, ARangeGetsTheUsualSeriesOrTheNextThatItAllows) {
  EXPECT_EQ(chosen("node", "", ToolKind::call), "22.11.0");
  EXPECT_EQ(chosen("node", ">=18", ToolKind::range), "22.11.0");
  EXPECT_EQ(chosen("node", ">=22.12", ToolKind::range), "24.1.0");
  EXPECT_EQ(chosen("node", ">=18", ToolKind::range, {"<21"}), "20.12.5");
  EXPECT_EQ(chosen("node", "latest", ToolKind::config), "25.0.0");
  EXPECT_EQ(chosen("python", ">=3.8", ToolKind::range), "3.12.10");
  EXPECT_EQ(chosen("python", ">=3.13", ToolKind::range), "3.13.0");
  EXPECT_EQ(chosen("python", "3.1", ToolKind::config), "");
}

TEST(Releases, APatchThatIsNotThereGetsTheNearestAndARangeIsNeverLeft) {
  EXPECT_EQ(chosen("node", "20.12.2", ToolKind::config), "20.12.2");
  EXPECT_EQ(chosen("node", "20.12.3", ToolKind::config), "~20.12.5");
  EXPECT_EQ(chosen("node", "20.12.9", ToolKind::config), "~20.12.5");
  EXPECT_EQ(chosen("node", "20.12.3", ToolKind::pin, {"<20.12.4"}), "~20.12.2");
  EXPECT_EQ(chosen("node", "20.11.1", ToolKind::config), "");
  EXPECT_EQ(chosen("node", "20.11.1", ToolKind::pin), "~20.12.2");
  EXPECT_EQ(chosen("node", "21.1.0", ToolKind::pin), "");
  EXPECT_EQ(chosen("python", "3.10.4", ToolKind::pin), "");
  for (const ToolKind kind : {ToolKind::config, ToolKind::range})
    EXPECT_EQ(chosen("node", ">=20.12.6 <21", kind), "");
  EXPECT_EQ(chosen("node", "20.12.3", ToolKind::range), "");
}

TEST(Releases, TheConfigCountsMoreThanAManifestThatContradictsIt) {
  EXPECT_EQ(chosen("node", "18", ToolKind::config, {">=20"}), "18.20.8");
  EXPECT_EQ(chosen("node", "18", ToolKind::range, {">=20"}), "");
}

TEST(Releases, VersionsAreReadAsTheirManagersWriteThem) {
  for (const auto& [name, written, read] :
       std::vector<std::array<std::string, 3>>{{"nodejs", "v20.1.0", "20.1.0"},
                                               {"node", "lts/Iron", "20"},
                                               {"node", "^18 || >=20", "^18 || >=20"},
                                               {"java", "temurin-17.0.9+9", "17.0.9"},
                                               {"java", "1.8", "8"},
                                               {"java", "21.0.2-tem", "21.0.2"},
                                               {"python", "cpython@3.12", "3.12"},
                                               {"rust", "stable", "*"},
                                               {"rust", "nightly-2024-01-01", "none"},
                                               {"python", "pypy3.9", "none"},
                                               {"node", "20; id", "none"},
                                               {"node", "$(id)", "none"},
                                               {"node", "--channel=x", "none"},
                                               {"node", "-c", "none"},
                                               {"node", "x::nodejs", "none"}})
    EXPECT_EQ(ecosystems::installable(name)->read_version(written).value_or("none"), read)
        << written;
}

TEST(SystemPackages, OnlyANameIsTaken) {
  for (const char* name : {"g++", "libstdc++-12-dev", "python3.11", "7zip"})
    EXPECT_TRUE(ecosystems::debian::is_package_name(name)) << name;
  for (const char* name :
       {"", "-y", "--allow-unauthenticated", "a b", "a;b", "$(a)", "a=1", "a/sid", "a:i386",
        "libc6-", "./a.deb", "a.deb", "lib*", "?essential", "~i", "^a", "Git", "a\nb"})
    EXPECT_FALSE(ecosystems::debian::is_package_name(name)) << name;
}

TEST(SystemPackages, OneThatIsInstalledOrProvidedIsNotAbsent) {
  constexpr const char* status =
      "Package: mawk\nStatus: install ok installed\nProvides: awk, other (= 1)\n\n"
      "Package: gone\nStatus: deinstall ok config-files\nProvides: ghost\n\n"
      "Package: half\nStatus: install ok half-installed\n";
  EXPECT_EQ(ecosystems::debian::absent_packages(
                status, {"awk", "mawk", "other", "gone", "ghost", "half", "new"}),
            (Argv{"ghost", "gone", "half", "new"}));
}

}  // namespace
}  // namespace cordon::test
