// The readers of values that several parts of .cordon.yml have. Each throws document::Invalid.
#pragma once

#include "base/document/field.hpp"
#include "cordon/request.hpp"
#include "ecosystems/tools.hpp"
#include "policy/validate.hpp"

namespace cordon::project {

using document::Field;

/// What could not be executed is a mistake in this file, and is reported with its line.
inline void check_executable(const Field& field, const Request& request) {
  try {
    policy::validate(request, Policy());
  } catch (const Refusal& refusal) {
    field.fail(policy::problem_of(refusal));
  }
}

inline std::string source_of(const Field& field, const std::string& file) {
  return cat(file, ":", field.value().line);
}

inline Environment variables(const Field& field) {
  Environment env = field.environment();
  check_executable(field, {.argv = {"sh"}, .env = env});
  return env;
}

inline std::string image_name(const Field& field) {
  std::string name = policy::image_named(field.text());
  if (const auto problem = policy::image_name_problem(name)) field.fail(*problem);
  return name;
}

/// The usual name of the tool that the field's key names.
inline std::string tool_name(const document::Field& field) {
  const ecosystems::Installable* tool = ecosystems::installable(field.key());
  if (tool == nullptr)
    field.fail(cat("is not one of ",
                   join(mapped(ecosystems::installables(), &ecosystems::Installable::name), ", "),
                   "; environment.packages takes Debian's packages"));
  return tool->name;
}

inline std::string tool_version(const std::string& name, const document::Field& field) {
  const auto version = ecosystems::installable(name)->read_version(field.text());
  if (!version)
    field.fail(cat(quote(field.text()),
                   " is not a version such as \"3.12\", a range such as \">=3.12\", or latest"));
  return *version;
}

}  // namespace cordon::project
