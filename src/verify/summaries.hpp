// The runners' summaries in a command's output. They tell a failure whose exit status was lost from
// one that a test only quotes, and they count where no test has a name. Pure.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cordon/request.hpp"
#include "cordon/result.hpp"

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

struct Said {
  /// The line that counts a failed test. One that a suite only quotes does not count.
  std::string failure;
  bool has_summary = false;  ///< A known runner ran tests.
  bool ran_tests = false;    ///< That, or the words of another runner, or a failed assertion.
  /// By each exit code that goes with it, the line in which a runner said that it ran no test.
  std::map<int, std::string> no_tests;

  /// Empty if any test ran, and unless the command passed or has the runner's code for no tests.
  std::optional<std::string> no_test_ran(const Ending& ending) const;
};

/// Reads the output as it comes, in bounded memory.
///
/// A suite can quote a summary, as the tests of a test runner do. Its own summary comes later, so
/// that one counts, and not those since the line that started its run. Some runners print no such
/// line. Then only the command tells a quotation from an earlier run: `may_go_on` says that it can
/// start one runner after another has failed.
class RunnerOutput {
 public:
  /// With `reruns`, its last run repeats the tests that failed, and alone decides.
  explicit RunnerOutput(bool may_go_on, bool reruns = false)
      : may_go_on_(may_go_on), reruns_(reruns) {}
  void add(Stream stream, std::string_view bytes);
  Said finish() &&;

 private:
  struct Summary {
    const Runner* runner = nullptr;
    Stream stream = Stream::out;
    Counts counts;
    std::string line;
    int no_tests_code = 0;
    std::uint64_t open_until = 0;  ///< The last line that may follow it.
    bool has_start = false;
  };
  struct Start {
    const Runner* runner = nullptr;
    std::size_t first_summary = 0;
  };
  /// The lines of one source: the command, or a package whose name pnpm or Turbo puts before each.
  struct Runs {
    std::vector<Summary> summaries;
    std::vector<Start> starts;
    std::map<const Runner*, Summary> pending;  ///< What precedes a summary.
    std::uint64_t lines = 0;
  };

  void take_line(Stream stream, std::string_view raw);
  void take(Runs& runs, const Runner& runner, Stream stream, std::string_view line);
  void sum_up(Runs& runs, Summary summary) const;
  void conclude(Runs& runs);

  bool may_go_on_;
  bool reruns_;
  std::array<std::string, 2> unfinished_;
  std::map<std::string, Runs, std::less<>> by_source_;
  Said said_;
};

}  // namespace cordon::verification
