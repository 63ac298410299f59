// Finding and removing an engine's containers and volumes by their run ids.
#pragma once

#include "backend/backend.hpp"

namespace cordon::backend {

/// One for each run. Throws a Refusal if the engine does not answer.
std::vector<Listed> list_in_engine(const policy::EngineFacts& engine, const std::stop_token& stop);

/// True once the engine lists neither the container nor a volume of it. Bounded in time.
bool remove_from_engine(const policy::EngineFacts& engine, const std::string& id);

}  // namespace cordon::backend
