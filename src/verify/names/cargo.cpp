// `cargo test`. A stable Rust has no structured form of it.
#include "base/text/strings.hpp"
#include "verify/names/printed.hpp"

namespace cordon::verification {
namespace {

class CargoReader : public Reader {
 public:
  void take(std::string_view line) override {
    const std::string_view words = trim(line);
    if (runs_.size() + programs_.size() > 100'000) return;
    if (line.starts_with("     Running ") && line.ends_with(')') && contains(line, " ("))
      return programs_.push_back(suite_of(words.substr(8)));
    if (line.starts_with("   Doc-tests ")) return programs_.push_back(cat(words));
    if (line.starts_with("running ") && contains(line, " test") && !is_running_) {
      runs_.push_back(programs_.size());
      is_running_ = true;
    } else if (is_running_ && line.starts_with("test result: ")) {
      end_run();
    } else if (is_running_) {
      take_in_run(line);
    }
  }

  // Cargo names each program on stderr, so only their order ties them to the runs on stdout.
  void finish() override {
    if (is_running_) end_run();
    if (!programs_.empty() && !runs_.empty()) cases.note_start(Source::cargo);
    by_run_.for_each([&](Case test) {
      const std::size_t run = to_number<std::size_t>(test.suite).value_or(0);
      const std::size_t seen = runs_.size() == programs_.size() ? run + 1 : runs_.at(run);
      test.suite = seen == 0 ? std::string_view() : programs_.at(seen - 1);
      cases.add(test);
    });
  }

 private:
  /// From "unittests src/lib.rs (target/debug/deps/crate-1f0c)".
  static std::string suite_of(std::string_view text) {
    const auto path = text.substr(0, text.rfind(" ("));
    const auto program = base_name(text.substr(path.size()));
    return path.starts_with("unittests ")
               ? cat(path.substr(10), " (", program.substr(0, program.rfind('-')), ")")
               : cat(path);
  }

  /// The line of an example in the documentation moves with every edit above it.
  static std::string stable_name(std::string_view name) {
    for (const char* tail : {" (line ", " - should panic"}) name = name.substr(0, name.rfind(tail));
    return cat(name.substr(0, name.find_last_not_of(" -") + 1));
  }

  void take_in_run(std::string_view line) {
    if (line == "failures:" || line == "successes:") {
      is_listing_ = true;
      told_ = nullptr;
    } else if (line.starts_with("---- ") && line.ends_with(" stdout ----") && line.size() > 17) {
      const auto found = failed_.find(stable_name(line.substr(5, line.size() - 17)));
      told_ = found == failed_.end() ? nullptr : &found->second;
    } else if (is_listing_) {
      if (told_ != nullptr && !line.empty() && !line.starts_with("note: run with"))
        add_line(*told_, line);
    } else if (const auto dots = line.find(" ...");
               line.starts_with("test ") && dots < line.size()) {
      name_ = stable_name(line.substr(5, std::max<std::size_t>(dots, 5) - 5));
      take_outcome(trim(line.substr(dots + 4)));
    } else if (line.ends_with(" --- FAILED")) {  // With --quiet.
      name_ = stable_name(line.substr(0, line.size() - 11));
      take_outcome("FAILED");
    } else {
      take_outcome(line);  // With --nocapture, what a test prints comes between.
    }
  }

  void take_outcome(std::string_view word) {
    using enum TestCase::Outcome;
    const bool is_skipped = word.starts_with("ignored");
    if (name_.empty() || (!is_skipped && !is_one_of(word, {"ok", "FAILED"}))) return;
    if (word != "FAILED") {
      by_run_.add({Source::cargo, cat(runs_.size() - 1), name_, is_skipped ? skipped : passed});
    } else if (failed_.size() < 100'000) {
      failed_[name_];
    }
    name_.clear();
  }

  void end_run() {
    for (const auto& [name, text] : failed_)
      by_run_.add(
          {Source::cargo, cat(runs_.size() - 1), name, TestCase::Outcome::failed, {}, text, text});
    failed_.clear();
    name_.clear();
    told_ = nullptr;
    is_running_ = is_listing_ = false;
  }

  std::vector<std::string> programs_;
  std::vector<std::size_t> runs_;  ///< For each, how many programs had been named by then.
  Cases by_run_;                   ///< Each has the number of its run for a suite.
  std::map<std::string, std::string> failed_;
  std::string* told_ = nullptr;  ///< The message that is being printed.
  std::string name_;             ///< Of the test whose outcome comes next.
  bool is_running_ = false;
  bool is_listing_ = false;
};

}  // namespace

std::unique_ptr<Reader> cargo_reader() {
  return std::make_unique<CargoReader>();
}

}  // namespace cordon::verification
