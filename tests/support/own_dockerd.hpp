// A dockerd that one test has to itself, so that it may hide files from it or stop it.
#pragma once

#include "support/programs.hpp"

namespace cordon::test {

class OwnDockerd {
 public:
  /// It holds the busybox image. `prelude` runs before it, in `folder` and in its mount namespace.
  explicit OwnDockerd(fs::path folder, std::string prelude = "true");
  OwnDockerd(const OwnDockerd&) = delete;
  OwnDockerd& operator=(const OwnDockerd&) = delete;
  ~OwnDockerd();

  /// For DOCKER_HOST.
  std::string address() const;
  void signal(int signal) const { daemon_->signal(signal); }
  void restart();

 private:
  void start();
  void stop();

  fs::path folder_;
  std::string prelude_;
  std::optional<Running> daemon_;
};

}  // namespace cordon::test
