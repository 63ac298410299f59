#include "importers/expression.hpp"

#include <charconv>
#include <optional>
#include <vector>

#include "base/text/utf8.hpp"

namespace cordon::importers {
namespace {

constexpr std::size_t longest_expression = 21'000;  // As on GitHub.
constexpr std::size_t longest_result = 1U << 16U;
constexpr int deepest_expression = 50;

bool is_open(const Value& value) {
  return contains(value.text(), unknown);
}

/// A pull request from a fork gets no secret.
std::string compared_text(const Value& value) {
  return lowercase(replace_all(value.text(), secret, ""));
}

std::optional<double> number_of(const Value& value) {
  const std::string text = compared_text(value);
  if (value.kind() != Value::Kind::string && is_one_of(text, {"true", "false"}))
    return text == "true" ? 1 : 0;
  double number = 0;
  const char* end = text.data() + text.size();
  if (!text.empty() && std::from_chars(text.data(), end, number).ptr != end) return std::nullopt;
  return number;
}

bool is_truthy(const Value& value) {
  if (value.kind() == Value::Kind::array || value.kind() == Value::Kind::object) return true;
  return value.kind() == Value::Kind::string ? !compared_text(value).empty()
                                             : number_of(value) != 0;
}

bool are_equal(const Value& a, const Value& b) {
  if (compared_text(a) == compared_text(b)) return true;
  // YAML's 3.10 is kept as it is written, and so is not 3.1.
  const bool is_numeric = a.kind() == Value::Kind::number || a.kind() == Value::Kind::boolean ||
                          b.kind() == Value::Kind::number || b.kind() == Value::Kind::boolean;
  return is_numeric && number_of(a) && number_of(a) == number_of(b);
}

Value compared(const Value& a, std::string_view sign, const Value& b) {
  if (is_open(a) || is_open(b) || sign.ends_with('~')) return unknown;
  if (sign == "==" || sign == "!=") return are_equal(a, b) == (sign == "==");
  const auto first = number_of(a);
  const auto second = number_of(b);
  if (!first || !second) return false;
  return *first == *second ? sign.ends_with('=') : (*first < *second) == sign.starts_with('<');
}

const Value& member_of(const Value& value, const std::string& name) {
  static const Value open = unknown;
  if (!is_known(value.text())) return value;
  if (name == "*" || !is_known(name)) return open;
  if (const auto index = to_number<std::size_t>(name); index && *index < value.items().size())
    return value.items()[*index];
  for (const document::Member& member : value.members()) {
    if (member.key.size() == name.size() && lowercase(member.key) == lowercase(name))
      return member.value;
  }
  return value["*"];
}

std::string bounded(std::string text) {
  if (text.size() > longest_result) throw document::Invalid("a value is longer than 64 KiB");
  return text;
}

std::string formatted(const std::vector<Value>& given) {
  std::string made;
  for (std::string_view rest = given[0].text(); !rest.empty(); made = bounded(std::move(made))) {
    const auto end = rest.starts_with('{') ? rest.substr(0, 5).find('}') : std::string_view::npos;
    const auto index = end == std::string_view::npos
                           ? std::nullopt
                           : to_number<std::size_t>(rest.substr(1, end - 1));
    if (index && *index + 1 < given.size()) {
      made += given[*index + 1].text();
      rest.remove_prefix(end + 1);
    } else {
      made += rest[0];
      rest.remove_prefix(rest.starts_with("{{") || rest.starts_with("}}") ? 2 : 1);
    }
  }
  return made;
}

Value result_of(const std::string& function, const std::vector<Value>& given) {
  if (is_one_of(function, {"success", "always", "failure", "cancelled"}))
    return is_one_of(function, {"success", "always"});
  if (given.empty() || any_of(given, is_open)) return unknown;
  const Value& first = given[0];
  const Value second = given.size() > 1 ? given[1] : Value(",");
  if (function == "format") return formatted(given);
  if (function == "tojson") return bounded(document::serialize(first));
  if (function == "fromjson") {
    const bool is_text = is_known(first.text()) && !trim(first.text()).empty();
    return is_text ? document::parse(first.text()) : Value(unknown);
  }
  if (function == "join") {
    std::string made;
    for (const Value* item : one_or_more(first))
      made = bounded(cat(made, made.empty() ? "" : second.text(), item->text()));
    return made;
  }
  if (function == "contains" && first.kind() == Value::Kind::array)
    return any_of(first.items(), [&](const Value& item) { return are_equal(item, second); });
  if (function == "contains") return contains(compared_text(first), compared_text(second));
  if (function == "startswith") return compared_text(first).starts_with(compared_text(second));
  if (function == "endswith") return compared_text(first).ends_with(compared_text(second));
  return unknown;
}

class Evaluator {
 public:
  Evaluator(std::string_view expression, const Contexts& contexts)
      : whole_(expression), rest_(expression), contexts_(contexts) {}

  Value all() {
    if (whole_.size() > longest_expression) fail("is longer than 21,000 characters");
    Value value = either();
    if (!trim(rest_).empty()) fail("cannot be read");
    return value;
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw document::Invalid(cat("the expression ", quote(trim(whole_)), " ", problem));
  }

  bool eat(std::string_view sign) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  void expect(std::string_view sign) {
    if (!eat(sign)) fail("cannot be read");
  }

  Value either() {
    Value value = both();
    while (eat("||")) {
      Value other = both();
      if (!is_open(value) && !is_truthy(value)) value = std::move(other);
    }
    return value;
  }

  Value both() {
    Value value = comparison();
    while (eat("&&")) {
      Value other = comparison();
      if (is_open(value) ? !is_truthy(other) : is_truthy(value)) value = std::move(other);
    }
    return value;
  }

  Value comparison() {
    Value value = operand();
    for (bool goes_on = true; std::exchange(goes_on, false);) {
      for (const char* sign : {"==", "!=", "=~", "!~", "<=", ">=", "<", ">"}) {
        if (goes_on || !eat(sign)) continue;
        value = compared(value, sign, operand());
        goes_on = true;
      }
    }
    return value;
  }

  Value operand() {
    if (++depth_ > deepest_expression) fail("is nested more than 50 deep");
    Value value;
    if (eat("!")) {
      value = operand();
      if (!is_open(value)) value = !is_truthy(value);
    } else {
      Value made;
      value = *members_after(start_of_operand(made));
    }
    // Copies and functions take time by the size of what they get.
    work_ += value.items().empty() && value.members().empty() ? value.text().size()
                                                              : document::serialize(value).size();
    if (work_ > 4 * longest_result) fail("reads more than 256 KiB");
    --depth_;
    return value;
  }

  /// `made` holds it, unless one of the contexts does.
  const Value* start_of_operand(Value& made) {
    static const Value open = unknown;
    if (eat("(")) {
      made = either();
      expect(")");
      return &made;
    }
    if (!rest_.empty() && contains("'\"/", rest_.substr(0, 1))) return &(made = quoted());
    if (eat("${") || eat("$")) {
      const Value& value = member_of(contexts_.at("env"), name());
      eat("}");
      return &value;
    }
    const bool is_a_number = !rest_.empty() && contains("-0123456789", rest_.substr(0, 1));
    const std::string word = lowercase(name(is_a_number ? "." : ""));
    if (is_a_number) return &(made = Value(Value::Kind::number, word));
    if (word == "null") return &made;
    if (word == "true" || word == "false") return &(made = word == "true");
    if (eat("(")) return &(made = result_of(word, arguments()));
    const auto context = contexts_.find(word);
    return context == contexts_.end() ? &open : &context->second;
  }

  const Value* members_after(const Value* value) {
    static const Value no = false;
    for (;;) {
      if (eat(".")) {
        const std::string key = eat("*") ? "*" : name();
        value = key == "cache-hit" ? &no : &member_of(*value, key);
      } else if (eat("[")) {
        value = &member_of(*value, eat("*") ? "*" : either().text());
        expect("]");
      } else {
        return value;
      }
    }
  }

  std::vector<Value> arguments() {
    std::vector<Value> all;
    while (!eat(")")) {
      if (!all.empty()) expect(",");
      all.push_back(either());
    }
    return all;
  }

  std::string name(std::string_view also = "") {
    const std::string allowed =
        cat("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-", also);
    std::string word(rest_.substr(0, rest_.find_first_not_of(allowed)));
    if (word.empty()) fail("cannot be read");
    rest_.remove_prefix(word.size());
    return word;
  }

  /// Or a pattern between slashes, which nothing is matched with.
  std::string quoted() {
    const char mark = rest_[0];
    std::string text;
    for (std::size_t i = 1; i < rest_.size(); ++i) {
      const bool escapes = mark == '/' ? rest_[i] == '\\' : rest_.substr(i, 2) == cat(mark, mark);
      if (escapes && i + 1 < rest_.size()) {
        text += rest_[++i];
      } else if (rest_[i] != mark) {
        text += rest_[i];
      } else {
        rest_.remove_prefix(i + 1);
        if (mark == '/') eat("i");
        return text;
      }
    }
    fail("cannot be read");
  }

  std::string_view whole_;
  std::string_view rest_;
  const Contexts& contexts_;
  int depth_ = 0;
  std::size_t work_ = 0;
};

/// Of the expression that starts after "${{".
std::size_t length_of_expression(std::string_view text) {
  bool in_quotes = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\'') in_quotes = !in_quotes;
    if (!in_quotes && text.substr(i, 2) == "}}") return i;
  }
  throw document::Invalid(cat("the expression ", quote(trim(text)), " is not closed"));
}

std::optional<std::string_view> only_expression(std::string_view text) {
  text = trim(text);
  if (!text.starts_with("${{") || length_of_expression(text.substr(3)) + 5 != text.size())
    return std::nullopt;
  return text.substr(3, text.size() - 5);
}

}  // namespace

Value evaluate(std::string_view expression, const Contexts& contexts) {
  return Evaluator(expression, contexts).all();
}

std::string interpolated(std::string_view text, const Contexts& contexts) {
  std::string made;
  for (int count = 1; contains(text, "${{"); ++count) {
    if (count > 200) throw document::Invalid("a value has more than 200 expressions");
    const auto at = text.find("${{");
    const std::size_t length = length_of_expression(text.substr(at + 3));
    made = bounded(
        cat(made, text.substr(0, at), evaluate(text.substr(at + 3, length), contexts).text()));
    text.remove_prefix(at + length + 5);
  }
  return made += text;
}

Value interpolated(const Value& value, const Contexts& contexts, Reading& reading) {
  Value made(value.kind(), value.text());
  for (const Value& item : value.items()) made.push(interpolated(item, contexts, reading));
  for (const auto& [key, member] : value.members())
    made.add(key, interpolated(member, contexts, reading));
  reading.spend(value.text().size());
  if (contains(value.text(), "${{")) {
    const auto expression = only_expression(value.text());
    made = expression ? evaluate(*expression, contexts)
                      : Value(interpolated(std::string_view(value.text()), contexts));
    reading.spend(made);
  }
  made.line = value.line;
  return made;
}

bool may_hold(const Value& condition, const Contexts& contexts) {
  const auto expression = only_expression(condition.text());
  // With more around an expression it is text, and any text holds.
  if (trim(condition.text()).empty() || (!expression && contains(condition.text(), "${{")))
    return true;
  return is_truthy(evaluate(expression.value_or(condition.text()), contexts));
}

bool is_surely_true(const Value& value) {
  return lowercase(value.text()) == "true";
}

}  // namespace cordon::importers
