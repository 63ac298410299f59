// What works on the host works inside.
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

TEST_P(EachEngine, InstalledProgramsFindTheirSettings) {
  // Each line is the same on both sides, whichever of these the machine has.
  const std::string probe = R"(export PATH=/usr/local/bin:/usr/bin:/bin; unset TZ
python3 -c 'import mimetypes; print([mimetypes.guess_type("f." + e) for e in ("woff2", "md")])'
cat /etc/os-release /etc/shells /etc/ld.so.conf /etc/fonts/fonts.conf 2>/dev/null | cksum
date +%Z
mvn -B -v >/dev/null 2>&1 && echo maven starts || echo no maven)";
  EXPECT_EQ(output_of(probe), sh(probe));
}

}  // namespace
}  // namespace cordon::test
