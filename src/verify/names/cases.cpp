#include "verify/names/cases.hpp"

#include "base/text/colour.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::verification {
namespace {

std::string start_of(std::string_view text, std::size_t bytes) {
  std::string start = without_colour(trim(text).substr(0, bytes));
  start.resize(start.size() - unfinished_suffix(start));
  std::replace(start.begin(), start.end(), '\0', ' ');
  return start;
}

}  // namespace

void Cases::add(const Case& test) {
  note_start(test.source);
  const bool has_problem = test.has_failed() && problems.size() < most_problems;
  if (!has_problem && (rows.size() >= most || text.size() >= most_text)) {
    is_cut_short = true;
    return;
  }
  const auto keep = [this](const std::string& words) {
    const auto place = static_cast<std::uint32_t>(text.size());
    text.append(words.c_str(), words.size() + 1);
    return place;
  };
  const std::string suite = start_of(test.suite, 300);
  const bool goes_on = !rows.empty() && suite == &text[rows.back().suite];
  if (has_problem)
    problems[static_cast<std::uint32_t>(rows.size())] = {start_of(test.message, 2000),
                                                         start_of(test.trace, 16'000)};
  rows.push_back({goes_on ? rows.back().suite : keep(suite), keep(start_of(test.name, 300)),
                  static_cast<std::uint32_t>(test.duration.count()), test.source,
                  static_cast<std::uint8_t>(test.outcome)});
}

Case Cases::operator[](std::size_t index) const {
  const Row& row = rows.at(index);
  Case test{row.source, &text.at(row.suite), &text.at(row.name),
            static_cast<TestCase::Outcome>(row.outcome),
            std::chrono::milliseconds(row.milliseconds)};
  if (const auto found = problems.find(static_cast<std::uint32_t>(index)); found != problems.end())
    test.message = found->second.message, test.trace = found->second.trace;
  return test;
}

std::size_t Cases::count(TestCase::Outcome outcome) const {
  return static_cast<std::size_t>(std::count_if(rows.begin(), rows.end(), [&](const Row& row) {
    return row.outcome == static_cast<std::uint8_t>(outcome);
  }));
}

std::string_view last_part(std::string_view name) {
  for (const std::string_view separator : {" > ", "::", "."}) {
    // A parameter may hold anything.
    const auto path = separator == " > " ? name : name.substr(0, name.find_first_of("[( "));
    if (const auto at = path.rfind(separator); at != std::string_view::npos)
      return name.substr(at + separator.size());
  }
  return name;
}

}  // namespace cordon::verification
