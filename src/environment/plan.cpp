#include "environment/plan.hpp"

#include "base/document/documents.hpp"

namespace cordon::environment {
namespace {

using document::object;
using document::or_null;
using document::Value;

std::string shown(const std::string& folder) {
  return folder.empty() ? "." : folder;
}

Value value_of(const Environment& env) {
  Value variables = object();
  for (const auto& [name, value] : env) variables.add(name, value);
  return variables;
}

Value value_of(const ecosystems::Component& one) {
  return object({{"folder", shown(one.folder)},
                 {"ecosystem", lowercase(one.ecosystem)},
                 {"source", or_null(one.source)}});
}

Value value_of(const project::Tool& one) {
  return object({{"name", one.name},
                 {"version", or_null(one.version)},
                 {"ranges", one.ranges},
                 {"source", or_null(one.source)}});
}

Value value_of(const project::Service& one) {
  return object({{"name", one.name}, {"image", one.image}, {"source", one.source}});
}

Value value_of(const project::Command& one) {
  return object({{"run", one.run},
                 {"in", shown(one.in)},
                 {"env", value_of(one.env)},
                 {"source", or_null(one.source)}});
}

Value value_of(const LeftOut& one) {
  return object({{"what", one.what}, {"source", or_null(one.source)}, {"why", one.why}});
}

/// What a fetch adds to the manifests' packages, each by its key in `environment`.
Value installs_of(const project::Config& config) {
  Value all = document::array();
  const auto add = [&](const char* key, const std::vector<std::string>& names) {
    for (const std::string& name : names) all.push(object({{"name", name}, {"key", key}}));
  };
  add("python.requirements", config.python_requirements.value_or(std::vector<std::string>()));
  add("python.packages", config.python_packages);
  add("python.groups", config.python_groups);
  add("node.packages", config.node_packages);
  return all;
}

template <class Item>
Value list_of(const std::vector<Item>& items) {
  return mapped(items, [](const Item& item) { return value_of(item); });
}

}  // namespace

const project::Profile& Plan::profile() const {
  static const project::Profile none;
  return cell ? cell->profile : none;
}

project::Files Plan::files() const {
  return known_files ? *known_files : project::Files::of(policy);
}

std::optional<std::string> Plan::named_image() const {
  return policy.image || !cell_image().empty() ? policy.image : config.image;
}

Value to_value(const Plan& plan) {
  const project::Profile& profile = plan.profile();
  const std::string& base = plan.dependencies.base_image;
  return object(
      {{"schema", document::schema_version},
       {"profile", plan.cell ? Value(plan.cell->name) : nullptr},
       {"drafted", plan.is_drafted},
       {"image", plan.named_image()},
       {"base", base.empty() ? plan.base() : base},
       {"components", list_of(plan.components)},
       {"layers", plan.named_image() ? document::array() : list_of(plan.layers)},
       {"tools", list_of(plan.tools)},
       {"packages", mapped(plan.config.packages,
                           [](const auto& package) {
                             return object({{"name", package.first}, {"source", package.second}});
                           })},
       {"installs", installs_of(plan.config)},
       {"services", list_of(profile.services)},
       {"env", value_of(profile.env)},
       {"setup", list_of(profile.setup)},
       {"compile", list_of(profile.compile)},
       {"commands", list_of(profile.commands)},
       {"left_out", list_of(plan.left_out)},
       {"warnings", plan.warnings}});
}

}  // namespace cordon::environment
