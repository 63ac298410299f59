// What an ecosystem can ask a sandbox in which nothing of the repository has run, and what it
// finds.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/text/version.hpp"
#include "ecosystems/calls.hpp"
#include "policy/additions.hpp"
#include "project/files.hpp"

namespace cordon::ecosystems {

struct Finding {
  enum class Kind {
    tool,     ///< A program is absent, or has a version that is refused. Nothing runs.
    drift,    ///< Another version than the locked one is installed. Nothing runs.
    missing,  ///< Something declared is absent. That counts once a command fails.
    note,     ///< It is named beside a failure.
  };
  Kind kind = Kind::note;
  std::string problem;
  std::string remedy;
  /// For `tool`: the program. Without a remedy, one is worked out from where the caller has it.
  std::string program;
  std::string wanted_version;
  Dialect dialect = Dialect::semver;
  /// For packages that `program` lacks: whether this one of the caller's has them.
  std::function<bool(const std::filesystem::path&)> is_had_by;
  /// For `missing`: which of the ecosystem's calls it can make fail. Unset: all.
  std::function<bool(const Call&)> affects;
  /// For `missing`: whether a command's output complains of it. Where tests ran, only that makes it
  /// count. Unset: it always counts.
  std::function<bool(std::string_view output)> is_named_in;
  bool can_be_fetched = false;
  bool was_left_out = false;  ///< It is absent because Cordon took it out of the copy.
  bool is_unseen = false;     ///< Nothing shows it beforehand, so it counts only if it is named.
};

struct Answer {
  bool ok = false;
  std::string out;
  std::string err;
};

class Inspection {
 public:
  using Ask = std::function<Answer(const std::vector<std::string>& argv, const Environment& env)>;

  Inspection(project::Files project_files, Ask ask)
      : files(std::move(project_files)), ask_(std::move(ask)) {}

  project::Files files;     ///< From the folder in which questions are asked.
  std::string folder;       ///< That folder, relative to the workspace.
  std::vector<Call> calls;  ///< The profile's calls of this ecosystem's programs.
  Environment env;          ///< What commands get. What is added here, they get too.
  bool is_offline = true;
  bool is_fetched = false;  ///< A snapshot has what these very manifests ask for.
  Dialect dialect = Dialect::semver;
  /// What a scratch copy borrowed. Unset where the sandbox has the host's own tree.
  std::optional<std::vector<policy::Borrowed>> borrowed;
  bool can_remove = false;  ///< Nothing that is removed in the sandbox can be the host's.
  std::vector<Finding> findings;
  Environment* versions = nullptr;  ///< Takes each that version_of() finds.

  Answer ask(const std::vector<std::string>& argv, const Environment& more = {}) const;
  Answer ask_shell(const std::string& script, const std::vector<std::string>& arguments) const;
  /// The lines that the script prints.
  std::vector<std::string> lines_of(const std::string& script,
                                    const std::vector<std::string>& arguments) const;
  /// Those of the paths that are no folders below `top`.
  std::vector<std::string> absent_below(const std::string& top,
                                        const std::set<std::string>& paths) const;
  /// As in "run 'npm ci' in 'ui'".
  std::string advice(const std::string& command) const;
  /// The content of those that exist.
  std::map<std::string, std::string> read(const std::vector<std::string>& paths) const;
  /// Empty if the program is absent or does not say.
  std::string version_of(const std::string& program) const;
  bool calls_program(std::string_view name) const;

  /// Reports a tool whose version is outside the range that `source` declares. Another major
  /// version is more than a note.
  void check_version(Finding::Kind kind, const std::string& program, const std::string& range,
                     std::string_view source);
  /// Each does nothing for an empty list.
  void report_missing(const std::vector<std::string>& names, std::string_view source,
                      std::string remedy, std::function<bool(const Call&)> affects = {});
  /// For a package manager that finds out what it needs only as it runs. A failure whose output has
  /// one of these phrases is for lack of a package. `remedy` is for a sandbox without a fetch.
  void expect_complaints(std::vector<std::string> phrases, std::string_view source,
                         std::string remedy);
  /// For those of the folders, which a manifest names as dependencies, that are outside the
  /// workspace and not in the sandbox.
  void report_outside(const std::vector<std::string>& paths, std::string_view source);
  void report_drift(const std::vector<std::string>& differences, std::string_view lockfile,
                    std::string remedy);
  /// For installed files that the tree does not account for, and on which no test may pass. They go
  /// from the copy, and `finding` is missing. Where they cannot go, it is drift.
  void leave_out(const std::vector<std::string>& paths, Finding finding);
  /// Those of the pairs of paths whose files differ, by the second of each.
  std::vector<std::string> differing(const std::vector<std::string>& pairs) const;

 private:
  Ask ask_;
};

/// The arguments that make a program print its version.
std::vector<std::string> version_command(const std::string& program);

/// For Finding::is_named_in. A test's title or a script's text may have such a name too, so it must
/// stand in a complaint.
std::function<bool(std::string_view)> complains_of(std::vector<std::string> names);

/// "a, b, c and 2 more"
std::string some_of(const std::vector<std::string>& names);

/// For a report of drift.
std::string difference(std::string_view name, std::string_view installed, std::string_view locked);

}  // namespace cordon::ecosystems
