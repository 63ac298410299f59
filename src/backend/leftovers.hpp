// Containers and volumes whose Cordon died before it had seen them go.
#pragma once

#include <filesystem>
#include <thread>

#include "backend/backend.hpp"

namespace cordon::backend {

/// A container carries the name of the process that started it. For as long as any process has this
/// open, it is no leftover even if that one is dead.
os::Fd keep_in_use(const std::string& id);

struct Leftover {
  std::string name;
  Cleanup cleanup = Cleanup::unconfirmed;
};
/// Removes what a dead process of this user's owned, and ends stray starts.
std::vector<Leftover> remove_leftovers(Backend& holder);

/// Notes on disk that a container may exist. Beside its start, it looks for the notes of dead
/// processes, and asks the engine only if it finds one, or once an hour.
class LeftoverWatch {
 public:
  LeftoverWatch(const policy::EngineFacts& engine, const std::string& id);
  void container_has_gone() const;

 private:
  std::filesystem::path note_;
  std::jthread collector_;  ///< A stop ends its search, but no removal.
};

}  // namespace cordon::backend
