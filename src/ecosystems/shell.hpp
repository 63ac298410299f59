// A shell script's words and statements, without running or expanding anything. Pure.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::ecosystems {

struct ShellWord {
  std::string text;  ///< Without its quotes.
  std::string written;
  bool is_expanded = false;

  bool is_an_assignment() const;
};

/// One simple command, which may have no words, and the operator after it.
struct Segment {
  std::vector<ShellWord> words;
  std::string redirections;  ///< As written, each after a blank.
  std::string ending;
  bool has_a_document = false;  ///< A here-document follows it.
  std::size_t begin = 0;        ///< In the script.
  std::size_t end = 0;
};

std::vector<Segment> read_segments(std::string_view script);

/// What a script does at its top, where `a && b` is two.
struct Statement {
  enum class Form : std::uint8_t { simple, subshell, background, compound };

  Form form = Form::simple;
  std::string text;
  std::size_t line = 0;  ///< From 0.
  Segment first;
  bool has_a_pipe = false;
};

std::vector<Statement> read_statements(std::string_view script);

}  // namespace cordon::ecosystems
