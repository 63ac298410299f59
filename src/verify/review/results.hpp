// How each test did in all the runs of one tree. Pure.
#pragma once

#include <map>

#include <span>

#include "verify/names/cases.hpp"

namespace cordon::verification {

struct Seen {
  enum class As : std::uint8_t { absent, skipped, passed, failed, flaky };

  As as = As::absent;
  bool is_steady = true;     ///< Every run had it so.
  bool is_unbuilt = false;   ///< It counts as failed, since its whole suite did.
  std::size_t times = 0;     ///< How many tests with that name ran, in the run that had the most.
  std::size_t failures = 0;  ///< How many of them failed, in the run with the fewest.
  Case test;                 ///< Its failure, if it had one.
};

class Results {
 public:
  explicit Results(const std::vector<const Cases*>& runs);

  Seen of(const Case& test) const;
  /// It has a result of its own in some run.
  bool lists(const Case& test) const;
  /// Once for each name.
  void for_each(const std::function<void(const Case&)>& visit) const;
  /// Whether single tests of that suite ran, and how many in each run.
  bool has_tests_in(std::string_view suite) const { return suites_.contains(suite); }
  std::size_t ran_in(std::string_view suite) const {
    return has_tests_in(suite) ? suites_.at(suite) / runs_.size() : 0;
  }
  const std::vector<Case>& failures() const { return failures_; }
  bool has_unsteady_failure() const;
  bool fails_every_time() const;

 private:
  struct Run {
    const Cases* cases = nullptr;
    std::vector<std::pair<std::size_t, std::uint32_t>> rows;  ///< By the hash of their names.
    std::map<std::string_view, std::uint32_t> failed_suites;

    std::span<const std::pair<std::size_t, std::uint32_t>> find(std::size_t hash) const;
  };

  std::vector<Run> runs_;
  std::map<std::string_view, std::size_t> suites_;
  std::vector<Case> failures_;
};

}  // namespace cordon::verification
