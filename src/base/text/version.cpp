#include "base/text/version.hpp"

#include <cstdint>
#include <vector>

#include "base/text/strings.hpp"

namespace cordon {
namespace {

using Numbers = std::vector<std::uint64_t>;

constexpr std::string_view version_digits = "0123456789";

/// Up to the first part that is no number, such as "x", "*" or the "rc1" of "1.2rc1".
Numbers numbers_of(std::string_view version) {
  if (version.starts_with('v')) version.remove_prefix(1);
  Numbers numbers;
  for (const auto part : split(version, '.')) {
    const auto end = part.find_first_not_of(version_digits);
    const auto number = to_number<std::uint64_t>(part.substr(0, end));
    if (number) numbers.push_back(*number);
    if (!number || end != std::string_view::npos) break;
  }
  return numbers;
}

/// Over the first `count` numbers.
int compare_numbers(Numbers first, Numbers second, std::size_t count) {
  first.resize(count);
  second.resize(count);
  return first < second ? -1 : first == second ? 0 : 1;
}

/// As "rc1", of "1.0rc1" and "1.0.0-RC.1".
std::string mark_of(std::string_view version) {
  version = version.substr(0, version.find('+'));
  std::string mark = lowercase(
      version.substr(std::min(version.find_first_not_of("v0123456789."), version.size())));
  std::erase_if(mark, [](char c) { return c == '.' || c == '-' || c == '_'; });
  return replace_all(replace_all(mark, "alpha", "a"), "beta", "b");
}

std::optional<bool> meets(std::string_view given, std::string_view sign, std::string_view bound,
                          Dialect dialect) {
  const Numbers version = numbers_of(given);
  const Numbers wanted = numbers_of(bound);
  if (wanted.empty()) return is_one_of(bound, {"*", "x", "X"}) ? std::optional(true) : std::nullopt;
  const int order = compare_numbers(version, wanted, std::max(version.size(), wanted.size()));
  const auto shares = [&](std::size_t count) {
    return compare_numbers(version, wanted, count) == 0;
  };
  const bool is_python = dialect == Dialect::pep440;
  const int loose_order = is_python ? order : compare_numbers(version, wanted, wanted.size());
  const bool is_prefix = bound.ends_with('*') || lowercase(bound).ends_with(".x") ||
                         (wanted.size() < 3 && (sign.empty() || !is_python));
  const bool is_equal = is_prefix ? shares(wanted.size()) : is_same_version(given, bound);
  if (is_one_of(sign, {"", "=", "==", "==="})) return is_equal;
  if (sign == "!=") return !is_equal;
  if (sign == ">=") return order >= 0;
  if (sign == "<") return order < 0;
  if (sign == ">") return loose_order > 0;
  if (sign == "<=") return loose_order <= 0;
  if (sign == "~=") return order >= 0 && shares(wanted.size() - 1);
  if (sign == "~" || sign == "~>") return order >= 0 && shares(std::min(wanted.size(), {2}));
  if (sign != "^") return std::nullopt;
  std::size_t fixed = 1;
  while (fixed < wanted.size() && wanted[fixed - 1] == 0) ++fixed;
  return order >= 0 && shares(fixed);
}

std::optional<bool> meets_all(std::string_view version, std::string_view terms, Dialect dialect) {
  std::string text = replace_all(terms, ",", " ");
  if (const auto dash = text.find(" - "); dash != std::string::npos)
    text = cat(">=", trim(text.substr(0, dash)), " <=", trim(text.substr(dash + 3)));
  bool all = true;
  for (std::string_view rest = trim(text); !rest.empty();) {
    const auto sign = rest.substr(0, rest.find_first_not_of("<>=!~^"));
    rest = trim(rest.substr(sign.size()));
    const auto bound = rest.substr(0, rest.find(' '));
    rest = trim(rest.substr(bound.size()));
    const auto met = meets(version, sign, bound, dialect);
    if (!met) return std::nullopt;
    all = all && *met;
  }
  return all;
}

}  // namespace

std::string find_version(std::string_view text) {
  std::string first;
  for (auto at = text.find_first_of(version_digits); at != std::string_view::npos;
       at = text.find_first_of(version_digits)) {
    text.remove_prefix(at);
    auto run = text.substr(0, text.find_first_not_of("0123456789."));
    text.remove_prefix(run.size());
    while (run.ends_with('.')) run.remove_suffix(1);
    if (contains(run, ".")) return std::string(run);
    if (first.empty()) first = run;
  }
  return first;
}

int compare_versions(std::string_view first, std::string_view second) {
  const Numbers left = numbers_of(first);
  const Numbers right = numbers_of(second);
  return compare_numbers(left, right, std::max(left.size(), right.size()));
}

std::string major_version(std::string_view version) {
  const Numbers numbers = numbers_of(version);
  return numbers.empty() ? "" : cat(numbers[0]);
}

bool is_same_version(std::string_view first, std::string_view second) {
  return compare_versions(first, second) == 0 && mark_of(first) == mark_of(second);
}

std::optional<bool> satisfies(std::string_view version, std::string_view range, Dialect dialect) {
  if (numbers_of(version).empty()) return std::nullopt;
  bool any = trim(range).empty();
  for (const auto choice : split(range, '|')) {
    const auto met = meets_all(version, choice, dialect);
    if (!met) return std::nullopt;
    any = any || *met;
  }
  return any;
}

bool violates(std::string_view version, std::string_view range, Dialect dialect) {
  return !satisfies(version, range, dialect).value_or(true);
}

bool rules_out_major(std::string_view range, std::string_view version, Dialect dialect) {
  // A range that takes any of them takes the lowest, or one at or just above a number that it
  // names.
  const std::string major = major_version(version);
  std::vector<std::string> tried{major + ".0.0", major + ".99999.0"};
  for (auto at = range.find(major + '.'); at != std::string_view::npos;
       at = range.find(major + '.', at + 1)) {
    const std::string named = find_version(range.substr(at));
    append(tried, {named, named + ".99999", named.substr(0, named.rfind('.')) + ".99999"});
  }
  return all_of(tried, [&](const std::string& one) {
    return major_version(one) != major || violates(one, range, dialect);
  });
}

}  // namespace cordon
