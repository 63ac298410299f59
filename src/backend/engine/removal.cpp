#include "backend/engine/removal.hpp"

#include <set>
#include <thread>

#include "backend/engine/argv.hpp"
#include "backend/engine/engines.hpp"
#include "backend/engine/replies.hpp"
#include "base/host/timing.hpp"
#include "base/text/strings.hpp"

namespace cordon::backend {
namespace {

using namespace std::chrono_literals;
using os::Clock;

/// Podman's list fails if any volume goes while it is made, as those of other runs do.
host::Completed ask_for_list(const EngineFacts& engine, ListOf what,
                             const host::CaptureOptions& options) {
  for (int tries = 1;; ++tries) {
    host::Completed listed = ask(engine, list_arguments(engine, what), options);
    if (listed.ok() || !says_no_such_volume(listed.err) || tries == 10) return listed;
  }
}

}  // namespace

std::vector<Listed> list_in_engine(const EngineFacts& engine, const std::stop_token& stop) {
  std::vector<Listed> all;
  std::set<std::string> seen;
  for (const auto what : {ListOf::containers, ListOf::volumes}) {
    const auto listed = ask_for_list(engine, what, {.stop = stop});
    if (!listed.ok()) throw engine_fault(engine.program, listed);
    for (const Marked& found : parse_list(listed.out)) {
      // An image passes its labels on, so a container is Cordon's only if its name agrees.
      const std::string name = container_name(found.run_id);
      if ((what == ListOf::volumes || found.name == name) && seen.insert(found.run_id).second)
        all.push_back({found.run_id, name, found.owner});
    }
  }
  return all;
}

bool remove_from_engine(const EngineFacts& engine, const std::string& id) {
  const auto deadline = Clock::now() + host::probe_time() / 2;
  const auto in_time = [&] {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    return host::CaptureOptions{.timeout = std::max(left, host::probe_time() / 10)};
  };
  const auto ask_in_time = [&](const host::Argv& arguments) {
    return ask(engine, arguments, in_time());
  };
  const auto find_volumes = [&]() -> std::optional<std::vector<Marked>> {
    const auto listed = ask_for_list(engine, ListOf::volumes, in_time());
    auto volumes = parse_list(listed.out);
    std::erase_if(volumes, [&](const auto& volume) { return volume.run_id != id; });
    return listed.ok() ? std::optional(volumes) : std::nullopt;
  };
  // Podman forgets a volume before it deletes the files, so to kill it then would leave them for
  // good. An engine that has just listed the volume is not hung, and gets the time.
  const auto ask_to_delete = [&](const host::Argv& arguments) {
    return ask(engine, arguments, {.timeout = 30 * host::probe_time()});
  };
  const std::string container = container_name(id);
  const host::Argv removal = remove_arguments(engine, container);
  const bool has_volume = !find_volumes().value_or(std::vector<Marked>()).empty();
  // The engine's own removal may be under way, in which case this one fails and that one ends it.
  while ((has_volume ? ask_to_delete(removal) : ask_in_time(removal)).status) {
    const auto left = ask_in_time({"ps", "--all", "--quiet", "--filter=name=" + container});
    if (!left.ok()) break;
    if (trim(left.out).empty()) {
      const auto volumes = find_volumes();
      if (!volumes) break;
      if (volumes->empty()) return true;
      for (const auto& volume : *volumes) ask_to_delete({"volume", "rm", volume.name});
    }
    if (Clock::now() >= deadline) break;
    std::this_thread::sleep_for(50ms);
  }
  return false;
}

}  // namespace cordon::backend
