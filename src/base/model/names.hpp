// The spelling of each enumeration, in the order of its values. It serves printing and parsing.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/text/strings.hpp"
#include "cordon/result.hpp"

namespace cordon {

template <class Enum>
struct Names;

template <>
struct Names<Code> {
  static constexpr std::array all{
      "invalid-request",       "policy-invalid",      "policy-denied", "engine-missing",
      "engine-unreachable",    "engine-denied",       "image-missing", "image-refused",
      "start-failed",          "workspace-invisible", "not-enforced",  "command-not-found",
      "command-not-executable"};
};
template <>
struct Names<Mode> {
  static constexpr std::array all{"read-only", "scratch", "workspace-write", "danger-full-access"};
};
template <>
struct Names<Network> {
  static constexpr std::array all{"none", "bridge", "host"};
};
template <>
struct Names<Pull> {
  static constexpr std::array all{"never", "missing"};
};
template <>
struct Names<WorkspacePath> {
  static constexpr std::array all{"/workspace", "host"};
};
template <>
struct Names<Enforcement> {
  static constexpr std::array all{"full", "partial", "none"};
};
template <>
struct Names<Denial> {
  static constexpr std::array all{"filesystem", "network", "spawn"};
};
template <>
struct Names<Cleanup> {
  static constexpr std::array all{"confirmed", "unconfirmed"};
};
template <>
struct Names<Limit> {
  static constexpr std::array all{"pids", "memory", "disk", "timeout", "output"};
};

template <class Enum>
std::string_view name_of(Enum value) {
  return Names<Enum>::all.at(static_cast<std::size_t>(value));
}

template <class Enum>
std::optional<Enum> from_name(std::string_view name) {
  for (std::size_t i = 0; i < Names<Enum>::all.size(); ++i) {
    if (lowercase(name) == Names<Enum>::all[i]) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

/// For a message about a wrong value. None ever suggests leaving the sandbox.
template <class Enum>
std::string choices() {
  return replace_all(join(Names<Enum>::all, ", "), ", danger-full-access", "");
}

/// Nobody has seen the sandbox go, and no pool is seeing to it.
inline bool may_be_left(const SandboxReport& report) {
  return report.cleanup == Cleanup::unconfirmed && !report.removal_pending;
}

/// "1000:1000"
std::string to_string(const User& user);

/// "SIGSEGV", or "SIG40" for a signal without a name.
std::string signal_name(int signal);

}  // namespace cordon
