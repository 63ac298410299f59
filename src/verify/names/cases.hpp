// The results of single tests, in little memory.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cordon/verify.hpp"

namespace cordon::verification {

/// What told of a test. A `report` is one that the profile names, and a `step` is a whole command.
enum class Source : std::uint8_t {
  report,
  step,
  pytest,
  unittest,
  node,
  jest,
  vitest,
  mocha,
  rspec,
  minitest,
  phpunit,
  googletest,
  meson,
  maven,
  gradle,
  dotnet,
  go,
  cargo,
  ctest,
  automake,
  tap,
  bun,
  deno,
};

/// Its texts are not its own.
struct Case {
  Source source = Source::report;
  std::string_view suite;
  std::string_view name;  ///< That of its suite, if it stands for a whole file or package.
  TestCase::Outcome outcome = TestCase::Outcome::passed;
  std::chrono::milliseconds duration{};
  std::string_view message;  ///< These two are kept only for the first failures.
  std::string_view trace;    ///< More text that may name its place; in the end, "FILE:LINE".

  bool has_failed() const { return outcome == TestCase::Outcome::failed; }
  bool is_whole_suite() const { return name == suite; }
};

/// The codec can store it.
struct Cases {
  static constexpr std::size_t most = 1'000'000;
  static constexpr std::size_t most_text = 64U << 20U;

  static constexpr std::size_t most_problems = 2'000;

  struct Row {
    std::uint32_t suite = 0;  ///< These two are places in `text`.
    std::uint32_t name = 0;
    std::uint32_t milliseconds = 0;
    Source source = Source::report;
    std::uint8_t outcome = 0;
  };

  struct Problem {
    std::string message;
    std::string trace;
  };

  /// Past the limits it keeps only some more failures.
  void add(const Case& test);
  /// Good until the next add().
  Case operator[](std::size_t index) const;
  std::size_t size() const { return rows.size(); }
  bool has(Source source) const { return (started >> static_cast<unsigned>(source) & 1U) != 0; }
  /// It has been seen to run, be it with no test.
  void note_start(Source source) { started |= 1U << static_cast<unsigned>(source); }
  std::size_t count(TestCase::Outcome outcome) const;

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (std::size_t i = 0; i < rows.size(); ++i) visit((*this)[i]);
  }

  std::vector<Row> rows;
  std::string text;                           ///< Each suite and name ends with a NUL.
  std::map<std::uint32_t, Problem> problems;  ///< By row.
  std::uint32_t started = 0;
  bool is_cut_short = false;
};

/// Without the class, module or group that comes before it.
std::string_view last_part(std::string_view name);

}  // namespace cordon::verification
