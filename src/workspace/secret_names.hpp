// The usual names of files that hold secrets. Pure.
#pragma once

#include <string_view>

namespace cordon::workspace {

/// A folder of installed packages, or git's own. The names below it are not the user's.
bool holds_no_secrets(std::string_view folder);

/// For a path in the workspace. It is quick, since every file is asked.
bool has_secret_name(std::string_view path);

/// Some of those names are also used for certificates and for plain settings.
bool is_plainly_harmless(std::string_view path, std::string_view content);

}  // namespace cordon::workspace
