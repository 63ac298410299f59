#include "base/document/field.hpp"

#include "base/model/variables.hpp"
#include "base/text/units.hpp"

namespace cordon::document {
namespace {

using Kind = Value::Kind;

std::string describe(const Value& value) {
  switch (value.kind()) {
    case Kind::null: return "nothing";
    case Kind::array: return "a list";
    case Kind::object: return "a map";
    case Kind::string:
    case Kind::scalar: return quote(value.text());
    default: return value.text().substr(0, 40);
  }
}

}  // namespace

void Field::fail(std::string_view problem) const {
  throw Invalid(cat(value_->line > 0 ? cat("line ", value_->line, ": ") : "", path_,
                    path_.empty() ? "" : ": ", problem));
}

void Field::fail_type(std::string_view expected) const {
  fail(cat("expected ", expected, ", found ", describe(*value_)));
}

void Field::allow_keys(const std::vector<std::string_view>& keys) const {
  for (const Field& member : settings()) {
    if (!has_item(keys, member.key())) {
      member.fail(cat("unknown key; the known ones are ", join(keys, ", ")));
    }
  }
}

std::optional<Field> Field::get(std::string_view key) const {
  const Value& member = (*value_)[key];
  if (member.is_null()) return std::nullopt;
  return Field(member, key_path(path_, key), std::string(key));
}

Field Field::require(std::string_view key) const {
  if (auto member = get(key)) return *std::move(member);
  Field(*value_, key_path(path_, key)).fail("is required");
}

std::vector<Field> Field::members() const {
  if (value_->kind() != Kind::object && !value_->is_null()) fail_type("a map");
  std::vector<Field> fields;
  for (const Member& member : value_->members()) {
    fields.emplace_back(member.value, key_path(path_, member.key), member.key);
  }
  return fields;
}

std::vector<Field> Field::settings() const {
  std::vector<Field> fields = members();
  std::erase_if(fields, [](const Field& member) {
    return member.value().line > 0 && member.key().starts_with("x-");
  });
  return fields;
}

std::vector<Field> Field::items() const {
  if (value_->kind() != Kind::array) fail_type("a list");
  std::vector<Field> fields;
  for (const Value& item : value_->items()) {
    fields.emplace_back(item, cat(path_, "[", fields.size(), "]"));
  }
  return fields;
}

std::string Field::text() const {
  if (value_->kind() == Kind::object && value_->line > 0) {
    fail("expected text, found a map; text that holds ': ' needs quotes");
  }
  if (value_->kind() != Kind::string && value_->kind() != Kind::scalar) fail_type("text");
  if (value_->text().find('\0') != std::string::npos) fail("holds a NUL character");
  return value_->text();
}

std::vector<std::string> Field::texts() const {
  return mapped(items(), &Field::text);
}

const std::string& Field::literal(std::string_view expected) const {
  const Kind kind = value_->kind();
  if (kind != Kind::number && kind != Kind::string && kind != Kind::scalar) fail_type(expected);
  return value_->text();
}

bool Field::boolean() const {
  if (value_->kind() == Kind::boolean || value_->line > 0) {
    const std::string word = lowercase(value_->text());
    if (is_one_of(word, {"true", "yes", "on"})) return true;
    if (is_one_of(word, {"false", "no", "off"})) return false;
  }
  fail_type("true or false");
}

std::uint64_t Field::integer(std::uint64_t least, std::uint64_t most) const {
  const std::string expected = cat("a whole number from ", least, " to ", most);
  const auto number = to_number<std::uint64_t>(literal(expected));
  const bool json_string = value_->kind() == Kind::string && value_->line == 0;
  if (!number || json_string || *number < least || *number > most) fail_type(expected);
  return *number;
}

double Field::decimal() const {
  const auto number = parse_decimal(literal("a number"));
  if (!number) fail_type("a number");
  return *number;
}

Bytes Field::size() const {
  const auto size = parse_size(literal(size_example));
  if (!size) fail_type(size_example);
  return *size;
}

std::chrono::milliseconds Field::duration() const {
  const auto duration = parse_duration(literal(duration_example));
  if (!duration) fail_type(duration_example);
  if (duration->count() == 0) fail("must be longer than zero");
  return *duration;
}

Environment Field::environment() const {
  Environment env;
  for (const Field& member : members()) {
    if (!is_variable_name(member.key())) member.fail(variable_name_rule);
    if (member.value().is_null()) member.fail("needs a literal value; write \"\" for an empty one");
    env[member.key()] = member.text();
  }
  return env;
}

}  // namespace cordon::document
