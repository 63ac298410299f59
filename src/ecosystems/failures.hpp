// What the output of a failed fetch means. Pure.
#pragma once

#include <string>
#include <string_view>

namespace cordon::ecosystems {

/// The line that names the cause, if there is one, and a next step.
std::string explain_failure(std::string_view ecosystem, std::string_view output,
                            bool allows_source);

}  // namespace cordon::ecosystems
