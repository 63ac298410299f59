#include "base/host/environment.hpp"

#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/host/files.hpp"
#include "base/os/proc.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): macOS declares it nowhere.

namespace cordon::host {
namespace {

std::optional<fs::path> absolute_variable(const char* name) {
  const auto value = variable(name);
  if (!value || !value->starts_with('/')) return std::nullopt;
  return *value;
}

std::optional<fs::path> xdg_folder(const char* name, const char* below_home) {
  if (const auto base = absolute_variable(name)) return *base / "cordon";
  if (const auto home = home_folder()) return *home / below_home / "cordon";
  return std::nullopt;
}

fs::path temporary_folder(std::string_view kind) {
  return absolute_variable("TMPDIR").value_or("/tmp") / cat("cordon-", kind, "-", ::geteuid());
}

/// A daemon may serve several machines, and several containers that each run Cordon. Tests that
/// share an engine pass for machines of their own.
std::string machine_name() {
  if (const auto label = variable("CORDON_TEST_LABEL")) return *label;
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return content_hash(cat(os::read_pseudo_file("/etc/machine-id"), name.data())).substr(0, 12);
}

}  // namespace

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool is_linux() {
#ifdef __linux__
  return !variable("CORDON_TEST_AS_MACOS");
#else
  return false;
#endif
}

Environment all_variables() {
  Environment all;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos)
      all.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return all;
}

std::optional<fs::path> home_folder() {
  return absolute_variable("HOME");
}

std::optional<fs::path> config_folder() {
  return xdg_folder("XDG_CONFIG_HOME", ".config");
}

std::optional<fs::path> config_file() {
  const auto folder = config_folder();
  return folder ? std::optional(*folder / "config.yml") : std::nullopt;
}

fs::path state_folder() {
  const auto folder = xdg_folder("XDG_STATE_HOME", ".local/state");
  if (!folder) return temporary_folder("state");
  // CI jobs often run under a uid whose home is missing or read-only.
  fs::path nearest = *folder;
  while (::access(nearest.c_str(), F_OK) != 0 && errno == ENOENT) nearest = nearest.parent_path();
  const bool can_be_made = nearest == *folder || ::access(nearest.c_str(), W_OK) == 0;
  return can_be_made || absolute_variable("XDG_STATE_HOME") ? *folder : temporary_folder("state");
}

fs::path cache_folder() {
  if (const auto folder = xdg_folder("XDG_CACHE_HOME", ".cache")) {
    try {
      return make_private_folder(*folder);
    } catch (const std::system_error&) {
      // CI jobs often run under a uid whose home is missing or read-only.
    }
  }
  return make_private_folder(temporary_folder("cache"));
}

std::vector<fs::path> own_folders() {
  std::vector<fs::path> folders{cache_folder(), state_folder()};
  for (const auto& folder : {config_folder(), xdg_folder("XDG_CACHE_HOME", ".cache")}) {
    if (folder && *folder != folders[0]) folders.push_back(*folder);
  }
  return folders;
}

std::string new_id() {
  std::array<char, 8> bytes{};
  if (::getentropy(bytes.data(), bytes.size()) != 0) os::throw_errno("getentropy");
  return to_hex({bytes.data(), bytes.size()});
}

std::string process_token() {
  const auto status = os::process_status(::getpid());
  return cat(::geteuid(), ":", machine_name(), ":", os::boot_id(), ":", os::namespace_id("pid"),
             ":", ::getpid(), ":", status ? status->start_time : 0);
}

std::string process_token_with_network() {
  return cat(process_token(), ":", os::namespace_id("net"));
}

bool is_dead_process_of_this_user(const std::string& token) {
  const auto parts = split(token, ':');
  if (parts.size() < 6 || parts[0] != cat(::geteuid()) || parts[1] != machine_name()) return false;
  if (parts[2] != os::boot_id()) return true;
  // A pid of another namespace cannot be looked up from here.
  if (parts[3] != cat(os::namespace_id("pid"))) return false;
  if (parts.size() > 6 && parts[6] != cat(os::namespace_id("net"))) return false;
  const auto pid = to_number<pid_t>(parts[4]);
  if (!pid) return false;
  const auto status = os::process_status(*pid);
  return !status || status->zombie || parts[5] != cat(status->start_time);
}

}  // namespace cordon::host
