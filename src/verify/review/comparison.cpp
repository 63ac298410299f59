#include "verify/review/comparison.hpp"

#include <unordered_map>

#include "base/text/strings.hpp"
#include "verify/changes.hpp"
#include "verify/names/collector.hpp"
#include "verify/review/results.hpp"

namespace cordon::verification {
namespace {

/// Rust's tests beside its code cannot be taken to another tree.
bool lives_in_the_source(const Case& test) {
  return test.source == Source::cargo && !is_test_path(test.suite.substr(0, test.suite.find(" (")));
}

class Comparer {
 public:
  explicit Comparer(const Sides& sides) : sides_(sides) {}

  Comparison run() && {
    find_moves();
    change_.for_each([this](const Case& test) { sort(test); });
    base_.for_each([this](const Case& test) { sort_if_gone(test); });
    for (const Case& test : old_tests_.failures()) sort_if_unknown(test);
    std::stable_sort(made_.tests.begin(), made_.tests.end(), [](const auto& a, const auto& b) {
      const auto rank = [](const ReviewedTest& one) {
        return std::tuple(one.finding, !is_a_failure(one), one.proves != true);
      };
      return rank(a) < rank(b);
    });
    return std::move(made_);
  }

 private:
  using enum Seen::As;
  using Name = std::pair<std::string_view, std::string_view>;

  static Name name_of(const Case& test) { return {test.suite, test.name}; }

  /// Without the number of its parameters, which moves when a row is put in above it.
  static std::string unnumbered(const Case& test) {
    std::string name(test.name);
    const auto number = name.find_first_of("0123456789", name.find_first_of("[#"));
    if (number != std::string::npos)
      name.erase(number, name.find_first_not_of("0123456789", number) - number);
    return cat(test.suite, '\0', name);
  }

  /// Pairs a test that is gone with a new one of its name, or else of nearly that name.
  void find_moves() {
    const auto only_in = [](const Results& one, const Results& other) {
      std::vector<Case> found;
      one.for_each([&](const Case& test) {
        if (test.source != Source::step && other.of(test).as == absent) found.push_back(test);
      });
      return found;
    };
    const std::vector<Case> gone = only_in(base_, change_);
    const std::vector<Case> come = gone.empty() ? gone : only_in(change_, base_);
    using Key = std::string (*)(const Case&);
    for (const Key key : std::initializer_list<Key>{
             [](const Case& test) {
               return cat(test.is_whole_suite() ? base_name(test.name) : test.name);
             },
             [](const Case& test) {
               return cat(test.is_whole_suite() ? test.name : last_part(test.name));
             },
             unnumbered}) {
      std::unordered_multimap<std::string, const Case*> waiting;
      for (const Case& test : gone) {
        if (!moved_.contains(name_of(test))) waiting.emplace(key(test), &test);
      }
      for (const Case& test : come) {
        const auto old = waiting.find(key(test));
        if (old == waiting.end() || !old_names_.emplace(name_of(test), *old->second).second)
          continue;
        moved_.insert(name_of(*old->second));
        waiting.erase(old);
      }
    }
  }

  void add(Finding finding, Case test, Seen::As now, const Seen& told,
           std::optional<bool> proves = {}) {
    constexpr std::size_t most_listed = 10'000;
    using Outcome = TestCase::Outcome;
    test.outcome = now == passed  ? Outcome::passed
                   : now < passed ? Outcome::skipped
                                  : Outcome::failed;
    test.message = told.as >= failed ? told.test.message : "";
    test.trace = told.as >= failed ? told.test.trace : "";
    if (finding == Finding::added && test.has_failed()) ++made_.added_failures;
    if (proves == true) ++made_.proofs;
    const bool matters =
        finding == Finding::added && test.has_failed() && made_.added_failures < 100;
    if (++made_.counts[finding] <= most_listed || matters)
      made_.tests.push_back({finding, to_failure(test), proves,
                             proves == true && (told.is_unbuilt || told.as == absent)});
  }

  /// A failure that did not come back under its name is still one, if no run is without any.
  bool is_luck(const Seen& now) const {
    return now.as == failed && !now.is_steady && (has_lucky_runs_ || !change_.fails_every_time());
  }

  void sort(const Case& test) {
    const auto moved = old_names_.find(name_of(test));
    const Case& old = moved == old_names_.end() ? test : moved->second;
    const Seen now = change_.of(test);
    const Seen before = base_.of(old);
    const Seen as_it_was = old_tests_.of(old);
    const Seen without = new_tests_.of(test);
    for (const Seen* seen : {&now, &before, &as_it_was, &without}) {
      // That it can pass without the change excuses no failure with it.
      const bool counts = now.as != failed || seen == &before;
      if ((seen->as == flaky && counts) || is_luck(now))
        return add(Finding::flaky, test, now.as, *seen);
    }
    const bool is_new = before.as <= skipped;
    if (now.as == failed) return sort_failure(test, before, now, as_it_was);
    if (now.as == skipped) {
      if (!is_new && before.is_steady && !before.is_unbuilt)
        add(Finding::dropped, test, skipped, as_it_was);
      if (before.as == absent) add(Finding::added, test, skipped, {}, false);
    } else if (is_new) {
      if (test.source != Source::step && now.is_steady)
        add(Finding::added, test, passed, without, proves(test, without));
    } else if (as_it_was.as == failed && !as_it_was.is_unbuilt) {
      add(Finding::rewritten, test, passed, as_it_was);
    } else if (as_it_was.as == failed) {
      if (unbuilt_.insert(as_it_was.test.suite).second)
        add(Finding::rewritten, as_it_was.test, passed, as_it_was);
    } else if (before.as == failed) {
      add(Finding::fixed, test, passed, before);
    } else if (now.times < before.times && now.is_steady && before.is_steady) {
      add(Finding::dropped, test, skipped, {});
    } else if (without.as == failed && !without.is_unbuilt &&
               (test.source != Source::step || !change_has_names())) {
      add(Finding::extended, test, passed, without);
    }
  }

  void sort_failure(const Case& test, const Seen& before, const Seen& now, const Seen& as_it_was) {
    const bool was_a_sound_suite =
        test.is_whole_suite() && before.as != failed && base_.has_tests_in(test.suite);
    // The tests that the base has there stand for it.
    if (was_a_sound_suite && !change_.has_tests_in(test.suite)) return;
    const bool fails_more = before.failures > 0 && now.failures > before.failures;
    if (before.as == passed || was_a_sound_suite || fails_more)
      return add(Finding::broken, test, failed, now);
    // If its file did not load on the base, only the base's tests on the new code show that it is
    // old.
    if (before.as <= skipped || (before.is_unbuilt && as_it_was.as == absent))
      return add(Finding::added, test, failed, now, false);
    add(Finding::already_failing, test, failed, now);
  }

  /// Of the base's tests on the change's code, a setup may fail, which has a name nowhere else.
  void sort_if_unknown(const Case& test) {
    const Seen seen = old_tests_.of(test);
    const bool is_a_new_failure =
        seen.as == failed && seen.is_steady && base_.of(test).as == absent;
    // One that was only deleted is dropped.
    const bool is_gone = test.is_whole_suite() && base_.has_tests_in(test.suite) &&
                         !change_.has_tests_in(test.suite);
    if (is_a_new_failure && !is_gone && change_.of(test).as == absent &&
        unbuilt_.insert(test.name).second)
      add(Finding::rewritten, test, passed, seen);
  }

  bool change_has_names() const {
    return (sides_.change.at(0)->started & ~(1U << static_cast<unsigned>(Source::step))) != 0;
  }

  std::optional<bool> proves(const Case& test, const Seen& without) const {
    if (without.as == failed) return true;
    if (without.as != absent) return sides_.moves_packages ? std::nullopt : std::optional(false);
    // It does not even build without the change.
    const bool ran_nothing = all_of(sides_.new_tests_on_base, [](const Cases* run) {
      return !run->problems.empty() &&
             all_of(run->rows, [](auto& row) { return row.source == Source::step; });
    });
    if (sides_.new_tests_on_base.empty() || !ran_nothing || lives_in_the_source(test))
      return std::nullopt;
    return true;
  }

  void sort_if_gone(const Case& test) {
    const Seen now = change_.of(test);
    if (change_.lists(test) || test.source == Source::step || moved_.contains(name_of(test)))
      return;
    const Seen before = base_.of(test);
    made_.has_unsteady_names = made_.has_unsteady_names || !before.is_steady;
    if (before.as == flaky) return add(Finding::flaky, test, now.as, before);
    if (before.as == skipped) return;
    // Where names vary from run to run, only their number shows that one is gone.
    if (!before.is_steady && !now.is_unbuilt &&
        (change_.ran_in(test.suite) >= base_.ran_in(test.suite) ||
         !shrunk_.insert(test.suite).second))
      return;
    if (!before.is_steady && now.is_unbuilt && !shrunk_.insert(test.suite).second) return;
    if (now.is_unbuilt && is_luck(now)) return;
    if (now.is_unbuilt)
      return add(before.as == passed ? Finding::broken : Finding::already_failing, test, failed,
                 now);
    if (test.is_whole_suite() && change_.has_tests_in(test.suite)) return;
    // Many runners stop at their first failure. Then only another tree shows that a test is gone.
    const bool is_gone = !made_.has_failures() || has_lost_its_file(test) ||
                         old_tests_.lists(test) ||
                         (!sides_.new_tests_on_base.empty() && new_tests_.failures().empty() &&
                          !new_tests_.lists(test));
    if (is_gone) add(Finding::dropped, test, absent, old_tests_.of(test));
  }

  bool has_lost_its_file(const Case& test) const {
    return any_of(sides_.deleted_files, [&](std::string_view path) {
      const auto name = base_name(path);
      return name.size() > 3 && contains(test.suite, name.substr(0, name.rfind('.')));
    });
  }

  const Sides& sides_;
  Results base_{sides_.base};
  Results change_{sides_.change};
  Results new_tests_{sides_.new_tests_on_base};
  Results old_tests_{sides_.old_tests_on_change};
  bool has_lucky_runs_ = base_.has_unsteady_failure();
  std::map<Name, Case> old_names_;
  std::set<Name> moved_;
  std::set<std::string_view> unbuilt_;  ///< These two hold the suites that have been told of.
  std::set<std::string_view> shrunk_;
  Comparison made_;
};

}  // namespace

Comparison compare(const Sides& sides) {
  return Comparer(sides).run();
}

bool is_a_failure(const ReviewedTest& test) {
  return test.finding == Finding::broken ||
         (test.finding == Finding::added && test.result.test.outcome == TestCase::Outcome::failed);
}

}  // namespace cordon::verification
