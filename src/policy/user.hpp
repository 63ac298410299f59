// Who a command runs as.
#pragma once

#include "policy/facts.hpp"

namespace cordon::policy {

/// Takes the place of root.
inline constexpr User stand_in{1000, 1000};

User choose_user(const Policy& policy, const HostFacts& host, const EngineFacts& engine);

std::string user_name(User user);

/// /etc/passwd and /etc/group for a container, by path.
std::map<std::string, std::string> account_files(User user);

}  // namespace cordon::policy
