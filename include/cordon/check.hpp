// A project's own policy scripts, run in the sandbox. Only data comes back.
#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cordon/verify.hpp"

namespace cordon {

struct CheckOptions {
  /// What each check gets on its stdin: at most 256 MiB.
  Stdin input{};
  std::string env_name{};  ///< The value of CORDON_ENV.
  ConfigSource config{};
  DependencyOptions dependencies{};
  std::optional<std::chrono::milliseconds> overall_timeout{};  ///< For all checks together.
};

struct Diagnostic {
  enum class Severity { error, warning, info };
  std::string check;  ///< The name in .cordon.yml. The other members are that check's words.
  std::string check_id;
  Severity severity = Severity::error;
  std::string message;
  std::optional<std::string> entity;
  std::optional<std::string> file;
  std::optional<std::uint32_t> line;
};

struct CheckReport {
  /// `error`: a check ran and gave no valid answer.
  enum class Status { pass, fail, error, not_run };
  Status status = Status::not_run;
  std::optional<Basis> basis;  ///< Set for not_run.
  std::optional<Reason> reason;
  std::string detail;
  /// At most 20,000 and 4 MiB of them, errors before others. The status counts them all.
  std::vector<Diagnostic> diagnostics;
  std::vector<std::string> warnings;
};

std::string_view to_string(Diagnostic::Severity severity);
std::string_view to_string(CheckReport::Status status);

/// Whatever the policy allows, checks get no network and can write nothing on the host.
CheckReport check(const Policy& policy, const CheckOptions& options = {},
                  const std::stop_token& stop = {});

/// 0, 1, 2 or 125.
int exit_status(const CheckReport& report);
std::string to_json(const CheckReport& report);
std::string to_sarif(const CheckReport& report);

}  // namespace cordon
