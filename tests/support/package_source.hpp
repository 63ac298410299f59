// A registry on loopback with the package "greet" 1.0.0 and 1.0.1; see package_source.py.
#pragma once

#include "support/fixture.hpp"

namespace cordon::test {

class PackageSource {
 public:
  /// It writes a project that uses each version to `folder`/KIND-VERSION.
  explicit PackageSource(const fs::path& folder)
      : server_({"python3", CORDON_SOURCE_DIR "/tests/support/package_source.py", folder}, {},
                os::make_pipe()),
        certificate(folder / "ca.pem"),
        secure("127.0.0.1:" + server_.read_line()),
        plain("127.0.0.1:" + server_.read_line()) {}

  /// Of "npm/", "pip/", "go", "cargo/" or "maven/".
  std::string url(const std::string& registry) const {
    return cat("https://", secure, "/dummy-mirror-secret/", registry);
  }
  /// The options that make it the mirror of each kind, with a password.
  Argv as_mirror() const {
    const std::string base = cat("https://user:dummy-password@", secure, "/private/");
    return {"--ca-file", certificate,
            "--mirror",  cat("npm=", base, "npm/"),
            "--mirror",  cat("pip=", base, "pip/"),
            "--mirror",  cat("go=", base, "go"),
            "--mirror",  cat("cargo=sparse+", base, "cargo/"),
            "--mirror",  cat("maven=", base, "maven/"),
            "--mirror",  cat("gradle=", base, "gradle/"),
            "--mirror",  cat("gem=", base, "gem/"),
            "--mirror",  cat("composer=", base, "composer/"),
            "--mirror",  cat("nuget=", base, "nuget/index.json")};
  }
  /// The variables that make it this machine's proxy, so that no name is looked up, and every
  /// host is this one. It has certificates for packages.test and other.test.
  Environment as_proxy() const {
    return {{"HTTPS_PROXY", plain}, {"HTTP_PROXY", plain}, {"SSL_CERT_FILE", certificate}};
  }
  /// A line for each: the method, the host, the path and the authorization.
  std::string requests() const { return read_file(certificate.parent_path() / "requests"); }

 private:
  Running server_;

 public:
  const fs::path certificate;
  const std::string secure;  ///< HOST:PORT
  const std::string plain;
};

}  // namespace cordon::test
