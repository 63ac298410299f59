// An empty repository that only Cordon writes, so that git can compare files and match patterns
// without anybody's settings.
#pragma once

#include "git/command.hpp"

namespace cordon::git {

class OwnRepository {
 public:
  /// Throws a Refusal if there is no git.
  explicit OwnRepository(std::stop_token stop);

  const Repository& paths() const { return repository_; }
  /// Returns its output. `input` is read from its start. Throws unless git exits with 0 or 1.
  /// If `on_out` is set, it takes the output instead.
  std::string run(const host::Argv& arguments, int input = -1,
                  const std::function<void(std::string_view)>& on_out = {}) const;

 private:
  std::stop_token stop_;
  host::TemporaryPath folder_;
  Repository repository_;
};

}  // namespace cordon::git
