// A registry on loopback for npm, pip, Go and Cargo, with the package "greet" 1.0.0 and 1.0.1.
#pragma once

#include "support/programs.hpp"

namespace cordon::test {

class PackageSource {
 public:
  /// It writes a project that uses each version to `folder`/KIND-VERSION.
  explicit PackageSource(const fs::path& folder)
      : certificate(folder / "ca.pem"),
        server_({"python3", CORDON_SOURCE_DIR "/tests/support/package_source.py", folder}, {},
                os::make_pipe()),
        url_(server_.read_line()) {}

  /// Of "npm/", "pip/", "go" or "cargo/".
  std::string url(const std::string& registry) const { return url_ + "/" + registry; }

  const fs::path certificate;

 private:
  Running server_;
  std::string url_;
};

}  // namespace cordon::test
