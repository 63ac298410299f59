#include "base/model/refusal.hpp"

namespace cordon {

Reason reason_of(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return refusal->reason();
  if (dynamic_cast<const Interrupted*>(&error) != nullptr) {
    return {Code::start_failed, error.what(), "try again"};
  }
  return {Code::start_failed, error.what(), "run 'cordon doctor' to find the cause"};
}

Ending ending_of(const std::exception& error) {
  if (dynamic_cast<const Interrupted*>(&error) != nullptr) return Cancelled{};
  return NotStarted{reason_of(error)};
}

}  // namespace cordon
