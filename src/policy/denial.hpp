#pragma once

#include <optional>

#include "cordon/result.hpp"

namespace cordon::policy {

/// What the sandbox denied in this run; a hint is given only for these.
struct Restrictions {
  bool filesystem = false;
  bool network = false;
  bool spawn = false;
};

/// A hint, only for a non-zero exit whose stderr has wording that the sandbox really causes.
std::optional<Denial> guess_denial(const Ending& ending, const Captured& err,
                                   Restrictions in_force);

/// One line that explains a hint, and does not suggest widening access.
std::string_view explain(Denial denial);

}  // namespace cordon::policy
