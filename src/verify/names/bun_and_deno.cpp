// The runners that are built into bun and Deno, which load no hook of Node's.
#include "base/text/strings.hpp"
#include "verify/names/printed.hpp"

namespace cordon::verification {
namespace {

class BunReader : public Reader {
 public:
  void take(std::string_view line) override {
    if (line.starts_with("bun test v")) has_started_ = true;
    // It ends by listing some of the tests again.
    if (line.ends_with(" tests failed:") || line.ends_with(" tests skipped:") ||
        line.ends_with(" tests todo:") || line.starts_with("Ran "))
      file_.clear();
    using enum TestCase::Outcome;
    const auto word = line.substr(0, 7);
    if (line.ends_with(':') && contains_any(line, {".test.", "_test.", ".spec.", "_spec."}) &&
        !contains(line, " | ")) {
      file_ = line.substr(0, line.size() - 1);
      said_.clear();
    } else if (file_.empty()) {
      return;
    } else if (is_one_of(word, {"(pass) ", "(fail) ", "(skip) ", "(todo) "})) {
      const auto time = line.ends_with("s]") ? line.rfind(" [") : std::string_view::npos;
      const bool has_time = time != std::string_view::npos && time >= 7;
      add(Source::bun, file_,
          {cat(line.substr(7, has_time ? time - 7 : line.size())),
           word == "(pass) "   ? passed
           : word == "(fail) " ? failed
                               : skipped,
           duration_in(has_time ? line.substr(time + 2) : ""), std::exchange(said_, {})});
    } else if (line.starts_with("# Unhandled error")) {
      is_unhandled_ = true;
    } else if (line.starts_with("-----") && !said_.empty() && std::exchange(is_unhandled_, false)) {
      add(Source::bun, file_, {file_, failed, {}, std::exchange(said_, {})});
    } else if (!line.empty() && !contains(line, " | ") && trim(line) != "^" &&
               !line.starts_with("-----")) {
      add_line(said_, line);
    }
  }

  void finish() override {
    cases.note_start(Source::bun);
    if (!has_started_) cases = {};
  }

 private:
  std::string file_;
  std::string said_;
  bool has_started_ = false;
  bool is_unhandled_ = false;
};

class DenoReader : public Reader {
 public:
  void take(std::string_view line) override {
    const auto from = line.find(" from ");
    const auto dots = line.rfind(" ... ");
    if (line.starts_with("running ") && from != std::string_view::npos && contains(line, " test")) {
      file_ = line.substr(from + (line.substr(from).starts_with(" from ./") ? 8 : 6));
    } else if (is_one_of(trim(line), {"ERRORS", "FAILURES"})) {
      file_.clear();
      told_ = nullptr;
    } else if (!file_.empty() && dots != std::string_view::npos && !line.starts_with(' ')) {
      take_result(cat(line.substr(0, dots)), line.substr(dots + 5));
    } else if (const auto arrow = line.rfind(" => "); arrow != std::string_view::npos) {
      const auto found = std::find_if(failed_.begin(), failed_.end(), [&](const auto& one) {
        return one.second.name == line.substr(0, arrow) && one.second.message.empty();
      });
      told_ = found == failed_.end() ? nullptr : &found->second.message;
    } else if (told_ != nullptr && !line.empty()) {
      add_line(*told_, line);
    }
  }

  void finish() override {
    for (const auto& [file, test] : failed_) add(Source::deno, file, test);
  }

 private:
  void take_result(const std::string& name, std::string_view result) {
    using enum TestCase::Outcome;
    const auto duration = duration_in(result.substr(result.rfind('(') + 1));
    told_ = nullptr;
    if (result.starts_with("FAILED (") && failed_.size() < 2000)
      failed_.emplace_back(file_, Held{name, failed, duration});
    if (result.starts_with("ok (") || result.starts_with("ignored ("))
      add(Source::deno, file_, {name, result[0] == 'o' ? passed : skipped, duration});
  }

  std::string file_;
  std::vector<std::pair<std::string, Held>> failed_;
  std::string* told_ = nullptr;
};

}  // namespace

std::unique_ptr<Reader> bun_reader() {
  return std::make_unique<BunReader>();
}

std::unique_ptr<Reader> deno_reader() {
  return std::make_unique<DenoReader>();
}

}  // namespace cordon::verification
