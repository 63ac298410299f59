// The `services` of .cordon.yml. Pure.
#pragma once

#include "base/document/field.hpp"
#include "project/config.hpp"

namespace cordon::project {

bool is_service_name(std::string_view name);

/// These two throw document::Invalid.
std::vector<Service> read_services(const document::Field& map, const std::string& file);
/// Those that a profile's `list` names.
std::vector<Service> pick_services(const document::Field& list, const std::vector<Service>& all);

/// What starts it, given what its image would run. Empty if neither names anything.
std::vector<std::string> argv_of(const Service& service, const std::vector<std::string>& entrypoint,
                                 const std::vector<std::string>& default_arguments);

}  // namespace cordon::project
