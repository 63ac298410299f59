// TOML text, through toml++.
#include <toml++/toml.h>

#include "base/document/value.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::document {
namespace {

Value from_toml(const toml::node& node) {
  if (const auto* table = node.as_table()) {
    Value members = object();
    for (const auto& [key, value] : *table) members.add(std::string(key.str()), from_toml(value));
    return members;
  }
  if (const auto* list = node.as_array()) {
    Value items = array();
    for (const toml::node& item : *list) items.push(from_toml(item));
    return items;
  }
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return number->get();
  if (const auto* truth = node.as_boolean()) return truth->get();
  return {};
}

}  // namespace

Value parse_toml(std::string_view file_content) {
  const std::string text = decode_text_file(file_content);
  // toml++ bounds the nesting of values but not of dotted keys, and recurses once for each.
  for (const auto line : split(text, '\n')) {
    if (std::count(line.begin(), line.end(), '.') > 500) throw Invalid("a line has over 500 dots");
  }
  try {
    return from_toml(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw Invalid(cat("line ", error.source().begin.line, ": ", error.description()));
  }
}

}  // namespace cordon::document
