// Sorts tests by how they did on each tree. Pure.
#pragma once

#include "cordon/review.hpp"
#include "verify/names/cases.hpp"

namespace cordon::verification {

using Finding = ReviewedTest::Finding;

/// The runs of each tree. The last two have none if that tree could not be tested.
struct Sides {
  std::vector<const Cases*> base;
  std::vector<const Cases*> change;
  std::vector<const Cases*> new_tests_on_base;
  std::vector<const Cases*> old_tests_on_change;
  std::vector<std::string> deleted_files;
  bool moves_packages = false;  ///< The change's tests took its packages with them to the base.
};

struct Comparison {
  std::vector<ReviewedTest> tests;
  std::map<Finding, std::size_t> counts;
  std::size_t added_failures = 0;
  std::size_t proofs = 0;  ///< Added tests that prove the change.
  bool has_unsteady_names = false;

  std::size_t count(Finding finding) const {
    return counts.contains(finding) ? counts.at(finding) : 0;
  }
  bool has_failures() const { return count(Finding::broken) + added_failures > 0; }
};

Comparison compare(const Sides& sides);

/// It is broken, or it is new and fails.
bool is_a_failure(const ReviewedTest& test);

}  // namespace cordon::verification
