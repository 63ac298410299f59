#include "base/document/value.hpp"

#include "base/text/strings.hpp"

namespace cordon::document {

Value::Value(Kind kind, std::string text) : kind_(kind), text_(std::move(text)) {}
Value::Value(const Value&) = default;
Value::Value(Value&&) noexcept = default;
Value& Value::operator=(const Value&) = default;
Value& Value::operator=(Value&&) noexcept = default;
Value::~Value() = default;

const Value* Value::find(std::string_view key) const {
  for (const Member& member : members_) {
    if (member.key == key) return &member.value;
  }
  return nullptr;
}

const Value& Value::operator[](std::string_view key) const {
  static const Value null;
  const Value* found = find(key);
  if (found == nullptr && requires_keys_) throw Invalid(cat("there is no key '", key, "'"));
  return found != nullptr ? *found : null;
}

void Value::require_keys() {
  requires_keys_ = kind_ == Kind::object;
  for (Value& item : items_) item.require_keys();
  for (Member& member : members_) member.value.require_keys();
}

Value& Value::push(Value item) {
  items_.push_back(std::move(item));
  return *this;
}

Value& Value::add(std::string key, Value value) {
  members_.push_back({std::move(key), std::move(value)});
  return *this;
}

Value object(std::initializer_list<Member> members) {
  Value made(Value::Kind::object);
  for (const Member& member : members) made.add(member.key, member.value);
  return made;
}

Value array(std::initializer_list<Value> items) {
  return std::vector<Value>(items);
}

Value or_null(const std::string& text) {
  return text.empty() ? Value() : Value(text);
}

std::string key_path(std::string_view path, std::string_view key) {
  constexpr std::size_t longest = 100;
  return cat(path, path.empty() ? "" : ".", key.substr(0, longest),
             key.size() > longest ? "..." : "");
}

}  // namespace cordon::document
