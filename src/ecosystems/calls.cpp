#include "ecosystems/calls.hpp"

#include "base/model/variables.hpp"
#include "base/text/strings.hpp"

namespace cordon::ecosystems {
namespace {

struct ShellWord {
  std::string text;
  bool is_expanded = false;
};

/// One simple command, and the operator after it.
struct Segment {
  std::vector<ShellWord> words;
  std::string ending;
};

class ShellReader {
 public:
  explicit ShellReader(std::string_view script) : rest_(script) {}

  std::vector<Segment> segments() {
    std::vector<Segment> all(1);
    // What follows a here-document is data, up to a line that is not worth finding.
    while (!rest_.empty() && !rest_.starts_with("<<")) {
      if (eat(" ") || eat("\t") || eat("\r") || eat("\\\n")) continue;
      if (rest_.starts_with('#')) {
        skip_to('\n');
      } else if (eat_redirection()) {
        word();
      } else if (const std::string ending = eat_operator(); ending.empty()) {
        all.back().words.push_back(word());
      } else if (!all.back().words.empty() || ending == "(") {
        all.back().ending = ending;
        all.emplace_back();
      }
    }
    if (all.back().words.empty()) all.pop_back();
    return all;
  }

 private:
  bool eat(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string_view skip_to(char end) {
    const auto skipped = rest_.substr(0, rest_.find(end));
    rest_.remove_prefix(skipped.size());
    return skipped;
  }

  char next() {
    const char c = rest_.empty() ? '\0' : rest_[0];
    rest_.remove_prefix(rest_.empty() ? 0 : 1);
    return c;
  }

  bool eat_redirection() {
    const auto sign = rest_.find_first_not_of("0123456789");
    if (sign > 1 || (rest_[sign] != '<' && rest_[sign] != '>')) return false;
    rest_.remove_prefix(std::min(rest_.find_first_not_of("<>&| ", sign), rest_.size()));
    return true;
  }

  std::string eat_operator() {
    for (const char* known : {"&&", "||", ";", "\n", "|", "&", "(", ")"}) {
      if (eat(known)) return known;
    }
    return "";
  }

  void skip_brackets() {
    for (int depth = 1; depth > 0 && !rest_.empty();) {
      const char c = next();
      depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    }
  }

  ShellWord word() {
    ShellWord made;
    bool in_quotes = false;
    while (!rest_.empty() && (in_quotes || !contains(" \t\r\n;&|()<>", rest_.substr(0, 1)))) {
      const char c = next();
      made.is_expanded = made.is_expanded || contains(in_quotes ? "$`" : "$`*?~{", {&c, 1});
      if (c == '"') {
        in_quotes = !in_quotes;
      } else if (c == '`' || (c == '\'' && !in_quotes)) {
        made.text += skip_to(c);
        next();
      } else if (c == '$' && eat("(")) {
        skip_brackets();
      } else {
        made.text += c == '\\' ? next() : c;
      }
    }
    return made;
  }

  std::string_view rest_;
};

bool is_assignment(const ShellWord& word) {
  const auto equals = word.text.find('=');
  return equals != std::string::npos && is_variable_name(word.text.substr(0, equals));
}

/// After one of these, a program may be skipped, or be found where a plain look would miss it.
bool changes_what_follows(const Segment& segment) {
  if (segment.words.empty() || is_one_of(segment.ending, {"||", "("})) return true;
  return is_one_of(segment.words[0].text, {"if", "while", "until", "for", "case", "function", "!",
                                           ".", "source", "eval", "alias", "exit", "pushd"}) ||
         any_of(segment.words,
                [](const ShellWord& word) { return word.text.starts_with("PATH="); });
}

}  // namespace

std::string_view Call::name() const {
  return base_name(program());
}

bool Call::has(std::string_view argument) const {
  return std::find(words.begin() + 1, words.end(), argument) != words.end();
}

bool Call::reaches(const std::string& other) const {
  return is_in(folder, other) || any_of(words, [&](const std::string& word) {
           const bool is_value =
               word.starts_with("--") && !contains_any(word, {"ignore", "exclude"});
           return is_within(path_from(folder, word.substr(is_value ? word.find('=') + 1 : 0)),
                            other);
         });
}

std::vector<std::string> Call::operands() const {
  std::vector<std::string> found;
  std::copy_if(words.begin() + 1, words.end(), std::back_inserter(found),
               [](const std::string& word) { return !word.starts_with('-'); });
  return found;
}

std::string Call::value_of(std::string_view option) const {
  const auto at = std::find(words.begin() + 1, words.end(), option);
  return words.end() - at > 1 ? *(at + 1) : "";
}

std::vector<std::string> Call::with_option_after(std::string_view word, std::string option) const {
  std::vector<std::string> made = words;
  const auto at = std::find(made.begin(), made.end(), word);
  if (at == made.end()) return {};
  made.insert(at + 1, std::move(option));
  return made;
}

std::vector<Call> find_calls(std::string_view script, const std::string& folder) {
  const std::vector<Segment> segments = ShellReader(script).segments();
  std::vector<Call> calls;
  std::string here = folder;
  bool is_conditional = false;
  bool stops_at_failure = false;  // After `set -e`.
  std::ptrdiff_t list_start = 0;
  for (const Segment& segment : segments) {
    const auto& words = segment.words;
    if (words.size() > 1 && words[0].text == "set" && contains(words[1].text, "e"))
      stops_at_failure = words[1].text.starts_with('-');
    is_conditional = is_conditional || changes_what_follows(segment);
    // A handler covers the whole of the list before it.
    for (auto earlier = calls.begin() + list_start; earlier != calls.end(); ++earlier) {
      if (segment.ending == "||" && earlier->is_vital) earlier->is_conditional = true;
    }
    auto first = std::find_if(segment.words.begin(), segment.words.end(), [](const auto& word) {
      return !is_assignment(word) &&
             !is_one_of(word.text, {"env", "exec", "time", "then", "else", "do", "if", "!"});
    });
    Call call{.folder = here, .is_vital = true, .is_conditional = is_conditional};
    for (; first != segment.words.end(); ++first)
      call.words.push_back(first->is_expanded ? "" : first->text);
    if (!call.words.empty() && call.program() == "cd") {
      const std::string next = path_from(here, call.words.back());
      const bool is_known = call.words.size() == 2 && !call.words[1].empty() &&
                            !next.starts_with('/') && !is_within(next, "..");
      if (is_known) here = next;
      is_conditional = is_conditional || !is_known;
    } else if (!call.words.empty() && !call.program().empty() && !call.program().starts_with('-')) {
      calls.push_back(std::move(call));
    }
    if (&segment == &segments.back() || segment.ending == "&&") continue;
    // The shell then stops at the last call of a list, but not at one before an && in it.
    const bool stops = stops_at_failure && is_one_of(segment.ending, {"\n", ";"});
    const auto end = std::ssize(calls) - (stops ? 1 : 0);
    for (auto i = stops_at_failure ? list_start : 0; i < end; ++i) calls[i].is_vital = false;
    if (stops) list_start = std::ssize(calls);
  }
  return calls;
}

std::vector<std::string> words_of(std::string_view text, char separator) {
  const auto words = split(text, separator);
  return {words.begin(), words.end()};
}

}  // namespace cordon::ecosystems
