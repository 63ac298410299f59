#pragma once

#include <map>
#include <string>

namespace cordon::supervisor {

/// In a fork that is root, and holds no descriptor of the supervisor's. `user` is a name, UID or
/// UID:GID. Adds HOME and USER where `env` lacks them. Returns an errno value, or 0.
int become_user(const std::string& user, std::map<std::string, std::string>& env);

}  // namespace cordon::supervisor
