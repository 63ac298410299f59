// Running git on the host, in a repository whose config is not trusted.
#pragma once

#include <functional>
#include <stop_token>

#include "base/host/capture.hpp"
#include "base/model/refusal.hpp"
#include "cordon/policy.hpp"
#include "git/repository.hpp"

namespace cordon::git {

/// Git sees only the harmless part of the repository's config, and no hook, file monitor or
/// transport. The command is good for as long as `repository` lives.
host::Command command(const Repository& repository, const host::Argv& arguments,
                      const Environment& extra_env = {});

/// Calls `visit` for each NUL-terminated record of the output. Throws a Refusal if git fails.
void for_each_record(const host::Command& command, const std::stop_token& stop,
                     const std::function<void(std::string_view)>& visit,
                     const std::function<void(std::string_view)>& on_err = {});

/// The content of each object, such as "HEAD:a". Nothing for one that is absent, or is larger than
/// `limit`. No name holds a line break.
std::vector<std::optional<std::string>> read_objects(const Repository& repository,
                                                     const std::vector<std::string>& names,
                                                     std::size_t limit,
                                                     const std::stop_token& stop);

/// Runs git with this text on stdin, and returns its output. Throws a Refusal with git's own words.
std::string run(const host::Command& command, std::string_view input, const std::stop_token& stop);

/// What git prints, without the line's end. Empty if it fails.
std::string answer_of(const Repository& repository, const host::Argv& arguments,
                      const std::stop_token& stop);
/// The object that a ref names, or empty.
std::string tip_of(const Repository& repository, const std::string& ref,
                   const std::stop_token& stop);

/// Options for a command that reads or writes the content of work tree files. The repository's
/// attributes could otherwise choose among the caller's filters.
host::Argv filters_switched_off(const Repository& repository, const std::stop_token& stop);

/// The recorded commit of each submodule, by its path relative to `folder`.
std::map<std::string, std::string> list_submodules(const Repository& repository,
                                                   const fs::path& folder,
                                                   const std::stop_token& stop);

enum class Listing { tracked, untracked, both };

/// A folder in which git could not look for untracked files. Git only warns, and goes on.
struct Unlisted {
  std::string folder;
  std::string cause;  ///< Empty if git cut its message short.

  /// The caller's own programs cannot look into it either.
  bool is_closed() const { return cause == "Permission denied"; }
  Refusal refusal() const;
};

/// Paths relative to `folder`, without the ignored ones. A nested repository is one entry. Without
/// `unlisted`, a folder that git missed is refused unless it is closed to the caller. If
/// `untracked` is set, it takes those paths in place of `visit`, a repository's with a "/" after
/// it.
void list_files(const Repository& repository, const fs::path& folder, Listing listing,
                const std::stop_token& stop, const std::function<void(std::string_view)>& visit,
                const std::function<void(const Unlisted&)>& unlisted = {},
                const std::function<void(std::string_view)>& untracked = {});

/// An empty repository that only Cordon writes, so that git can compare files and match patterns
/// without anybody's settings.
class OwnRepository {
 public:
  /// Throws a Refusal if there is no git.
  explicit OwnRepository(std::stop_token stop);

  const Repository& paths() const { return repository_; }
  /// Returns its output. `input` is read from its start. Throws past `highest_status`.
  /// If `on_out` is set, it takes the output instead.
  std::string run(const host::Argv& arguments, int input = -1,
                  const std::function<void(std::string_view)>& on_out = {},
                  int highest_status = 1) const;

 private:
  std::stop_token stop_;
  host::TemporaryPath folder_;
  Repository repository_;
};

}  // namespace cordon::git
