#include "verify/runners.hpp"

#include "text/colour.hpp"
#include "text/strings.hpp"

namespace cordon::verification {
namespace {

/// In a pattern, '#' stands for a number, \x01 for a real '#', and '^' and '$' for the line's ends.
struct Saying {
  std::string_view pattern;
  int code = 0;  ///< The runner's exit code for no tests, if it has one.
};

/// These count the tests, so 0 says that there were none and any other number that there were some.
constexpr Saying counts[] = {
    {"Ran # test", 5},   // unittest
    {"running # test"},  // Cargo
    {"Running # test"},  // GoogleTest
    {"\x01 tests #$"},   // node --test, as TAP
    {"ℹ tests #$"},      // node --test
    {"^1..#$"},          // TAP
    {" # passing"},      // Mocha
    {"^# passing"},
    {"Tests run: #,"},           // Maven
    {"tests failed out of #$"},  // CTest
    {", # total$"},              // Jest
    {"^Ok: #"},                  // Meson
};

constexpr Saying none[] = {
    {"no tests ran in ", 5},  // pytest
    {"= # deselected in ", 5},
    {"^# deselected in ", 5},
    {"= # skipped in ", 5},
    {"^# skipped in ", 5},
    {"= # skipped, ", 5},
    {"^# skipped, ", 5},
    {"No tests were found!!!", 8},  // CTest
    {"No test configuration file found!"},
    {"[no test files]$"},  // Go
    {"[no tests to run]$"},
    {"No tests found, exiting with code 0"},  // Jest
    {"No tests found, exiting with code 1", 1},
    {"No test files found, exiting with code 0"},  // Vitest
    {"No test files found, exiting with code 1", 1},
    {"Error: No test files found", 1},  // Mocha
    {"No tests defined.$"},             // Meson
    {"No suitable tests defined.$"},
    {"] No tests to run.$"},  // Maven
    {"] Tests are skipped.$"},
    {":test NO-SOURCE$"},                  // Gradle
    {"^No projects matched the filters"},  // pnpm
    {"^make: Nothing to be done for 'test"},
    {"^make: Nothing to be done for 'check'"},
    {"^make: 'test' is up to date"},
    {"^make: 'tests' is up to date"},
    {"^make: 'check' is up to date"},
};

/// These appear only if there were tests, when their number is not 0.
constexpr std::string_view some[] = {" # passed",  "^# passed",  " # failed", "^# failed",
                                     " # failing", "^# failing", "^ok ",      "^not ok ",
                                     "^--- FAIL",  "^FAIL",      ":test$"};

/// The number that '#' matched, or 1 for a pattern without one.
std::optional<std::uint64_t> match(std::string_view line, std::string_view pattern) {
  const bool from_start = pattern.starts_with('^');
  if (from_start) pattern.remove_prefix(1);
  const bool to_end = pattern.ends_with('$');
  if (to_end) pattern.remove_suffix(1);
  const auto sign = pattern.find('#');
  const auto before = pattern.substr(0, sign);
  const auto after = sign == std::string_view::npos ? "" : pattern.substr(sign + 1);
  for (auto at = line.find(before); at != std::string_view::npos && (at == 0 || !from_start);
       at = line.find(before, at + 1)) {
    auto rest = line.substr(at + before.size());
    std::optional<std::uint64_t> number = 1;
    if (sign != std::string_view::npos) {
      const auto digits = rest.substr(0, rest.find_first_not_of("0123456789"));
      number = to_number<std::uint64_t>(digits);
      rest.remove_prefix(digits.size());
    }
    if (number && (to_end ? rest == after : rest.starts_with(after))) return number;
  }
  return std::nullopt;
}

/// With single blanks, and TAP's '#' as the patterns spell it.
std::string comparable(std::string_view line) {
  const std::string spaced = replace_all(replace_all(without_colour(line), "\t", " "), "#", "\x01");
  return join(split(trim(spaced), ' '), " ");
}

}  // namespace

std::optional<std::string> says_no_test_ran(const Captured& output, const Ending& ending) {
  const auto* exited = std::get_if<Exited>(&ending);
  if (exited == nullptr || output.dropped > 0) return std::nullopt;
  const std::string text = output.text();
  std::optional<std::string> said;
  for (const auto whole : split(text, '\n')) {
    if (whole.size() < 4 || whole.size() > 1000) continue;
    const std::string line = comparable(whole);
    bool says_none = false;
    const auto note_none = [&](const Saying& saying) {
      says_none = true;
      if (!said && (exited->code == 0 || exited->code == saying.code))
        said = trim(without_colour(whole));
    };
    for (const Saying& saying : counts) {
      const auto count = match(line, saying.pattern);
      if (count > 0U) return std::nullopt;
      if (count) note_none(saying);
    }
    for (const Saying& saying : none) {
      if (match(line, saying.pattern)) note_none(saying);
    }
    for (const std::string_view pattern : some) {
      if (!says_none && match(line, pattern) > 0U) return std::nullopt;
    }
  }
  return said;
}

}  // namespace cordon::verification
