// `go test`, with -v or -json. The events of the second carry the lines of the first.
#include "base/document/value.hpp"
#include "base/text/strings.hpp"
#include "verify/names/printed.hpp"

namespace cordon::verification {
namespace {

class GoReader : public Reader {
 public:
  void take(std::string_view line) override {
    if (!line.starts_with(R"({"Time":)")) return take_line(packages_[""], line);
    if (!contains(line, R"("Action":"output")") || packages_.size() > 1000) return;
    try {
      const document::Value event = document::parse(line);
      const std::string& name = event["Package"].text();
      const std::string& text = event["Output"].text();
      if (take_line(packages_[name], text.substr(0, text.find('\n'))); packages_[name].is_empty())
        packages_.erase(name);
    } catch (const document::Invalid&) {
      // It was a long line, and so holds no result.
    }
  }

 private:
  /// Its name comes only after its tests.
  struct Package {
    Cases done;
    std::map<std::string, std::string, std::less<>> running;  ///< With what each has printed.
    std::string current;
    std::optional<Held> failed;  ///< The last one. Without -v its message follows, as a panic does.
    std::string other_lines;

    bool is_empty() const { return done.size() == 0 && running.empty() && !failed; }
  };

  static void settle(Package& package) {
    if (const auto test = std::exchange(package.failed, {}))
      package.done.add({Source::go, "", test->name, test->outcome, test->duration, test->message});
  }

  void take_line(Package& package, std::string_view line) {
    if (line.starts_with("=== ") && line.size() > 10) {
      settle(package);
      package.current = trim(line.substr(9));
      if (line.starts_with("=== RUN ") && package.running.size() < 100'000)
        package.running[package.current];
    } else if (line.starts_with("# ") && package.is_empty()) {
      built_ = line.substr(2, line.find(' ', 2) - 2);
      if (built_.ends_with("_test")) built_.resize(built_.size() - 5);
    } else if (!take_result(package, line) && !take_end(package, line) &&
               !is_one_of(line, {"PASS", "FAIL"})) {
      const auto running = package.running.find(package.current);
      if (contains(line, ".go:") && !built_.empty() && build_errors_.size() < 1000)
        add_line(build_errors_[built_], line);
      add_line(package.failed                     ? package.failed->message
               : running != package.running.end() ? running->second
                                                  : package.other_lines,
               trim(line));
    }
  }

  /// A test's own last line may have no end.
  static bool take_result(Package& package, std::string_view line) {
    const auto at = line.rfind("--- ");
    const auto time = line.rfind(" (");
    if (at == std::string_view::npos || time == std::string_view::npos || time <= at + 10 ||
        !line.ends_with("s)"))
      return false;
    const auto word = line.substr(at + 4, 6);
    if (!is_one_of(word, {"PASS: ", "FAIL: ", "SKIP: "})) return false;
    settle(package);
    using enum TestCase::Outcome;
    Held test{cat(line.substr(at + 10, time - at - 10)),
              word == "PASS: "   ? passed
              : word == "FAIL: " ? failed
                                 : skipped,
              duration_in(line.substr(time + 2))};
    if (auto said = package.running.extract(test.name)) test.message = std::move(said.mapped());
    package.failed = std::move(test);
    if (word != "FAIL: ") settle(package);
    return true;
  }

  bool take_end(Package& package, std::string_view line) {
    const bool has_failed = line.starts_with("FAIL\t");
    const bool has_passed = line.starts_with("ok  \t") && package.running.empty();
    if (line.starts_with("?   \t") || (line.starts_with('\t') && contains(line, "\tcoverage: ")))
      cases.note_start(Source::go);
    if (!has_failed && !has_passed) return false;
    cases.note_start(Source::go);
    settle(package);
    const std::string name(line.substr(5, line.find_first_of("\t ", 5) - 5));
    bool is_explained = has_passed && (package.done.size() > 0 || contains(line, "[no tests to"));
    package.done.for_each([&](Case test) {
      test.suite = name;
      test.trace = test.message;
      if (test.has_failed() && has_passed) return;  // A test has printed that.
      is_explained = is_explained || test.has_failed();
      cases.add(test);
    });
    using enum TestCase::Outcome;
    // It has crashed, or run out of time.
    if (const auto last = package.running.find(package.current); last != package.running.end()) {
      add(Source::go, name, {last->first, failed, {}, last->second});
    } else if (!is_explained) {
      const auto errors = build_errors_.find(name);
      add(Source::go, name,
          {name,
           has_passed ? passed : failed,
           {},
           errors == build_errors_.end() ? package.other_lines : errors->second});
    }
    package = {};
    built_.clear();
    return true;
  }

  std::map<std::string, Package> packages_;
  std::string built_;
  std::map<std::string, std::string> build_errors_;
};

}  // namespace

std::unique_ptr<Reader> go_reader() {
  return std::make_unique<GoReader>();
}

}  // namespace cordon::verification
