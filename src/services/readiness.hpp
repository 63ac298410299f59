// What to wait for before a service counts as ready. Pure.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "policy/facts.hpp"
#include "project/config.hpp"

namespace cordon::services {

/// In this order.
struct Readiness {
  std::vector<std::uint16_t> ports;
  std::vector<std::string> command;
  /// The official database images first run a server without a port, which answers such a command.
  /// These are awaited for a while, and may stay closed.
  std::vector<std::uint16_t> likely_ports;

  std::string command_name;  ///< For messages.
  std::chrono::milliseconds each_try{};
  std::chrono::milliseconds timeout{};
};

/// Where a profile may say at which port it reaches a service: its commands, and its variables as
/// NAME=VALUE. `env` is that of its cell.
std::vector<std::string> texts_of(const project::Profile& profile, const Environment& env);

Readiness readiness_of(const project::Service& service, const policy::ImageFacts& image,
                       const std::vector<std::string>& texts);

}  // namespace cordon::services
