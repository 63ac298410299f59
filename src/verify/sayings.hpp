// What each known test runner prints about its tests. Pure.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace cordon::verification {

struct Counts {
  std::optional<std::uint64_t> passed;  ///< Unset: whatever the others leave of the total.
  std::uint64_t failed = 0;
  std::uint64_t skipped = 0;
  std::uint64_t total = 0;
  bool did_not_build = false;  ///< That is its failure, so it says nothing of any test.

  void add(const Counts& more);
  bool ran_any() const { return failed > 0 || (passed ? *passed > 0 : total > skipped); }
};

struct Saying {
  /// What the line has to do with the runner's summary.
  enum class Role {
    starts,    ///< It begins a run. Until that run's summary, any other summary is a quotation.
    precedes,  ///< It counts towards the next summary. Only a line's first match does.
    sums_up,
    follows,   ///< It counts towards the summary on this line or just above it.
    corrects,  ///< The same, but its number of passed tests replaces the summary's.
    ends,      ///< As `follows`, and nothing follows it.
    recalls,   ///< It says once more that an earlier summary had a failure.
  };
  Role role;
  /// For a whole line, with each run of blanks as one. A blank at the start allows an indentation.
  /// `*` is any text, `%d` a row of dots with a passed test, and `%k` one of skipped tests. `%p`,
  /// `%f`, `%s` and `%t` are the numbers of passed, failed, skipped and all tests, and `%n` is any
  /// other number.
  std::string_view pattern;
  Counts implied{};
  int no_tests_code = 0;  ///< The runner's exit code if it has nothing to run.

  std::optional<Counts> match(std::string_view line) const;
};

struct Runner {
  std::vector<Saying> sayings;
  bool writes_to_stderr = false;
  bool is_terse = false;        ///< A form without counts, which yields to the same run's summary.
  bool escapes_output = false;  ///< So none of its summaries is a quotation within its own run.
  bool has_a_terse_form = false;
};

const std::vector<Runner>& known_runners();

/// For a runner that is not known: the line shows that some test got as far as its result.
bool hints_at_a_test(std::string_view line);

/// What npm, pnpm or Make prints between one script or recipe and the next.
bool separates_runs(std::string_view line);

}  // namespace cordon::verification
