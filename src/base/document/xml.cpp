// XML text, through pugixml.
#include <pugixml.hpp>

#include <sstream>
#include "base/document/value.hpp"
#include "base/text/strings.hpp"

namespace cordon::document {
namespace {

Value from_xml(const pugi::xml_node& element, int depth) {
  if (depth > 100) throw Invalid("its elements are nested more than 100 deep");
  Value members = object();
  for (const pugi::xml_attribute& attribute : element.attributes())
    members.add(cat("@", attribute.name()), attribute.value());
  std::string text;
  for (const pugi::xml_node& child : element.children()) {
    if (child.type() == pugi::node_element) {
      members.add(child.name(), from_xml(child, depth + 1));
    } else {
      text += child.value();
    }
  }
  if (!text.empty()) members.add("#text", trim(text));
  return members;
}

void to_xml(const Value& members, pugi::xml_node element) {
  for (const auto& [key, value] : members.members()) {
    if (key == "#text") {
      element.text() = value.text().c_str();
    } else if (key.starts_with('@')) {
      element.append_attribute(key.c_str() + 1) = value.text().c_str();
    } else {
      to_xml(value, element.append_child(key.c_str()));
    }
  }
}

}  // namespace

std::string serialize_xml(const Value& root) {
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  declaration.append_attribute("version") = "1.0";
  declaration.append_attribute("encoding") = "UTF-8";
  to_xml(root, document);
  std::ostringstream text;
  document.save(text, "  ");
  return std::move(text).str();
}

Value parse_xml(std::string_view file_content) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(file_content.data(), file_content.size());
  if (!parsed) throw Invalid(cat("byte ", parsed.offset, ": ", parsed.description()));
  return from_xml(document, 0);
}

}  // namespace cordon::document
