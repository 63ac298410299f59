// This process's variables and its user's folders.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/text/units.hpp"
#include "cordon/policy.hpp"

namespace cordon::host {

/// Elsewhere the engine is in a virtual machine, and no program of this machine runs in a sandbox.
bool is_linux();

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

/// How long Cordon waits for others. Tests shorten these through two variables.
inline std::chrono::milliseconds duration_from(const char* name, std::chrono::milliseconds usual) {
  const auto given = variable(name);
  return given ? parse_duration(*given).value_or(usual) : usual;
}

/// Between INT and TERM, and between TERM and KILL.
inline std::chrono::milliseconds stop_grace() {
  return duration_from("CORDON_TEST_GRACE", std::chrono::seconds(2));
}

/// For an engine's answer. The other waits for an engine are parts or multiples of it.
inline std::chrono::milliseconds probe_time() {
  return duration_from("CORDON_TEST_PROBE", std::chrono::seconds(20));
}

}  // namespace cordon::host
