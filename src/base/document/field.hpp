#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/document/value.hpp"
#include "base/model/names.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "cordon/policy.hpp"

namespace cordon::document {

/// A value and where it stands in its document. Each reader throws Invalid, naming that place.
class Field {
 public:
  explicit Field(const Value& value, std::string path = {}, std::string key = {})
      : value_(&value), path_(std::move(path)), key_(std::move(key)) {}

  const Value& value() const { return *value_; }
  const std::string& key() const { return key_; }
  [[noreturn]] void fail(std::string_view problem) const;

  /// Requires a map (or nothing) whose settings() have no other keys.
  void allow_keys(const std::vector<std::string_view>& keys) const;
  /// Empty if the member is absent or null.
  std::optional<Field> get(std::string_view key) const;
  Field require(std::string_view key) const;
  std::vector<Field> members() const;
  /// The members, less those of a YAML file that start with "x-", which are a home for anchors.
  std::vector<Field> settings() const;
  std::vector<Field> items() const;

  std::string text() const;
  std::vector<std::string> texts() const;
  bool boolean() const;
  std::uint64_t integer(std::uint64_t least, std::uint64_t most) const;
  double decimal() const;
  Bytes size() const;
  /// A number is seconds.
  std::chrono::milliseconds duration() const;
  /// A map of names to literal values.
  Environment environment() const;

  template <class Enum>
  Enum choice() const {
    const auto parsed = from_name<Enum>(text());
    if (!parsed) fail(cat(quote(text()), " is not one of ", choices<Enum>()));
    return *parsed;
  }

 private:
  /// The spelling of a number, or of text.
  const std::string& literal(std::string_view expected) const;
  [[noreturn]] void fail_type(std::string_view expected) const;

  const Value* value_;
  std::string path_;
  std::string key_;
};

}  // namespace cordon::document
