#include "ecosystems/calls.hpp"

#include "base/model/variables.hpp"
#include "base/text/strings.hpp"
#include "ecosystems/shell.hpp"

namespace cordon::ecosystems {
namespace {

/// For "${PREFIX}pytest". Otherwise empty.
std::string name_after_prefix(const ShellWord& word) {
  const std::string rest = word.text.substr(word.text.find('}') + 1);
  return word.is_expanded && word.text.starts_with("${") && is_variable_name(rest) ? rest : "";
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
  std::vector<Segment> segments = read_segments(script);
  std::erase_if(segments,
                [](const Segment& one) { return one.words.empty() && one.ending != "("; });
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
      return !word.is_an_assignment() &&
             !is_one_of(word.text, {"env", "exec", "time", "then", "else", "do", "if", "!"});
    });
    Call call{.folder = here, .is_vital = true, .is_conditional = is_conditional};
    if (first != segment.words.end() && !name_after_prefix(*first).empty()) {
      call.words.push_back(name_after_prefix(*first++));
      call.is_conditional = true;
    }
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
