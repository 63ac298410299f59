#include "ecosystems/shell.hpp"

#include <span>
#include <utility>

#include "base/model/variables.hpp"
#include "base/text/strings.hpp"

namespace cordon::ecosystems {
namespace {

class ShellReader {
 public:
  explicit ShellReader(std::string_view script) : script_(script), rest_(script) {}

  std::vector<Segment> segments() {
    std::vector<Segment> all(1);
    while (!rest_.empty()) {
      Segment& last = all.back();
      if (eat(" ") || eat("\t") || eat("\r") || eat("\\\n")) continue;
      if (rest_.starts_with('#')) {
        skip_to('\n');
        continue;
      }
      const std::size_t start = position();
      if (last.words.empty() && last.redirections.empty()) last.begin = last.end = start;
      if (eat_redirection(last)) {
        last.redirections += cat(" ", script_.substr(start, position() - start));
        last.end = position();
      } else if (last.ending = eat_operator(); last.ending.empty()) {
        last.words.push_back(word());
        last.end = position();
      } else {
        if (last.ending == "\n" && skip_documents()) last.end = position();
        all.emplace_back().begin = position();
        all.back().end = position();
      }
    }
    return all;
  }

 private:
  std::size_t position() const { return script_.size() - rest_.size(); }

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

  bool eat_redirection(Segment& segment) {
    const auto sign =
        rest_.starts_with("&>") ? 1 : rest_.substr(0, 2).find_first_not_of("0123456789");
    if (sign > 1 || (rest_[sign] != '<' && rest_[sign] != '>')) return false;
    const bool opens_a_document = rest_.starts_with("<<") && !rest_.starts_with("<<<");
    if (opens_a_document) eat("<<-");
    rest_.remove_prefix(std::min(rest_.find_first_not_of("<>&| ", sign), rest_.size()));
    const ShellWord target = word();
    if (opens_a_document) last_lines_.push_back(target.text);
    segment.has_a_document = segment.has_a_document || opens_a_document;
    return true;
  }

  bool skip_documents() {
    const bool any = !last_lines_.empty();
    for (const std::string& last_line : std::exchange(last_lines_, {})) {
      for (bool is_done = false; !is_done && !rest_.empty(); next())
        is_done = trim(skip_to('\n')) == last_line;
    }
    return any;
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
    const std::size_t start = position();
    bool in_quotes = false;
    while (!rest_.empty() && (in_quotes || !contains(" \t\r\n;&|()<>", rest_.substr(0, 1)))) {
      if (eat("\\\n")) continue;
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
        const bool escapes = c == '\\' && (!in_quotes || contains("$`\"\\", rest_.substr(0, 1)));
        made.text += escapes ? next() : c;
      }
    }
    made.written = script_.substr(start, position() - start);
    return made;
  }

  std::string_view script_;
  std::string_view rest_;
  std::vector<std::string> last_lines_;  ///< Of the here-documents that start on the next line.
};

/// Follows the constructs that a segment opens and closes.
struct Nesting {
  int depth = 0;
  int cases = 0;  ///< In those, a bracket ends a pattern.

  void enter(const Segment& segment) {
    for (const ShellWord& word : segment.words) {
      const std::string& name = word.written;
      if (is_one_of(name, {"if", "while", "until", "for", "select", "case", "{"})) ++depth;
      if (is_one_of(name, {"fi", "done", "esac", "}"})) --depth;
      cases += name == "case" ? 1 : name == "esac" ? -1 : 0;
      if (name == "function" && segment.words.back().written == "{") ++depth;
      if (!is_one_of(name, {"if", "while", "until", "then", "else", "do", "!", "{"})) break;
    }
    if (cases <= 0) depth += segment.ending == "(" ? 1 : segment.ending == ")" ? -1 : 0;
  }
};

bool is_blank(const Segment& segment) {
  return segment.words.empty() && segment.redirections.empty() &&
         !is_one_of(segment.ending, {"(", ")"});
}

class StatementReader {
 public:
  explicit StatementReader(std::string_view script) : script_(script) {}

  std::vector<Statement> statements() {
    const std::vector<Segment> segments = read_segments(script_);
    Nesting nesting;
    std::vector<Part> list;
    bool has_a_handler = false;
    bool is_open = false;  // An operator waits for its second part.
    for (const Segment& segment : segments) {
      const bool ends_a_line = is_one_of(segment.ending, {"\n", ";", ""});
      if (is_blank(segment) && ends_a_line && (is_open || list.empty())) continue;
      if (list.empty() || list.back().is_whole) list.push_back({&segment});
      list.back().last = &segment;
      nesting.enter(segment);
      is_open = is_one_of(segment.ending, {"&&", "||", "|"});
      if (nesting.depth > 0) continue;
      has_a_handler = has_a_handler || segment.ending == "||";
      list.back().is_whole = segment.ending == "&&";
      if (ends_a_line || segment.ending == "&")
        add_list(std::exchange(list, {}), std::exchange(has_a_handler, false));
    }
    if (!list.empty()) add_list(list, true);
    return std::move(made_);
  }

 private:
  struct Part {
    const Segment* first = nullptr;
    const Segment* last = nullptr;
    bool is_whole = false;
  };

  void add_list(const std::vector<Part>& list, bool has_a_handler) {
    const auto is_a_condition = [](const Part& part) {
      return part.last->has_a_document || (!part.first->words.empty() &&
                                           is_one_of(part.first->words[0].written,
                                                     {"[", "[[", "test", "command", "which", "!"}));
    };
    if (has_a_handler || list.back().last->ending == "&" || any_of(list, is_a_condition))
      return add({list.front().first, list.back().last});
    for (const Part& part : list) add(part);
  }

  void add(const Part& part) {
    const std::size_t begin = part.first->begin;
    const bool is_in_background = part.last->ending == "&";
    Statement one{.text = cat(trim(script_.substr(begin, part.last->end - begin)),
                              is_in_background ? " &" : ""),
                  .first = *part.first};
    line_ +=
        std::count(script_.begin() + std::exchange(counted_, begin), script_.begin() + begin, '\n');
    one.line = line_;
    Nesting nesting;
    std::size_t at_the_top = 0;
    for (const Segment& segment : std::span(part.first, part.last + 1)) {
      one.has_a_pipe = one.has_a_pipe || segment.ending == "|";
      nesting.enter(segment);
      if (nesting.depth <= 0) ++at_the_top;
    }
    const bool is_in_brackets = one.text.starts_with('(') && !one.text.starts_with("((") &&
                                at_the_top == 2 && is_blank(*part.last);
    one.form = is_in_background ? Statement::Form::background
               : is_in_brackets ? Statement::Form::subshell
               : part.first == part.last && !part.first->has_a_document ? Statement::Form::simple
                                                                        : Statement::Form::compound;
    if (!one.text.empty()) made_.push_back(std::move(one));
  }

  std::string_view script_;
  std::vector<Statement> made_;
  std::size_t counted_ = 0;
  std::size_t line_ = 0;
};

}  // namespace

bool ShellWord::is_an_assignment() const {
  const auto equals = text.find('=');
  return equals != std::string::npos && is_variable_name(text.substr(0, equals));
}

std::vector<Segment> read_segments(std::string_view script) {
  return ShellReader(script).segments();
}

std::vector<Statement> read_statements(std::string_view script) {
  return StatementReader(script).statements();
}

}  // namespace cordon::ecosystems
