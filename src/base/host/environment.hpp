// This process's variables and its user's folders.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cordon/policy.hpp"

namespace cordon::host {

/// A variable that is set but empty counts as unset.
std::optional<std::string> variable(const char* name);
Environment all_variables();

std::optional<std::filesystem::path> home_folder();

/// Cordon's own folders, by the XDG rules. These calls create nothing.
std::optional<std::filesystem::path> config_folder();
std::optional<std::filesystem::path> config_file();
std::filesystem::path state_folder();

/// Creates it, private to the user. Falls back to the temporary folder if the home is unusable.
std::filesystem::path cache_folder();

/// The three folders as the variables name them, links and all, and the cache that is in use.
std::vector<std::filesystem::path> own_folders();

/// Random, 16 hex digits.
std::string new_id();

/// Names this process so that another can tell later whether it still lives.
std::string process_token();
/// One that counts as dead only in this network namespace, where an os::hold_name() can be seen.
/// Release 1 never takes it for dead.
std::string process_token_with_network();
/// True only if the token is this user's, on this machine, and its process has certainly ended.
bool is_dead_process_of_this_user(const std::string& token);

}  // namespace cordon::host
