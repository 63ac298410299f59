// How long Cordon waits for others. Tests shorten these through two variables.
#pragma once

#include <chrono>

#include "base/host/environment.hpp"
#include "base/text/units.hpp"

namespace cordon::host {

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
