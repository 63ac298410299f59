// What the shells of a job know as its steps go on: their folder and their variables.
#pragma once

#include "ecosystems/purpose.hpp"
#include "ecosystems/shell.hpp"
#include "importers/job.hpp"

namespace cordon::environment::ci {

using ecosystems::ShellWord;
using ecosystems::Statement;
using ecosystems::Words;

bool is_a_literal(const ShellWord& word);
/// For words that may be `as_written`.
std::string text_of(const Words& words);

class Shells {
 public:
  struct Shell {
    std::string folder;
    Environment env;
    Environment unexported;
    Words folders;  ///< Of pushd.
    Words state;    ///< Statements that every later command must start with.
    std::string folder_of_state;
  };

  Shells(const Environment& job_env, const project::Files& files)
      : job_env_(job_env), files_(files) {}

  void begin(const importers::Step& step);
  /// Puts in the variables whose values mean the same with and without quotes around them.
  std::string expanded(std::string_view text) const;
  /// Returns whether the statement only changes the shell.
  bool sets_up(const Statement& statement);

  Shell now;
  Words lasting;  ///< As Shell::state, for all later steps.

 private:
  std::optional<std::string> value_of(const std::string& name) const;
  void add_state(const std::string& text);
  void change_folder(const Statement& statement);
  void assign(const Statement& statement, bool exports);
  void hand_on(const Statement& statement);

  const Environment& job_env_;
  const project::Files& files_;
  Environment later_env_;
};

}  // namespace cordon::environment::ci
