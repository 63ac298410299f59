// The caller's side of detached runs and warm sandboxes.
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "backend/container.hpp"
#include "background/connection.hpp"
#include "background/owner.hpp"
#include "host/environment.hpp"
#include "host/files.hpp"
#include "host/stop.hpp"
#include "journal/reader.hpp"
#include "os/proc.hpp"
#include "policy/validate.hpp"
#include "sandbox/launch.hpp"

#include "text/strings.hpp"

namespace cordon {
namespace {

using namespace std::chrono_literals;
using background::Connection;
using journal::Entry;
using journal::Kind;
using os::Clock;

Detached spawn_owner(std::filesystem::path executable, background::Charter charter,
                     const std::vector<int>& descriptors, const std::stop_token& stop) {
  if (executable.empty()) executable = host::find_program("cordon").value_or("");
  if (executable.empty())
    throw Refusal(Code::start_failed, "the cordon executable is not on PATH",
                  "name it in the options");
  if (stop.stop_requested()) throw Interrupted();
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    os::throw_errno("socketpair");
  os::Fd theirs(ends[1]);
  Connection connection{os::Fd(ends[0])};
  // It forks and exits, so the owner is not a child of this program.
  host::Process(
      {.argv = {std::filesystem::absolute(executable), background::owner_subcommand}, .cwd = "."},
      {.in = theirs.get()})
      .wait_until(Clock::now() + 20s);
  theirs.reset();

  charter.id = host::new_id();
  const auto answer = connection.send_call(protocol::encode(charter), descriptors)
                          ? connection.receive_result({}, stop)
                          : std::nullopt;
  if (answer && std::holds_alternative<Exited>(answer->ending))
    return {charter.id, answer->warnings};
  if (answer && std::holds_alternative<NotStarted>(answer->ending))
    throw Refusal(std::get<NotStarted>(answer->ending).reason);
  if (answer) throw Interrupted();
  // The entry is complete before the command is sent. With one, the command may have run.
  if (charter.request &&
      std::filesystem::exists(journal::entries_folder() / charter.id / journal::names::meta)) {
    return {charter.id, {"its owner went away during the start"}};
  }
  throw Refusal(Code::start_failed, "the background process went away",
                "check that the executable is Cordon " CORDON_VERSION);
}

/// A stopped owner reads no request. It is the one process that has the control pipe open for
/// reading.
void resume_owner(const Entry& entry) {
  const auto control = host::status_of(entry.folder() / journal::names::control);
  if (!control) return;
  std::error_code gone;
  for (const auto& process : std::filesystem::directory_iterator("/proc", gone)) {
    const auto pid = to_number<pid_t>(process.path().filename().native());
    if (!pid || !os::process_status(*pid).value_or(os::ProcessStatus()).stopped) continue;
    for (const auto& fd : std::filesystem::directory_iterator(process.path() / "fd", gone)) {
      struct stat link {};
      const auto file = host::status_of(fd.path());
      // The mode of the link itself says how the descriptor was opened.
      if (file && file->st_dev == control->st_dev && file->st_ino == control->st_ino &&
          ::lstat(fd.path().c_str(), &link) == 0 && (link.st_mode & S_IRUSR) != 0)
        ::kill(*pid, SIGCONT);
    }
  }
}

/// Asks the owner to stop. If it does not answer, the container is removed without its help.
void stop_owner(const Entry& entry) {
  entry.request_stop();
  if (entry.wait_for_end(Clock::now() + 500ms)) return;
  resume_owner(entry);
  if (entry.wait_for_end(Clock::now() + 15s)) return;
  const SandboxReport& sandbox = entry.meta().if_lost.sandbox;
  using EngineKind = policy::EngineFacts::Kind;
  const bool removed =
      !sandbox.engine.empty() &&
      backend::force_remove(
          {.kind = sandbox.engine == "podman" ? EngineKind::podman : EngineKind::docker,
           .program = entry.meta().engine_program},
          sandbox.id) == Cleanup::confirmed;
  if (entry.wait_for_end(Clock::now() + 60s)) return;
  throw Refusal(Code::engine_unreachable,
                cat("its background process does not answer, and its container was ",
                    removed ? "removed" : "not seen to go"),
                "end that process, then run 'cordon gc'");
}

os::Fd memory_file(std::string_view bytes) {
  os::Fd file = os::checked(::memfd_create("input", MFD_CLOEXEC), "memfd_create");
  os::write_all(file.get(), bytes, "cannot store the input");
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

Connection call_warm(const std::string& id, const Request& request, const Io& io) {
  os::Fd socket =
      journal::is_id(id) ? background::connect_in(journal::entries_folder() / id) : os::Fd();
  const Refusal gone(Code::start_failed, "the warm sandbox is no longer open", "open a new one");
  if (!socket || !background::peer_is_same_user(socket.get())) {
    const Entry must_exist(id, Kind::sandbox);
    throw Refusal(gone);
  }
  const auto* bytes = std::get_if<std::string>(&io.input);
  const os::Fd stored = bytes != nullptr ? memory_file(*bytes) : os::Fd();
  std::vector<int> descriptors;
  if (stored) descriptors.push_back(stored.get());
  if (const auto* input = std::get_if<Descriptor>(&io.input)) descriptors.push_back(input->fd);
  const background::Call call{request, !descriptors.empty(), io.out.has_value(), io.err.has_value(),
                              io.on_output || io.on_started};
  if (io.out) descriptors.push_back(io.out->fd);
  if (io.err) descriptors.push_back(io.err->fd);
  Connection connection(std::move(socket));
  if (!connection.send_call(protocol::encode(call), descriptors)) throw Refusal(gone);
  return connection;
}

}  // namespace

Expected<Detached> start_detached(const Policy& policy, const Request& request,
                                  const DetachOptions& options, const std::stop_token& stop) {
  return guarded([&] {
    policy::resolve(sandbox::policy_for(policy, request));
    if (options.max_journal.count == 0)
      throw Refusal(Code::invalid_request, "max-journal: must be more than zero",
                    "correct that option");
    return spawn_owner(options.executable,
                       {.policy = policy,
                        .request = request,
                        .max_journal = options.max_journal,
                        .result_file = options.result_file},
                       options.input ? std::vector{options.input->fd} : std::vector<int>(), stop);
  });
}

Expected<Detached> open_warm(const Policy& policy, const WarmOptions& options,
                             const std::stop_token& stop) {
  return guarded([&] {
    policy::resolve(policy);
    if (options.idle_timeout <= 0ms || options.idle_timeout > 24h * 3650) {
      throw Refusal(Code::invalid_request,
                    "idle-timeout: must be longer than zero, and at most 3650d",
                    "correct that option");
    }
    return spawn_owner(options.executable, {.policy = policy, .idle_timeout = options.idle_timeout},
                       {}, stop);
  });
}

Expected<std::optional<Result>> read_journal(const std::string& id, const ReadOptions& options,
                                             const std::function<bool(std::string_view)>& on_bytes,
                                             const std::stop_token& stop) {
  return guarded([&] { return journal::read(Entry(id, Kind::run), options, on_bytes, stop); });
}

Expected<std::optional<Result>> wait_detached(const std::string& id, const std::stop_token& stop) {
  return guarded([&] {
    const Entry entry(id, Kind::run);
    return entry.wait_for_end(os::never, host::StopFd(stop).get()) ? std::optional(entry.result())
                                                                   : std::nullopt;
  });
}

Expected<Result> kill_detached(const std::string& id) {
  return guarded([&] {
    const Entry entry(id, Kind::run);
    stop_owner(entry);
    return entry.result();
  });
}

Expected<Cleanup> close_warm(const std::string& id) {
  return guarded([&] {
    const Entry entry(id, Kind::sandbox);
    stop_owner(entry);
    // The owner removes its entry when it has seen the container go.
    return std::filesystem::remove_all(entry.folder()) == 0 ? Cleanup::confirmed
                                                            : Cleanup::unconfirmed;
  });
}

Result run_in(const std::string& id, const Request& request, const Io& io,
              const std::stop_token& stop) {
  std::optional<Connection> connection;
  try {
    // The owner checks it against the real policy.
    policy::validate(request, {.limits = {.timeout = std::chrono::milliseconds::max()}});
    if (stop.stop_requested()) throw Interrupted();
    connection.emplace(call_warm(id, request, io));
  } catch (const std::exception& error) {
    return {.ending = ending_of(error)};
  }
  const auto answer = guarded([&] { return connection->receive_result(io, stop); });
  if (answer && *answer) return **answer;
  return {.ending =
              Lost{answer ? "the process that owns the sandbox went away" : answer.error().message},
          .sandbox = {.cleanup = Cleanup::unconfirmed}};
}

}  // namespace cordon
