// What can be done with a sandbox's files, whichever process owns it.
#pragma once

#include <mutex>

#include "base/document/value.hpp"
#include "base/host/files.hpp"
#include "changes/store.hpp"
#include "changes/tracker.hpp"
#include "cordon/changes.hpp"
#include "sandbox/file_work.hpp"

namespace cordon::changes {

struct Access {
  Store store;
  sandbox::FileRunner run;
  /// Brings the store up to date, if that can be done. Returns warnings.
  std::function<std::vector<std::string>(const std::stop_token&)> refresh;
};

/// The store, up to date and locked. Refuses a sandbox that has no scratch copy.
struct Current {
  Current(const Access& access, const std::stop_token& stop);

  About about;
  os::Fd lock;
  ChangeSet set;
};

About about(const sandbox::Session& session);

/// For a session of this process's, with a temporary store that is made at the first use.
class Local {
 public:
  explicit Local(sandbox::Session& session) : session_(session) {}
  const Access& access();

 private:
  sandbox::Session& session_;
  std::mutex mutex_;
  std::optional<host::TemporaryPath> folder_;
  std::optional<Tracker> tracker_;
  std::optional<Access> access_;
};

/// Keeps those of `changes` that `paths` names, and returns `paths` in their normal form.
std::vector<std::string> select(std::vector<Change>& changes,
                                const std::vector<std::string>& paths);

// Each has a file of its own, and throws a Refusal.
/// If `on_patch` is set, it takes the patch in pieces, and Diff::patch stays empty.
Diff diff(const Access& access, const DiffOptions& options, const std::stop_token& stop,
          const std::function<void(std::string_view)>& on_patch = {});
/// For ApplyOptions::branch.
Applied apply_as_commits(const Access& access, const ApplyOptions& options,
                         const std::stop_token& stop);
/// The content of one file.
void read_out(const Access& access, const std::string& inside,
              const std::function<void(std::string_view)>& on_bytes, const std::stop_token& stop);
/// `configs` are as for a Guard.
Applied apply(const Access& access, const ApplyOptions& options,
              const std::vector<fs::path>& configs, const std::stop_token& stop);
Copied copy_in(const Access& access, const fs::path& source, const std::string& inside,
               const std::stop_token& stop);
Copied copy_out(const Access& access, const std::string& inside, const fs::path& target,
                const std::stop_token& stop);

/// As in "'a.c' changed on the host too, at lines 3-5 and 9".
std::string describe_conflict(const Applied& applied, const std::string& path);

/// A diff and an apply in JSON.
document::Value to_value(const Diff& diff);
document::Value to_value(const Applied& applied);

}  // namespace cordon::changes
