// The image to fetch on, where nobody names one.
#pragma once

#include "backend/engine/engines.hpp"
#include "ecosystems/recipe.hpp"

namespace cordon::environment {

/// The recipe's own or, for several, one that is made of them all. It pulls those that are missing.
/// Throws a Refusal.
std::string default_base(const Policy& policy, const backend::EngineFacts& engine,
                         const std::vector<ecosystems::Recipe>& recipes,
                         const std::stop_token& stop);

}  // namespace cordon::environment
