// The programs that a shell command plainly calls. Pure.
#pragma once

#include <string>
#include <string_view>
#include <vector>
#include "project/files.hpp"

namespace cordon::ecosystems {

using project::path_from;

struct Call {
  /// The program and its arguments. A word that the shell would expand is empty.
  std::vector<std::string> words;
  std::string folder;  ///< Where it runs, relative to the workspace.
  /// The command cannot succeed without it. Otherwise the shell goes on when it fails.
  bool is_vital = false;
  /// It may be skipped, or its failure handled, or it is looked for on another PATH.
  bool is_conditional = false;

  const std::string& program() const { return words.front(); }
  /// The program without its folder.
  std::string_view name() const;
  bool has(std::string_view argument) const;
  /// It runs in that folder, or an argument names it or a path in it.
  bool reaches(const std::string& other) const;
  /// The arguments that are not options.
  std::vector<std::string> operands() const;
  /// The word after `option`, or empty.
  std::string value_of(std::string_view option) const;
  /// Its words with one more. None if it lacks `word`.
  std::vector<std::string> with_option_after(std::string_view word, std::string option) const;
};

/// As split(), for a text that does not last.
std::vector<std::string> words_of(std::string_view text, char separator);

/// In the order in which they are written. It leaves out what it cannot be sure of.
std::vector<Call> find_calls(std::string_view script, const std::string& folder = {});

}  // namespace cordon::ecosystems
