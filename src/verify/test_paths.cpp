#include <fnmatch.h>

#include "base/text/strings.hpp"
#include "verify/changes.hpp"

namespace cordon::verification {
namespace {

struct Habit {
  std::string_view extensions;
  std::string_view stems;  ///< Patterns for the name without its extension.
};

constexpr Habit habits[] = {
    {"py", "test_* *_test tests conftest"},
    {"go", "*_test"},
    {"js jsx mjs cjs ts tsx mts cts", "*.test *.spec *_test *-test *.cy *.e2e test test-*"},
    {"rb", "*_spec *_test test_*"},
    {"java kt scala groovy", "*Test *Tests *TestCase *[a-z0-9]IT *Spec *Suite Test[A-Z]*"},
    {"rs", "tests *_test *_tests test_*"},
    {"c cc cpp cxx h hh hpp",
     "*_test *_tests *_unittest *-test *.test test_* *Test *Tests test tests"},
};

}  // namespace

bool is_test_path(std::string_view path) {
  const std::string_view name = base_name(path);
  for (const auto folder : split(path.substr(0, path.size() - name.size()), '/')) {
    if (is_one_of(folder, {"test", "tests", "__tests__", "__snapshots__", "spec", "testdata",
                           "unittests", "androidTest", "integrationTest"})) {
      return true;
    }
  }
  const auto dot = name.rfind('.');
  if (dot == std::string_view::npos) return false;
  const std::string stem(name.substr(0, dot));
  for (const Habit& habit : habits) {
    const auto extensions = split(habit.extensions, ' ');
    if (!has_item(extensions, name.substr(dot + 1))) continue;
    for (const auto pattern : split(habit.stems, ' ')) {
      if (::fnmatch(std::string(pattern).c_str(), stem.c_str(), 0) == 0) return true;
    }
  }
  return false;
}

}  // namespace cordon::verification
