#include "backend/engine/stray_starts.hpp"

#include <csignal>
#include <filesystem>
#include <map>

#include "backend/engine/argv.hpp"
#include "base/host/timing.hpp"
#include "base/os/proc.hpp"
#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"

namespace cordon::backend {
namespace {

struct Stray {
  std::string run_id;
  os::Fd process;
};

/// Empty unless `pid` is the conmon of a container of Cordon's whose folder has been deleted. The
/// engine's list could not tell, since a conmon may belong to another store.
std::string removed_run_of(pid_t pid) {
  // A sandboxed command has this user too, and can give itself any name and arguments.
  if (!contains(os::name_of(pid), "conmon") || !os::has_own_user_and_pids(pid)) return {};
  const Argv argv = os::arguments_of(pid);
  const auto value_of = [&](const char* flag) {
    const auto found = std::find(argv.begin(), argv.end(), flag);
    return argv.end() - found > 1 ? found[1] : std::string();
  };
  const std::string name = value_of("-n");
  const std::string prefix = container_name("");
  const std::filesystem::path bundle = value_of("-b");  // STORE/ID/userdata
  const bool is_removed = os::exists_for(pid, bundle) == false &&
                          os::exists_for(pid, bundle.parent_path().parent_path()) == true;
  return is_removed && name.starts_with(prefix) ? name.substr(prefix.size()) : "";
}

std::vector<Stray> find_strays() {
  std::map<pid_t, std::string> monitors;
  for (const pid_t pid : os::all_processes()) {
    if (std::string id = removed_run_of(pid); !id.empty()) monitors[pid] = std::move(id);
  }
  std::vector<Stray> strays;
  if (monitors.empty()) return strays;
  for (const pid_t pid : os::all_processes()) {
    // Opened first, so that no later process with this pid gets the signal.
    os::Fd process = os::open_process(pid);
    const auto status = os::process_status(pid);
    if (!process || !status || status->zombie || !monitors.contains(status->parent)) continue;
    // That child is Podman, which may still be deleting a volume.
    const Argv argv = os::arguments_of(pid);
    if (!argv.empty() && !has_item(argv, "cleanup"))
      strays.push_back({monitors[status->parent], std::move(process)});
  }
  return strays;
}

}  // namespace

std::set<std::string> stray_starts() {
  std::set<std::string> ids;
  for (const Stray& stray : find_strays()) ids.insert(stray.run_id);
  return ids;
}

bool end_stray_start(const std::string& run_id) {
  const auto deadline = os::Clock::now() + host::probe_time() / 4;
  // The runtime may still be at work. Once it is killed, its children become conmon's.
  for (;;) {
    std::vector<Stray> strays = find_strays();
    std::erase_if(strays, [&](const Stray& stray) { return stray.run_id != run_id; });
    if (strays.empty()) return true;
    if (os::Clock::now() >= deadline) return false;
    for (const Stray& stray : strays) {
      os::signal_process(stray.process.get(), SIGKILL);
      os::wait_readable(stray.process.get(), deadline);
    }
  }
}

}  // namespace cordon::backend
