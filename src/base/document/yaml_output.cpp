#include <yaml-cpp/emitter.h>

#include "base/document/value.hpp"

namespace cordon::document {
namespace {

void emit(YAML::Emitter& out, const Value& value) {
  const bool is_list = value.kind() == Value::Kind::array;
  if (!is_list && value.kind() != Value::Kind::object) {
    if (value.kind() == Value::Kind::string) out << YAML::DoubleQuoted;
    value.is_null() ? out << YAML::Null : out << value.text();
    return;
  }
  out << (is_list ? YAML::BeginSeq : YAML::BeginMap);
  for (const Value& item : value.items()) emit(out, item);
  for (const Member& member : value.members())
    emit(out << YAML::Key << member.key << YAML::Value, member.value);
  out << (is_list ? YAML::EndSeq : YAML::EndMap);
}

}  // namespace

std::string serialize_yaml(const Value& value) {
  YAML::Emitter out;
  emit(out, value);
  return out.c_str();
}

}  // namespace cordon::document
