#include "verify/review/results.hpp"

#include "base/text/strings.hpp"

namespace cordon::verification {
namespace {

std::size_t hash_of(const Case& test) {
  const std::hash<std::string_view> hash;
  return hash(test.suite) * 0x9e3779b97f4a7c15U + hash(test.name) +
         (test.source == Source::step ? 1 : 0);
}

}  // namespace

Results::Results(const std::vector<const Cases*>& runs) {
  for (const Cases* cases : runs) {
    Run& run = runs_.emplace_back(Run{cases});
    run.rows.reserve(cases->size());
    for (std::uint32_t row = 0; row < cases->size(); ++row) {
      const Case test = (*cases)[row];
      run.rows.emplace_back(hash_of(test), row);
      if (!test.is_whole_suite() && test.outcome != TestCase::Outcome::skipped)
        ++suites_[test.suite];
      if (!test.has_failed()) continue;
      if (test.is_whole_suite()) run.failed_suites.emplace(test.suite, row);
      if (failures_.size() < 10'000 || test.source == Source::step) failures_.push_back(test);
    }
    std::sort(run.rows.begin(), run.rows.end());
  }
}

std::span<const std::pair<std::size_t, std::uint32_t>> Results::Run::find(std::size_t hash) const {
  return {std::lower_bound(rows.begin(), rows.end(), std::pair(hash, std::uint32_t{0})),
          std::upper_bound(rows.begin(), rows.end(), std::pair(hash, UINT32_MAX))};
}

Seen Results::of(const Case& test) const {
  using enum Seen::As;
  Seen all{.test = test};
  for (const Run& run : runs_) {
    Seen one;
    for (const auto& [hash, row] : run.find(hash_of(test))) {
      const Case found = (*run.cases)[row];
      const Seen::As as = found.has_failed()                           ? failed
                          : found.outcome == TestCase::Outcome::passed ? passed
                                                                       : skipped;
      if (as > one.as) one.as = as, one.test = found;
      one.times += as == skipped ? 0 : 1;
      one.failures += as == failed ? 1 : 0;
    }
    // Vitest and Jest skip the tests of a file whose setup has failed.
    if (const auto suite = run.failed_suites.find(test.suite);
        one.as < passed && suite != run.failed_suites.end())
      one = {.as = failed, .is_unbuilt = true, .test = (*run.cases)[suite->second]};
    const bool is_steady = all.is_steady && (&run == runs_.data() || one.as == all.as);
    const bool has_both = std::min(one.as, all.as) == passed && std::max(one.as, all.as) == failed;
    const std::size_t times = std::max(one.times, all.times);
    const std::size_t failures =
        &run == runs_.data() ? one.failures : std::min(one.failures, all.failures);
    if (one.as > all.as) all = one;
    if (has_both) all.as = flaky;
    all.is_steady = is_steady;
    all.times = times;
    all.failures = failures;
  }
  return all;
}

bool Results::lists(const Case& test) const {
  return any_of(runs_, [&](const Run& run) { return !run.find(hash_of(test)).empty(); });
}

void Results::for_each(const std::function<void(const Case&)>& visit) const {
  for (auto run = runs_.begin(); run != runs_.end(); ++run) {
    for (std::uint32_t row = 0; row < run->cases->size(); ++row) {
      const Case test = (*run->cases)[row];
      const std::size_t hash = hash_of(test);
      if (run->find(hash)[0].second == row &&
          std::all_of(runs_.begin(), run,
                      [&](const Run& earlier) { return earlier.find(hash).empty(); }))
        visit(test);
    }
  }
}

bool Results::has_unsteady_failure() const {
  return any_of(failures_, [this](const Case& test) { return !of(test).is_steady; });
}

bool Results::fails_every_time() const {
  return all_of(runs_, [](const Run& run) { return !run.cases->problems.empty(); });
}

}  // namespace cordon::verification
