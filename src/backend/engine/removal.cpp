#include "backend/engine/removal.hpp"

#include <csignal>
#include <filesystem>
#include <map>
#include <thread>

#include "backend/engine/argv.hpp"
#include "backend/engine/engines.hpp"
#include "backend/engine/replies.hpp"
#include "base/document/value.hpp"
#include "base/host/environment.hpp"
#include "base/os/proc.hpp"
#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"

namespace cordon::backend {
namespace {

using os::Clock;

/// Podman's list fails if any volume goes while it is made, as those of other runs do.
host::Completed ask_for_list(const EngineFacts& engine, ListOf what,
                             const host::CaptureOptions& options) {
  for (int tries = 1;; ++tries) {
    host::Completed listed = ask(engine, list_arguments(engine, what), options);
    if (listed.ok() || !says_no_such_volume(listed.err) || tries == 10) return listed;
  }
}

struct Stray {
  std::string run_id;
  os::Fd process;
  host::Argv deletion;  ///< Of the state and the cgroups that its runtime has made.
};

std::string value_of(const Argv& argv, const char* flag) {
  const auto found = std::find(argv.begin(), argv.end(), flag);
  return argv.end() - found > 1 ? found[1] : std::string();
}

/// Empty unless `pid` is the conmon of a container of Cordon's whose folder has been deleted. The
/// engine's list could not tell, since a conmon may belong to another store.
std::string removed_run_of(pid_t pid) {
  // A sandboxed command has this user too, and can give itself any name and arguments.
  if (!contains(os::name_of(pid), "conmon") || !os::has_own_user_and_pids(pid)) return {};
  const Argv argv = os::arguments_of(pid);
  const std::string name = value_of(argv, "-n");
  const std::string prefix = container_name("");
  const std::filesystem::path bundle = value_of(argv, "-b");  // STORE/ID/userdata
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
    if (argv.empty() || has_item(argv, "cleanup")) continue;
    const Argv monitor = os::arguments_of(status->parent);
    strays.push_back({monitors[status->parent],
                      std::move(process),
                      {value_of(monitor, "-r"), "delete", "--force", value_of(monitor, "-c")}});
  }
  return strays;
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
      succeeds(
          [&] { host::capture({.argv = stray.deletion}, {.timeout = host::probe_time() / 4}); });
    }
  }
}

void delete_lost_states(const EngineFacts& engine, const Policy& policy) {
  if (engine.kind != EngineFacts::Kind::podman || engine.through_service) return;
  const std::string& name = engine.runtime_for(policy);
  if (!is_one_of(base_name(name), {"runc", "crun"})) return;
  const auto program = name.starts_with('/') ? name : host::find_program(name);
  const auto call = [&](host::Argv arguments) {
    arguments.insert(arguments.begin(), program.value());
    return host::capture({.argv = arguments}, {.timeout = host::probe_time() / 4}).out;
  };
  succeeds([&] {
    const document::Value states = document::parse(call({"list", "--format=json"}));
    for (const document::Value& state : states.items()) {
      const std::string id = state["id"].text();
      if (state["status"].text() == "stopped" && !std::filesystem::exists(state["bundle"].text()) &&
          contains(call({"state", id}), own_annotation))
        call({"delete", "--force", id});
    }
  });
}

}  // namespace cordon::backend
