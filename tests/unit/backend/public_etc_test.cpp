// What of /etc goes into the host image.
#include "backend/engine/public_etc.hpp"

#include "support/fixture.hpp"

namespace cordon::test {
namespace {

using EtcCopy = Fixture;

TEST_F(EtcCopy, HoldsWhatProgramsReadAndNoSecret) {
  write("etc/mime.types", "text/markdown md\n");
  write("etc/java-17/net.properties",
        "a=1\nhttp.proxyPassword = dummy\nb=http://ann:dummy@proxy/\nempty.password=\nlast=2");
  for (const char* path :
       {"maven/settings.xml", "npmrc", "pip.conf", "gitconfig", "R/Renviron.site",
        "java-17/jmxremote.password", "pki/tls/private/a", "php/8/cli/php.ini"})
    write(cat("etc/", path), "dummy");
  write("etc/java-17/closed", "dummy", 0640);
  write("etc/java-17/a.pem", "-----BEGIN PRIVATE KEY-----\ndummy");
  sh("mkdir etc/pki/tls/certs; ln -s ../../ca-trust/x.pem etc/pki/tls/certs/ca-bundle.crt\n"
     "find etc -type d -exec chmod 755 {} +; chmod 750 etc/php",
     workspace);

  const backend::PublicEtc etc(workspace);
  const auto files = etc.files();
  EXPECT_EQ(files.at("/etc/mime.types"), "text/markdown md\n");
  EXPECT_EQ(files.at("/etc/java-17/net.properties"), "a=1\nempty.password=\nlast=2");
  EXPECT_TRUE(has(files.at("/etc/maven/settings.xml"), "<settings"));
  EXPECT_EQ(etc.links().at("/etc/pki/tls/certs/ca-bundle.crt"), "../../ca-trust/x.pem");
  for (const auto& [path, content] : files) EXPECT_TRUE(lacks(content, "dummy")) << path;

  EXPECT_EQ(backend::PublicEtc(workspace).stamp(), etc.stamp());
  write("etc/mime.types", "changed");
  EXPECT_NE(backend::PublicEtc(workspace).stamp(), etc.stamp());
}

}  // namespace
}  // namespace cordon::test
