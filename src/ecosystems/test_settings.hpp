// The files, and the parts of manifests, that decide how tests run. Pure.
#pragma once

#include <string>
#include <string_view>

namespace cordon::ecosystems {

bool may_hold_test_settings(std::string_view path);

/// Of such a file: a text that changes when those settings do, and not with a package's version.
std::string test_settings_in(std::string_view path, std::string_view content);

/// Of any file: a text that changes with all that an install may depend on.
std::string without_test_settings(std::string_view path, std::string_view content);

}  // namespace cordon::ecosystems
