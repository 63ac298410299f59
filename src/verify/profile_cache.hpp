// A profile's cache folders, into a sandbox before its first command and out of it after a pass.
#pragma once

#include "cache/sources.hpp"
#include "verify/profile_run.hpp"

namespace cordon::verification {

class ProfileCache {
 public:
  /// The sandbox has an untouched scratch copy, whose changes are tracked.
  ProfileCache(const Job& job, const VerifyOptions& options, environment::ProjectSandbox& sandbox,
               std::stop_token stop);

  /// Returns why it did not. Throws if the sandbox may now have a part of it.
  std::optional<std::string> restore();
  /// Throws if it cannot.
  void save();

 private:
  void send(protocol::FileJob::Kind kind, Stdin frames);
  void forget_what_commands_changed();

  const project::Profile& profile_;
  sandbox::Session& session_;
  std::stop_token stop_;
  std::string key_;
  std::string setting_;
  cache::Sources sources_;  ///< With the times that they have in the sandbox.
  os::FileTime began_;      ///< No command wrote a file before this.
};

}  // namespace cordon::verification
