// The two whose tests are whole programs, and that name each on one line.
#include "base/text/strings.hpp"
#include "verify/names/printed.hpp"

namespace cordon::verification {
namespace {

class CtestReader : public Reader {
 public:
  void take(std::string_view line) override {
    if (line.starts_with("Test project ") && tests_.empty()) cases.note_start(Source::ctest);
    if (!cases.has(Source::ctest)) return;
    if (contains(line, "% tests passed") && !contains(line, ":")) return finish();
    if (trim(line).starts_with("Start ")) last_ = nullptr;
    // As in " 2/10 Test  #2: name ....***Failed    0.01 sec". A repeated one has no "2/10".
    const auto rest = line.substr(std::min(line.find_first_not_of(" /0123456789"), line.size()));
    const auto colon = rest.find(": ");
    const auto end = std::min(rest.find("***"), rest.rfind("   Passed "));
    if (rest.starts_with("Test ") && trim(rest.substr(5)).starts_with('#') && colon < end &&
        end != std::string_view::npos)
      return take_result(rest.substr(colon + 2, end - std::min(end, colon + 2)), rest.substr(end));
    if (last_ != nullptr && last_->outcome == TestCase::Outcome::failed)
      add_line(last_->message, line);
  }

  void finish() override {
    for (const auto& entry : tests_) add(Source::ctest, "", entry.second);
    tests_.clear();
    last_ = nullptr;
  }

 private:
  void take_result(std::string_view padded, std::string_view result) {
    if (tests_.size() >= Cases::most / 4) return;
    const std::string name(trim(padded.substr(0, padded.find_last_not_of('.') + 1)));
    // The reason for a failure may go on in the next line.
    const bool has_time = result.ends_with(" sec");
    result = trim(result.substr(3, result.size() - (has_time ? 7 : 3)));
    const auto time = has_time ? result.rfind(' ') + 1 : result.size();
    const auto word = trim(result.substr(0, time));
    using enum TestCase::Outcome;
    // Of a repeated test the last try counts.
    last_ =
        &(tests_[name] = {name,
                          word == "Passed"                                              ? passed
                          : word.starts_with("Skipped") || word == "Not Run (Disabled)" ? skipped
                                                                                        : failed,
                          duration_in(result.substr(time))});
    if (last_->outcome == failed && word != "Failed") add_line(last_->message, word);
  }

  std::map<std::string, Held> tests_;
  Held* last_ = nullptr;
};

/// Other programs print "PASS: name" too, so the names count only once Automake's summary has come.
class AutomakeReader : public Reader {
 public:
  void take(std::string_view line) override {
    if (line.starts_with("# TOTAL: ") || (line.starts_with("All ") && line.ends_with(" passed"))) {
      if (waiting_.size() > 0) cases.note_start(Source::automake);
      waiting_.for_each([this](const Case& test) { cases.add(test); });
      waiting_ = {};
    }
    // With VERBOSE, the log repeats the failures under this heading.
    if (line.starts_with(".. contents::")) is_in_log_ = true;
    if (line.starts_with("Testsuite summary for ")) is_in_log_ = false;
    const auto colon = line.substr(0, 7).find(": ");
    if (colon == std::string_view::npos || is_in_log_) return;
    const auto word = line.substr(0, colon);
    using enum TestCase::Outcome;
    if (is_one_of(word, {"PASS", "FAIL", "XPASS", "ERROR", "SKIP", "XFAIL"}))
      waiting_.add({Source::automake, "", line.substr(colon + 2),
                    word == "PASS"                       ? passed
                    : is_one_of(word, {"SKIP", "XFAIL"}) ? skipped
                                                         : failed});
  }

 private:
  Cases waiting_;
  bool is_in_log_ = false;
};

}  // namespace

std::unique_ptr<Reader> ctest_reader() {
  return std::make_unique<CtestReader>();
}

std::unique_ptr<Reader> automake_reader() {
  return std::make_unique<AutomakeReader>();
}

}  // namespace cordon::verification
