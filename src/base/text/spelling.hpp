// Names as a file system compares them that ignores case and Unicode's several ways to write a
// letter.
#pragma once

#include <string>
#include <string_view>

namespace cordon {

/// Two names with the same result are one file there. What is not UTF-8 only loses its case.
std::string folded(std::string_view name);
/// Keeps the case. It is the same for a name as git lists it and as such a disk stores it.
std::string composed(std::string_view name);

}  // namespace cordon
