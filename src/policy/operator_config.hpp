#pragma once

#include <string_view>

#include "cordon/policy.hpp"

namespace cordon::policy {

/// `policy` with the settings of the operator's config file applied. Pure; throws
/// document::Invalid.
Policy apply_operator_config(Policy policy, std::string_view file_content);

}  // namespace cordon::policy
