#include "verify/annotations.hpp"

#include <set>

#include "base/text/colour.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "verify/words.hpp"

namespace cordon::verification {
namespace {

class Annotations {
 public:
  explicit Annotations(std::string folder) : folder_(std::move(folder)) {}

  void add(const char* level, const std::string& title, const TestFailure& failure,
           const std::string& message) {
    std::string place;
    if (!failure.file.empty())
      place = cat("file=", property(child_path(folder_, failure.file)), ',');
    if (!failure.file.empty() && failure.line > 0) place += cat("line=", failure.line, ',');
    const std::string line =
        cat("::", level, ' ', place, "title=", property(title), "::", data(message), '\n');
    // GitHub shows ten of each level for a step.
    std::set<std::string>& seen = by_level_[level];
    if (seen.size() < 10 && seen.insert(line).second) text_ += line;
  }
  void add(const char* level, const std::string& title, const TestFailure& failure) {
    const std::string gist = gist_of(failure.test.message);
    add(level, title, failure, gist.empty() ? title : gist);
  }

  const std::string& text() const { return text_; }

 private:
  static std::string data(std::string_view bytes) {
    const std::string plain = with_unix_line_ends(without_colour(bytes.substr(0, 4000)));
    return join(mapped(split(plain, '\n'),
                       [](auto line) { return replace_all(printable(line), "%", "%25"); }),
                "%0A");
  }
  static std::string property(std::string_view bytes) {
    return replace_all(replace_all(data(bytes.substr(0, 1000)), ":", "%3A"), ",", "%2C");
  }

  std::string folder_;
  std::map<std::string, std::set<std::string>> by_level_;
  std::string text_;
};

}  // namespace

std::string annotations_of(const Verdicts& verdicts, const std::string& folder) {
  Annotations all(folder);
  for (const Verdict& verdict : verdicts.runs) {
    if (verdict.status == Verdict::Status::pass) continue;
    // In a run that was not fair to them, tests are not to blame.
    const auto failures = verdict.tests && verdict.status == Verdict::Status::fail
                              ? worth_showing(*verdict.tests)
                              : std::vector<const TestFailure*>();
    for (const TestFailure* failure : failures)
      all.add("error", full_name(failure->test), *failure);
    if (failures.empty())
      all.add("error", cat("Cordon: ", to_string(verdict.status)), {}, short_detail(verdict));
  }
  return all.text();
}

std::string annotations_of(const Review& review, const std::string& folder) {
  Annotations all(folder);
  for (const ReviewedTest& test : review.tests) {
    const std::string title = cat(to_string(test.finding), ": ", full_name(test.result.test));
    const bool fails_anew = test.finding == ReviewedTest::Finding::broken ||
                            (test.finding == ReviewedTest::Finding::added &&
                             test.result.test.outcome == TestCase::Outcome::failed);
    if (fails_anew) all.add("error", title, test.result);
    if (test.finding == ReviewedTest::Finding::dropped ||
        test.finding == ReviewedTest::Finding::rewritten)
      all.add("warning", title, test.result);
  }
  if (all.text().empty() && review.status != Review::Status::pass)
    all.add("error", cat("Cordon: ", to_string(review.status)), {}, review.detail);
  return all.text();
}

}  // namespace cordon::verification
