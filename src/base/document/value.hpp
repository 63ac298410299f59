// A JSON, YAML, TOML or XML document in memory. It keeps each library for those in one source file.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace cordon::document {

/// The document is not what was expected. The message names the line or the key path.
class Invalid : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Member;

class Value {
 public:
  /// A `scalar` is YAML's: text, until its reader asks for a number or a boolean.
  enum class Kind { null, boolean, number, string, scalar, array, object };

  // All that makes or destroys the members is out of line, where Member is a complete type.
  explicit Value(Kind kind, std::string text = {});
  Value(const Value&);
  Value(Value&&) noexcept;
  Value& operator=(const Value&);
  Value& operator=(Value&&) noexcept;
  ~Value();

  Value() : Value(Kind::null) {}
  Value(std::nullptr_t) : Value() {}
  Value(std::string text) : Value(Kind::string, std::move(text)) {}
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  template <std::integral T>
  Value(T value) : Value(Kind::number, std::to_string(value)) {
    if constexpr (std::is_same_v<T, bool>) *this = Value(Kind::boolean, value ? "true" : "false");
  }
  template <class T>
  Value(const std::optional<T>& value) : Value() {
    if (value) *this = Value(*value);
  }
  template <class T>
  Value(const std::vector<T>& items) : Value(Kind::array) {
    for (const T& item : items) push(item);
  }

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::null; }
  bool is_true() const { return kind_ == Kind::boolean && text_ == "true"; }
  /// Of a string, or as written for a number or a boolean.
  const std::string& text() const { return text_; }
  const std::vector<Value>& items() const { return items_; }
  const std::vector<Member>& members() const { return members_; }

  const Value* find(std::string_view key) const;
  /// Null if there is no such member, so that look-ups can be chained.
  const Value& operator[](std::string_view key) const;
  /// From now on that throws Invalid instead, in each object of this document and of its copies.
  void require_keys();

  Value& push(Value item);
  /// Does not look for an earlier member with the same key.
  Value& add(std::string key, Value value);

  int line = 0;  ///< In a YAML file, from 1.

 private:
  Kind kind_ = Kind::null;
  bool requires_keys_ = false;
  std::string text_;
  std::vector<Value> items_;
  std::vector<Member> members_;
};

struct Member {
  std::string key;
  Value value;
};

Value object(std::initializer_list<Member> members = {});
Value array(std::initializer_list<Value> items = {});
/// An empty string is null.
Value or_null(const std::string& text);

/// A key below `path`, as messages write it.
std::string key_path(std::string_view path, std::string_view key);

enum class Comments { refuse, allow };
enum class Duplicates { refuse, keep };

/// Throws Invalid. Nesting and the count of values are bounded.
Value parse(std::string_view text, Comments comments = Comments::refuse,
            Duplicates duplicates = Duplicates::refuse);

/// One line of valid UTF-8: other bytes in a string become U+FFFD.
std::string serialize(const Value& value);

/// Throws Invalid. Takes one document, with anchors and merge keys, within a budget of nodes.
Value parse_yaml(std::string_view file_content);
/// The same, but a value with a tag becomes an object with that one key, as in "!reference".
Value parse_tagged_yaml(std::string_view file_content);

/// In block style, with all text quoted.
std::string serialize_yaml(const Value& value);

/// Throws Invalid. Fractions and dates, which no reader needs, become null.
Value parse_toml(std::string_view file_content);

/// Throws Invalid. An element is an object with "@NAME" for each attribute, "#text", and a member
/// for each child, so keys can repeat. No entity of a DTD is expanded.
Value parse_xml(std::string_view file_content);

/// The reverse, as a whole file. The text must be such as XML can hold.
std::string serialize_xml(const Value& root);

/// The largest config file or request.
inline constexpr std::size_t max_document = 1U << 20U;

}  // namespace cordon::document
