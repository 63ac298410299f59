// What tox or Hatch would do to test a project. Both would make an environment of their own, from
// the network, so a draft has their commands instead of them.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::python {

struct Task {
  std::string source;  ///< The file that states it.
  std::vector<Words> commands;
  Environment env;
  std::set<std::string> defaults;  ///< Those of them that the caller may set instead.
  std::string folder;
  Words requirements;  ///< As lines of a requirements file.
  Words extras;
  Words groups;

  /// In those texts: the project's folder, and a value that only the tool itself knows.
  static constexpr std::string_view root = "\x01";
  static constexpr std::string_view unknown = "\x02";
};

std::optional<Task> tox_task(const Files& files);
std::optional<Task> hatch_task(const Files& files);
/// Without its coverage. Empty for one that only installs, lints or reports, or whose failure does
/// not count.
Words as_a_test(Words words);
/// One of those, with only the commands that test. Empty if it states commands, and none of them
/// would test outside that tool.
std::optional<Task> test_task(const Files& files);

/// For /bin/sh. `packages` is the folder that holds the project's own, from its root.
std::string task_command(const Task& task, const std::string& command, const std::string& packages);
/// Each word stays one word.
std::string command_of(const Words& words);

/// Replaces each "{name}" and "{name:rest}", from the inside out.
using Lookup = std::function<std::string(const std::string& name, const std::string& rest)>;
std::string substituted(std::string_view text, const Lookup& lookup);
/// What both tools mean by "{env:NAME:default}", "{/}" and "{:}". Otherwise Task::unknown.
std::string usual_substitution(const std::string& name, const std::string& rest);
/// At blanks outside quotes.
Words split_command(std::string_view line);

}  // namespace cordon::ecosystems::python
