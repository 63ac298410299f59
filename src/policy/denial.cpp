#include "policy/denial.hpp"

#include "base/text/strings.hpp"

namespace cordon::policy {
namespace {

bool mentions_spawning(std::string_view text) {
  if (contains_any(text, {"cannot fork", "can't fork", "fork failed"})) return true;
  // EPERM alone has many causes, so it counts only next to the name of a call that spawns.
  return contains_any(text, {"operation not permitted", "eperm"}) &&
         contains_any(text, {"fork", "spawn", "subprocess.py", "cannot run program"});
}

}  // namespace

std::optional<Denial> guess_denial(const Ending& ending, const Captured& err,
                                   Restrictions in_force) {
  const auto* exited = std::get_if<Exited>(&ending);
  if (exited == nullptr || exited->code == 0) return std::nullopt;
  const std::string text = lowercase(cat(err.head, '\n', err.tail));
  if (in_force.filesystem && contains_any(text, {"read-only file system", "erofs:", "'erofs'"})) {
    return Denial::filesystem;
  }
  if (in_force.network &&
      contains_any(text, {"network is unreachable", "network unreachable", "enetunreach",
                          "temporary failure in name resolution", "temporary failure resolving",
                          "could not resolve host", "eai_again"})) {
    return Denial::network;
  }
  if (in_force.spawn && mentions_spawning(text)) return Denial::spawn;
  return std::nullopt;
}

std::string_view explain(Denial denial) {
  switch (denial) {
    case Denial::filesystem:
      return "it tried to write to a read-only path; /tmp and $HOME are writable";
    case Denial::network: return "it tried to use the network in a way that the sandbox denies";
    case Denial::spawn: return "it tried to start a process, which the sandbox denies";
  }
  return {};
}

}  // namespace cordon::policy
