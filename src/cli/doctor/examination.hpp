// Asks each engine about itself, then tries each promise in a real sandbox.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "cordon/policy.hpp"
#include "policy/facts.hpp"

namespace cordon::doctor {

struct Finding {
  enum class Status { pass, warn, fail };
  std::string name;
  Status status = Status::pass;
  std::string detail;
  std::string fix;
};

struct EngineReport {
  std::string name;
  std::optional<policy::EngineFacts> facts;
  std::optional<Reason> unusable;
  std::string image;
  std::string image_id;
  std::vector<Finding> findings;
};

struct Report {
  std::vector<EngineReport> engines;
  std::optional<Reason> refusal;  ///< Nothing could be examined, as with a broken config file.

  /// At least one engine is usable, and no usable one failed a test.
  bool ok() const;
};

Report examine(const Policy& policy, const std::stop_token& stop);

std::string to_text(const Report& report);
std::string to_json(const Report& report);

}  // namespace cordon::doctor
