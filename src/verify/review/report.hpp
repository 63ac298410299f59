// The words of a review, for each form that it is shown in.
#pragma once

#include "base/document/value.hpp"
#include "verify/review/comparison.hpp"

namespace cordon::verification {

/// As in "1 test is broken, 2 tests were dropped". `passed` counts the change's tests.
std::string conclusion(const Comparison& found, std::size_t passed);

/// The tests of one finding, as far as a person would read them.
struct Section {
  struct Item {
    const TestFailure* result = nullptr;
    std::string remark;
    std::string message;  ///< Empty if it needs none, or if the item before has the same.
  };

  Finding finding = Finding::broken;
  std::string title;
  std::vector<Item> items;
  std::size_t more = 0;
};

std::vector<Section> sections_of(const Review& review);

/// As in "new tests, old code".
std::string_view name_of(Review::Run::Tree tree);

/// As in "60 passed, 1 failed".
std::string outcome_of(const Review::Run& run);

/// As in "not_run (tool-missing)".
std::string status_text(const Review& review);

document::Value to_value(const Review& review);

/// For an option that was refused before review() could be called.
Review refused_review(const Reason& reason);

}  // namespace cordon::verification
