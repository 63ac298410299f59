// XML text, through pugixml.
#include <pugixml.hpp>

#include "document/value.hpp"
#include "text/strings.hpp"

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

}  // namespace

Value parse_xml(std::string_view file_content) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(file_content.data(), file_content.size());
  if (!parsed) throw Invalid(cat("byte ", parsed.offset, ": ", parsed.description()));
  return from_xml(document, 0);
}

}  // namespace cordon::document
