// A job of a project's CI, in the terms that all services have. Nothing of it is run or fetched.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/document/value.hpp"
#include "base/text/strings.hpp"
#include "project/config.hpp"
#include "project/files.hpp"

namespace cordon::importers {

using document::Value;
using project::LeftOut;
using project::Tree;
using Words = std::vector<std::string>;

/// In a text: what only the service knows, and the value of a secret. No file can hold these.
inline constexpr std::string_view unknown = "\x02";
inline constexpr std::string_view secret = "\x03";

inline bool is_known(std::string_view text) {
  return !contains_any(text, {unknown, secret});
}

/// One look at a tree, within the limits that docs/ci-files.md states. All of this file's functions
/// throw document::Invalid for what is past them.
class Reading {
 public:
  static constexpr std::size_t most_files = 500;
  static constexpr std::size_t most_cells = 256;
  static constexpr std::size_t most_steps = 1000;
  static constexpr int deepest_include = 10;

  explicit Reading(Tree tree) : tree_(std::move(tree)) {}

  Words list(const std::string& folder) const { return tree_.list(folder); }
  /// Empty, or null, if there is no such file inside the repository.
  std::string text(const std::string& path);
  const Value& yaml(const std::string& path);
  /// For each text or value that is made of the files'.
  void spend(std::size_t bytes);
  void spend(const Value& value);
  /// What cannot be read becomes one of the mistakes. Returns whether it could.
  bool attempt(const std::string& source, const std::function<void()>& work);

  std::vector<LeftOut> mistakes;
  std::vector<LeftOut> unread;  ///< What may hold more jobs, and is not followed.

 private:
  Tree tree_;
  std::map<std::string, Value> documents_;
  std::size_t files_ = 0;
  std::size_t spent_ = 0;
};

struct Step {
  std::string file;
  int line = 0;     ///< Of the script's first line.
  std::string run;  ///< For bash, which stops at the first failure.
  std::string in;
  Environment env;
  bool may_fail = false;
  bool goes_on = false;  ///< In the shell of the step before it.
  /// For what is no script, such as an action.
  std::optional<LeftOut> left_out;
  std::string inputs;  ///< Of that action. They may name the programs that it installs.
};

/// What one cell of a job does.
struct Run {
  std::vector<project::Tool> tools;  ///< With their versions as written.
  Environment env;
  std::string env_source;
  Environment packages;  ///< As in project::Config.
  std::vector<project::Service> services;
  std::optional<std::string> image;  ///< Its container's, unless a tool stands for that.
  std::vector<Step> steps;
  std::vector<LeftOut> left_out;  ///< What is no step.
  bool is_foreign = false;        ///< It is for another system or CPU.
  std::string submodules_source;  ///< Where it asks for those.
  bool lacks_a_build = false;     ///< Another job gives it one.

  void add_script(const std::string& file, const Value& written, Step step);
};

/// The values of one cell of a matrix, by their names.
using Values = std::vector<std::pair<std::string, std::string>>;

struct Cell {
  Values values;
  std::function<Run()> read;  ///< It holds on to the Reading.
};

struct Job {
  std::string name;
  std::string title;  ///< What else people call it.
  std::string source;
  bool is_for_pull_requests = false;
  std::vector<Cell> cells;  ///< Those on Linux.
};

std::string source_of(const std::string& file, const Value& value);
/// A list's items, or else the value alone unless it is null.
std::vector<const Value*> one_or_more(const Value& value);
/// From a map, or a list of NAME=VALUE.
Environment variables_in(const Value& value);
/// Puts in each $NAME, ${NAME} and ${NAME:-default}. One that has no value becomes `absent`.
std::string with_variables(std::string_view text, const Environment& env, std::string_view absent);

std::vector<Job> github_jobs(Reading& reading);
std::vector<Job> gitlab_jobs(Reading& reading);
/// It has no tests.
std::optional<Run> read_devcontainer(Reading& reading);

}  // namespace cordon::importers
