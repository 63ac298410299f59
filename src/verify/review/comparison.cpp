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
    const bool has_stopped = change_.has_stopped_unlike(base_);
    base_.for_each([&](const Case& test) { sort_if_gone(test, has_stopped); });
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

  /// Pairs a test that is gone with a new one of its name, or else of its name's last part.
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
    for (const bool is_whole : {true, false}) {
      const auto key = [&](const Case& test) {
        return test.is_whole_suite() ? base_name(test.name)
               : is_whole            ? test.name
                                     : last_part(test.name);
      };
      std::unordered_multimap<std::string_view, const Case*> waiting;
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
      made_.tests.push_back({finding, to_failure(test), proves});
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
    if (now.as == failed) {
      // The tests that the base has there stand for it.
      if (test.is_whole_suite() && base_.has_tests_in(test.suite) &&
          !change_.has_tests_in(test.suite))
        return;
      const bool is_broken = before.as == passed ||
                             (is_new && test.is_whole_suite() && base_.has_tests_in(test.suite));
      if (is_broken) return add(Finding::broken, test, failed, now);
      return is_new ? add(Finding::added, test, failed, now, false)
                    : add(Finding::already_failing, test, failed, now);
    }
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

  void sort_if_gone(const Case& test, bool has_stopped) {
    const Seen now = change_.of(test);
    if (change_.lists(test) || test.source == Source::step || moved_.contains(name_of(test)))
      return;
    const Seen before = base_.of(test);
    made_.has_unsteady_names = made_.has_unsteady_names || !before.is_steady;
    if (before.as == flaky) return add(Finding::flaky, test, now.as, before);
    if (before.as == skipped || !before.is_steady) return;
    if (now.is_unbuilt && is_luck(now)) return;
    if (now.is_unbuilt)
      return add(before.as == passed ? Finding::broken : Finding::already_failing, test, failed,
                 now);
    if (test.is_whole_suite() && change_.has_tests_in(test.suite)) return;
    // Many runners stop at the first file or program that fails.
    const bool is_not_reached =
        made_.has_failures() && (has_stopped || !change_.has_tests_in(test.suite));
    if (!is_not_reached || has_lost_its_file(test))
      add(Finding::dropped, test, absent, old_tests_.of(test));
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
  std::set<std::string_view> unbuilt_;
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
