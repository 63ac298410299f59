// A profile's cache folders, into a sandbox before its first command and out of it before its first
// test.
#pragma once

#include "cache/store.hpp"
#include "verify/profile_run.hpp"

namespace cordon::verification {

class ProfileCache {
 public:
  /// The sandbox has an untouched scratch copy, whose changes are tracked.
  ProfileCache(const Job& job, const VerifyOptions& options, environment::ProjectSandbox& sandbox,
               std::stop_token stop);

  /// Throws if the sandbox may now have a part of it.
  Verdict::Cache restore();
  /// Copies the folders as they are now. These two throw if they cannot.
  void take();
  /// Puts what was taken in the place of the last cache.
  void save();

 private:
  std::optional<std::string> why_unusable(const cache::Description& then) const;
  void fill_from(const cache::Stored& stored);
  void send(protocol::FileJob::Kind kind, Stdin frames);
  void forget_what_commands_changed();

  const project::Profile& profile_;
  sandbox::Session& session_;
  std::stop_token stop_;
  std::filesystem::path checkout_;
  std::string base_;
  std::string key_;
  std::string setting_;
  cache::Sources sources_;  ///< With the times that they have in the sandbox.
  os::FileTime began_;      ///< No command wrote a file before this.
  std::optional<cache::Writer> taken_;
  os::FileTime newest_{};  ///< Of the files that were taken.
};

}  // namespace cordon::verification
