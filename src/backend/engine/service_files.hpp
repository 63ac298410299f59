// What a service needs of its image, and cannot take from there as a user without capabilities.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/plan.hpp"

namespace cordon::backend {

/// Only a supervisor can find an image's programs with file capabilities without reading it all.
/// What it has found is kept by the image's ID.
std::optional<std::vector<std::string>> recall_capable_programs(const std::string& image_id);
void remember_capable_programs(const std::string& image_id, const std::vector<std::string>& paths);

/// For the prepared image, by path: copies of those programs, which have no capability, and the
/// content of each volume. They are read from a container of the image that has not been started.
std::map<std::string, std::string> service_files(const policy::EngineFacts& engine,
                                                 const std::string& container,
                                                 const policy::Plan& plan);
/// With the image's ID, it decides what those are.
std::string service_files_stamp(const policy::Plan& plan);

}  // namespace cordon::backend
