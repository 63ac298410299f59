// The Test Anything Protocol, as tape, tap, Bats and others write it.
#include "base/text/strings.hpp"
#include "verify/names/printed.hpp"

namespace cordon::verification {
namespace {

class TapReader : public Reader {
 public:
  void take(std::string_view line) override {
    const std::string_view words = trim(line);
    const std::size_t depth = std::min<std::size_t>((line.size() - words.size()) / 4, 20);
    const bool is_bad = words.starts_with("not ok ") || words == "not ok";
    if (line.starts_with("TAP version ") ||
        (line.starts_with("1..") && to_number<unsigned>(line.substr(3, line.find(' ') - 3))))
      is_tap_ = true;
    if (is_in_details_ || (last_ && words == "---")) {
      is_in_details_ = words != "...";
      if (last_ && !is_one_of(words, {"---", "..."})) add_line(last_->message, words);
    } else if (is_bad || words.starts_with("ok ") || words == "ok") {
      take_result(trim(words.substr(is_bad ? 6 : 2)), is_bad, depth);
    } else if (words.starts_with("# Subtest: ")) {
      settle();
      groups_.resize(depth);
      groups_.emplace_back(words.substr(11));
    } else if (words.starts_with("# ")) {
      // Only tape has a version and such comments, one before each test's assertions.
      if (has_headings_ && depth == 0) settle(), heading_ = words.substr(2);
      if (last_) add_line(last_->message, words.substr(2));
    }
    if (line.starts_with("# ") && after_version_ && !line.starts_with("# Subtest: "))
      has_headings_ = true, heading_ = words.substr(2);
    after_version_ = line.starts_with("TAP version ");
  }

  void finish() override {
    settle();
    if (!is_tap_) cases = {};
  }

 private:
  void take_result(std::string_view text, bool is_bad, std::size_t depth) {
    settle();
    const auto number = text.substr(0, text.find_first_not_of("0123456789"));
    text = text.substr(number.size());
    const std::string directive = lowercase(text.substr(std::min(text.rfind(" # "), text.size())));
    const bool is_skipped = directive.starts_with(" # skip") || directive.starts_with(" # todo");
    if (is_skipped || directive.starts_with(" # time=")) text.remove_suffix(directive.size());
    text = trim(text);
    if (text.starts_with("- ")) text.remove_prefix(2);
    groups_.resize(depth);
    std::string name;
    for (const std::string& group : groups_) name += group.empty() ? "" : group + " > ";
    using enum TestCase::Outcome;
    last_ = Held{cat(name, text.empty() ? number : text), is_skipped ? skipped
                                                          : is_bad   ? failed
                                                                     : passed};
  }

  void settle() {
    if (const auto test = std::exchange(last_, {})) add(Source::tap, heading_, *test);
  }

  std::optional<Held> last_;
  std::vector<std::string> groups_;
  std::string heading_;
  bool is_tap_ = false;
  bool is_in_details_ = false;
  bool after_version_ = false;
  bool has_headings_ = false;
};

}  // namespace

std::unique_ptr<Reader> tap_reader() {
  return std::make_unique<TapReader>();
}

}  // namespace cordon::verification
