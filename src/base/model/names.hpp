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
/// Give an enumeration its own, or else a Names with the array `all`.
template <class Enum>
inline constexpr auto spellings = Names<Enum>::all;

template <>
inline constexpr auto spellings<Code> =
    std::array{"invalid-request",       "policy-invalid",      "policy-denied", "engine-missing",
               "engine-unreachable",    "engine-denied",       "image-missing", "image-refused",
               "start-failed",          "workspace-invisible", "not-enforced",  "command-not-found",
               "command-not-executable"};
template <>
inline constexpr auto spellings<Mode> =
    std::array{"read-only", "scratch", "workspace-write", "danger-full-access"};
template <>
inline constexpr auto spellings<Network> = std::array{"none", "bridge", "host"};
template <>
inline constexpr auto spellings<Pull> = std::array{"never", "missing"};
template <>
inline constexpr auto spellings<WorkspacePath> = std::array{"/workspace", "host"};
template <>
inline constexpr auto spellings<Enforcement> = std::array{"full", "partial", "none"};
template <>
inline constexpr auto spellings<Denial> = std::array{"filesystem", "network", "spawn"};
template <>
inline constexpr auto spellings<Cleanup> = std::array{"confirmed", "unconfirmed"};
template <>
inline constexpr auto spellings<Limit> = std::array{"pids", "memory", "disk", "timeout", "output"};

template <class Enum>
std::string_view name_of(Enum value) {
  return spellings<Enum>.at(static_cast<std::size_t>(value));
}

template <class Enum>
std::optional<Enum> from_name(std::string_view name) {
  for (std::size_t i = 0; i < spellings<Enum>.size(); ++i) {
    if (lowercase(name) == spellings<Enum>[i]) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

/// For a message about a wrong value. None ever suggests leaving the sandbox.
template <class Enum>
std::string choices() {
  return replace_all(join(spellings<Enum>, ", "), ", danger-full-access", "");
}

/// Nobody has seen the sandbox go, and no pool is seeing to it.
inline bool may_be_left(const SandboxReport& report) {
  return report.cleanup == Cleanup::unconfirmed && !report.removal_pending;
}

/// "1000:1000"
std::string to_string(const User& user);

/// "SIGSEGV", or "SIG40" for a signal without a name.
std::string signal_name(int signal);

/// A visitor for std::visit, made of one lambda for each alternative.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace cordon
