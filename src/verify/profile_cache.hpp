// A profile's cache folders, into a sandbox before its first command and out of it before its first
// test.
#pragma once

#include "store/store.hpp"
#include "verify/cache_sources.hpp"
#include "verify/profile_run.hpp"

namespace cordon::verification {

class ProfileCache {
 public:
  /// The sandbox has an untouched scratch copy, whose changes are tracked.
  ProfileCache(environment::Sandbox& sandbox, const VerifyOptions& options, std::stop_token stop);

  /// Throws if the sandbox may now have a part of it.
  Verdict::Cache restore();
  /// A cache must hold nothing that a test wrote, so it is taken after `compile`. Without that it
  /// is
  /// taken before the first command that may run a test, and if that builds too, its tool is first
  /// asked for the build alone. Returns the time that this build took.
  std::chrono::milliseconds before_command(std::size_t command);
  /// That command has run tests, so it is too late to take the cache.
  void note_tests(const std::string& command_name);
  /// Puts what was taken in the place of the last cache. Throws if it cannot.
  void save();

 private:
  struct Description {
    std::string setting;
    cache::Sources sources;
    os::FileTime newest{};  ///< Of its files.
    std::string commit;     ///< Empty outside git.
  };

  std::optional<std::string> why_unusable(const Description& then) const;
  void fill_from(const Description& then, int frames);
  void forget_what_commands_changed();
  void take();

  const environment::Sandbox& sandbox_;
  const project::Profile& profile_;
  sandbox::Session& session_;
  std::stop_token stop_;
  std::filesystem::path checkout_;
  std::string base_;
  std::string key_;
  std::string setting_;
  cache::Sources sources_;  ///< With the times that they have in the sandbox.
  os::FileTime began_;      ///< No command wrote a file before this.
  bool is_to_be_taken_;
  std::string problem_;  ///< Why it could not be taken.
  std::optional<store::Writer> taken_;
  os::FileTime newest_{};  ///< Of the files that were taken.
};

}  // namespace cordon::verification
