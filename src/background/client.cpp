// The caller's side of detached runs and warm sandboxes.
#include "background/client.hpp"

#include "backend/backend.hpp"
#include "background/journal/reader.hpp"
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/host/log.hpp"
#include "base/host/stop.hpp"
#include "base/os/proc.hpp"
#include "base/os/socket.hpp"
#include "base/text/strings.hpp"
#include "policy/validate.hpp"
#include "sandbox/launch.hpp"

namespace cordon {
namespace {

using journal::Entry;
using journal::Kind;
using os::Clock;
using sandbox::Connection;

background::Journaling new_journal(const DetachOptions& options) {
  if (options.max_journal.count == 0)
    throw Refusal(Code::invalid_request, "max-journal: must be more than zero",
                  "correct that option");
  return {host::new_id(), options.max_journal,
          options.result_file.empty() ? options.result_file
                                      : std::filesystem::absolute(options.result_file),
          options.name};
}

void require_positive(const char* name, std::chrono::milliseconds time) {
  if (time > 0ms && time <= 24h * 3650) return;
  throw Refusal(Code::invalid_request, cat(name, ": must be longer than zero, and at most 3650d"),
                "correct that option");
}

Detached accepted(const Connection::Answer& answer, const std::string& id, bool is_a_command) {
  if (const auto* acceptance = std::get_if<sandbox::Acceptance>(&answer))
    return {id, acceptance->warnings};
  if (const auto* result = std::get_if<Result>(&answer)) {
    if (const auto* refused = std::get_if<NotStarted>(&result->ending))
      throw Refusal(refused->reason);
    throw Interrupted();
  }
  // The entry is complete before the command is sent. With one, the command may have run.
  if (is_a_command &&
      std::filesystem::exists(journal::entries_folder() / id / journal::names::meta))
    return {id, {"its owner went away during the start"}};
  throw Refusal(Code::start_failed, "the background process went away",
                "check that the executable is Cordon " CORDON_VERSION);
}

/// Asks the owner to stop. If it does not answer, the container is removed without its help.
void stop_owner(const Entry& entry) {
  entry.request_stop();
  if (entry.wait_for_end(Clock::now() + 500ms)) return;
  // A stopped owner reads no request. It is the one process that reads the control pipe.
  os::resume_readers_of(entry.folder() / journal::names::control);
  if (entry.wait_for_end(Clock::now() + 15s)) return;
  // Removing the container now would lose the changes that are on their way.
  if (host::status_of(entry.folder() / journal::names::closing) &&
      entry.wait_for_end(Clock::now() + sandbox::longest_file_work))
    return;
  const SandboxReport& sandbox = entry.meta().if_lost.sandbox;
  const bool removed =
      backend::from_journal(sandbox, entry.meta().engine_program)->remove_by_id(sandbox.id) ==
      Cleanup::confirmed;
  if (entry.wait_for_end(Clock::now() + 60s)) return;
  throw Refusal(Code::engine_unreachable,
                cat("its background process does not answer, and its container was ",
                    removed ? "removed" : "not seen to go"),
                "end that process, then run 'cordon gc'");
}

Connection call_warm(const std::string& named, const Request& request, const Io& io,
                     const std::stop_token& stop, const background::Purpose& purpose,
                     int resizes = -1) {
  // The owner checks it against the real policy.
  policy::validate(request,
                   {.limits = {.timeout = std::chrono::milliseconds::max()}, .root = true});
  if (stop.stop_requested()) throw Interrupted();
  const std::string id = journal::find_id(named);
  os::Fd socket = journal::is_id(id)
                      ? os::connect_in(journal::entries_folder() / id, journal::names::socket)
                      : os::Fd();
  const Refusal gone(Code::start_failed, "the warm sandbox is no longer open", "open a new one");
  if (!socket || !os::peer_is_same_user(socket.get())) {
    const Entry must_exist(id, Kind::sandbox);
    throw Refusal(gone);
  }
  const auto* bytes = std::get_if<std::string>(&io.input);
  const os::Fd stored = bytes != nullptr ? os::memory_file(*bytes) : os::Fd();
  std::vector<int> descriptors;
  if (stored) descriptors.push_back(stored.get());
  if (const auto* input = std::get_if<Descriptor>(&io.input)) descriptors.push_back(input->fd);
  const background::Call call{.request = request,
                              .purpose = purpose,
                              .has_input = !descriptors.empty(),
                              .has_out = io.out.has_value(),
                              .has_err = io.err.has_value(),
                              .has_resizes = resizes >= 0,
                              .wants_start = static_cast<bool>(io.on_started),
                              .wants_output = static_cast<bool>(io.on_output)};
  if (io.out) descriptors.push_back(io.out->fd);
  if (io.err) descriptors.push_back(io.err->fd);
  if (resizes >= 0) descriptors.push_back(resizes);
  if (purpose.tests >= 0) descriptors.push_back(purpose.tests);
  Connection connection(std::move(socket));
  if (!connection.send_call(protocol::encode(call), descriptors)) throw Refusal(gone);
  return connection;
}

}  // namespace

Expected<Detached> start_detached(const Policy& policy, const Request& request,
                                  const DetachOptions& options, const std::stop_token& stop) {
  return guarded([&] {
    policy::resolve(sandbox::policy_for(policy, request));
    std::optional<Connection> untied;
    return background::spawn(
        options.executable,
        background::Job{.plan = {policy}, .request = request, .journaling = new_journal(options)},
        options.input ? std::vector{options.input->fd} : std::vector<int>(), untied, stop);
  });
}

Expected<Detached> open_warm(const Policy& policy, const WarmOptions& options,
                             const std::stop_token& stop) {
  return guarded([&] {
    return background::open_untied(options.executable,
                                   {.plan = {policy},
                                    .journaling = {.name = options.name},
                                    .idle_timeout = options.idle_timeout,
                                    .lasting_timeout = options.lasting_timeout},
                                   stop);
  });
}

Expected<std::optional<Result>> read_journal(const std::string& id, const ReadOptions& options,
                                             const std::function<bool(std::string_view)>& on_bytes,
                                             const std::stop_token& stop) {
  return guarded([&] { return journal::read(Entry(id, Kind::run), options, on_bytes, stop); });
}

Expected<std::optional<Result>> wait_detached(const std::string& id, const std::stop_token& stop) {
  return wait_detached_for(id, std::chrono::milliseconds::max(), stop);
}

Expected<std::optional<Result>> wait_detached_for(const std::string& id,
                                                  std::chrono::milliseconds time,
                                                  const std::stop_token& stop) {
  return guarded([&] {
    const Entry entry(id, Kind::run);
    return entry.wait_for_end(os::deadline_in(time), host::StopFd(stop).get())
               ? std::optional(entry.result())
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

Expected<Detached> start_in(const std::string& id, const Request& request,
                            const DetachOptions& options, const std::stop_token& stop) {
  return guarded([&] {
    const background::Journaling journaling = new_journal(options);
    Connection connection =
        call_warm(id, request, {.input = options.input ? Stdin(*options.input) : Stdin()}, stop,
                  {.lasting = journaling});
    return accepted(connection.receive_answer({}, stop), journaling.id, true);
  });
}

Result run_in(const std::string& id, const Request& request, const Io& io,
              const std::stop_token& stop) {
  return background::call(id, request, {}, io, stop);
}

namespace background {

Result call(const std::string& id, const Request& request, const Purpose& purpose, const Io& io,
            const std::stop_token& stop, int resizes) {
  std::optional<Connection> connection;
  try {
    connection.emplace(call_warm(id, request, io, stop, purpose, resizes));
  } catch (const std::exception& error) {
    return {.ending = ending_of(error)};
  }
  const auto answer = guarded([&] { return connection->receive_answer(io, stop); });
  if (answer && std::holds_alternative<Result>(*answer)) return std::get<Result>(*answer);
  return {.ending =
              Lost{answer ? "the process that owns the sandbox went away" : answer.error().message},
          .sandbox = {.cleanup = Cleanup::unconfirmed}};
}

Detached spawn(std::filesystem::path executable, const Assignment& assignment,
               const std::vector<int>& descriptors, std::optional<Connection>& connection,
               const std::stop_token& stop) {
  if (executable.empty()) executable = host::find_program("cordon").value_or("");
  if (executable.empty())
    throw Refusal(Code::start_failed, "the cordon executable is not on PATH",
                  "name it in the options");
  if (stop.stop_requested()) throw Interrupted();
  auto [own, theirs] = os::socket_pair();
  connection.emplace(std::move(own));
  // It forks and exits, so what carries on is not a child of this program.
  host::Process({.argv = {std::filesystem::absolute(executable), owner_subcommand}, .cwd = "."},
                {.in = theirs.get()})
      .wait_until(Clock::now() + 20s);
  theirs.reset();
  const auto tell = [](Stream stream, std::string_view message) {
    stream == Stream::err ? log::info(message) : log::progress(message);
    return true;
  };
  const bool is_sent = connection->send_call(protocol::encode(assignment), descriptors);
  const auto answer =
      is_sent ? connection->receive_answer({.on_output = tell}, stop) : Connection::Answer();
  const Job* job = std::get_if<Job>(&assignment);
  return accepted(answer, job != nullptr ? job->journaling.id : "", job != nullptr && job->request);
}

Detached open_untied(const std::filesystem::path& executable, Job job,
                     const std::stop_token& stop) {
  policy::resolve(job.plan.policy);
  require_positive("idle-timeout", job.idle_timeout);
  if (job.lasting_timeout) require_positive("timeout", *job.lasting_timeout);
  job.journaling.id = host::new_id();
  std::optional<Connection> untied;
  return spawn(executable, job, {}, untied, stop);
}

TiedSandbox::TiedSandbox(const std::filesystem::path& executable, Job job,
                         const std::stop_token& stop) {
  policy::resolve(job.plan.policy);
  job.journaling.id = host::new_id();
  job.is_tied = true;
  opened_ = spawn(executable, job, {}, tie_, stop);
}

Result call_for_files(const std::string& id, const protocol::FileJob& job, const Io& io,
                      const std::stop_token& stop, const std::string& user) {
  return call(id, {.argv = {"files"}, .user = user}, {.files = job}, io, stop);
}

std::string ask(const std::string& id, const Purpose& purpose, const std::stop_token& stop) {
  const Result result = call(id, {.argv = {"ask"}}, purpose, {}, stop);
  if (result.succeeded()) return result.out.head;
  if (std::holds_alternative<Cancelled>(result.ending)) throw Interrupted();
  if (const auto* refused = std::get_if<NotStarted>(&result.ending)) throw Refusal(refused->reason);
  throw Refusal(Code::start_failed, "the call " + describe(result.ending),
                "'cordon ps' shows whether the sandbox is open");
}

void glance_at(const std::vector<std::string>& ids) {
  std::vector<Connection> asked;
  for (const std::string& id : ids)
    succeeds([&] {
      asked.push_back(call_warm(id, {.argv = {"glance"}}, {}, {}, {.kind = Purpose::Kind::glance}));
    });
  const auto deadline = Clock::now() + host::probe_time() / 10;
  for (const Connection& connection : asked) os::wait_readable(connection.fd(), deadline);
}

bool is_open(const std::string& id) {
  return call(id, {.argv = {"ping"}}, {.kind = Purpose::Kind::ping}, {}, {}).succeeded();
}

Cleanup TiedSandbox::close() {
  if (!tie_) return cleanup_;
  // Its entry may have gone already.
  succeeds([&] {
    const Entry entry(id(), Kind::sandbox);
    tie_.reset();
    entry.wait_for_end(Clock::now() + 2min);  // It may have many changes to fetch.
  });
  tie_.reset();
  const bool is_gone = !host::status_of(journal::entries_folder() / id());
  const auto closed = is_gone ? Expected<Cleanup>(Cleanup::confirmed) : close_warm(id());
  return cleanup_ = closed ? *closed : Cleanup::unconfirmed;
}

}  // namespace background

}  // namespace cordon
