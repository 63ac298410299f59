// Explaining a tool that the host has and the sandbox lacks.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace cordon::verification {

/// The program that a shell, make or env said it could not find. Pure.
std::optional<std::string> missing_program(std::string_view output);

/// How to bring the host's `program` into the sandbox. Empty if the host lacks it too.
std::optional<std::string> advice_for_program(const std::string& program,
                                              const std::filesystem::path& workspace);

/// Advice for a failed command with this output, or nothing.
std::optional<std::string> tool_advice(std::string_view output,
                                       const std::filesystem::path& workspace);

}  // namespace cordon::verification
