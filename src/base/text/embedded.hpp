#pragma once

#include <string_view>

namespace cordon {

/// A file of the source tree that the library carries, such as "images/go/Containerfile". Defined
/// in a source file that the build generates.
std::string_view embedded_text(std::string_view path);

}  // namespace cordon
