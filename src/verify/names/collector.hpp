// Puts together the tests of a profile's commands, from hooks, reports and output.
#pragma once

#include "verify/names/hooks.hpp"
#include "verify/names/places.hpp"
#include "verify/names/printed.hpp"
#include "verify/names/reports.hpp"
#include "verify/summaries.hpp"

namespace cordon::verification {

/// What the names say of one command.
struct Named {
  std::size_t ran = 0;
  std::size_t failed = 0;
  bool has_single_tests = false;     ///< One that ran is more than a file that did not load.
  std::set<int> codes_for_no_tests;  ///< Empty unless a known runner has started.
  std::string first_failure;
};

class Collector {
 public:
  /// `goes_on` and `prefix` are as for Hooks.
  Collector(environment::Sandbox& sandbox, bool goes_on, const std::stop_token& stop,
            std::string prefix = {})
      : sandbox_(sandbox),
        stop_(stop),
        hooks_(sandbox, goes_on, stop, std::move(prefix)),
        reports_(sandbox.session, stop) {}

  /// These three are for each command, in this order.
  void begin(Request& request, const preflight::Step& step);
  void add_output(Stream stream, std::string_view bytes) { printed_.add(stream, bytes); }
  Named end(const preflight::Step& step, const Result& result, const Said& said);

  /// Adds the tests of the profile's `reports` that are not known yet. Returns a file that could
  /// not be read, and seems to have a failure.
  std::string read_reports(SameName same_name);

  /// For a verdict, without its `cases`. Empty if no runner was seen.
  std::optional<Tests> tests() const;

  Cases cases;
  Environment versions;  ///< Of the interpreters that ran tests.

 private:
  std::vector<Cases> gather(const preflight::Step& step, const Result& result);
  void keep(Case test, const preflight::Step* last_step);

  environment::Sandbox& sandbox_;
  std::stop_token stop_;
  Hooks hooks_;
  ReportFiles reports_;
  PrintedTests printed_;
  std::optional<Places> places_;
  std::vector<TestFailure> failures_;
  std::size_t commands_ = 0;
};

TestCase to_test_case(const Case& test);

/// From a case whose trace is its place.
TestFailure to_failure(const Case& test);

}  // namespace cordon::verification
