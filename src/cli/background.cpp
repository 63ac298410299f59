#include "cli/background.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "background/client.hpp"
#include "background/journal/entry.hpp"
#include "background/owner.hpp"
#include "background/sources.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "base/os/proc.hpp"
#include "base/os/socket.hpp"
#include "cli/output.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/subcommand.hpp"
#include "cli/terminal.hpp"
#include "policy/fork.hpp"

namespace cordon::cli {
namespace {

int owner_main(const Arguments& /*arguments*/) {
  // The caller waits for this process, and its child carries on as nobody's.
  Lingering lingering;
  os::Fd caller = os::duplicate(STDIN_FILENO);
  lingering.release(0);
  background::own(std::move(caller), lingering.stop());
  return 0;
}

volatile std::sig_atomic_t lingering_child = 0;

[[noreturn]] void stand_in_for(pid_t child, int socket) {
  lingering_child = child;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    std::signal(signal, [](int number) { ::kill(lingering_child, number); });
  os::wait_readable(socket, os::never);
  if (char status = 0; os::read_some(socket, {&status, 1}) == 1U)
    ::_exit(static_cast<unsigned char>(status));
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  ::_exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

}  // namespace

Subcommand owner_subcommand() {
  return {.name = background::owner_subcommand, .run = owner_main};
}

std::chrono::milliseconds read_lasting_timeout(const Arguments& arguments) {
  return arguments.duration("timeout").value_or(
      value_or_throw(load_operator_policy({.limits = {.timeout = detached_timeout}}))
          .limits.timeout);
}

Policy read_policy_of_fork(const background::Source& source, const Arguments& arguments) {
  for (const char* flag : {"profile", "build", "refresh", "base-image", "host-project"}) {
    if (arguments.has(flag))
      usage_error(cat("--", flag, ": a fork has its source's profile and packages"));
  }
  const Policy inherited = background::policy_of(source, value_or_throw(load_operator_policy()));
  Policy policy = inherited;
  if (arguments.has("allow-host") || arguments.has("allow-read"))
    policy.allow_host = policy.allow_read = {};
  if (arguments.has("secret")) policy.secrets.clear();
  policy = with_flags(policy, arguments);
  policy.workspace = host::real_path(policy.workspace).value_or(policy.workspace);
  // The source's own flags may be given again.
  policy.mounts.erase(
      policy.mounts.begin(),
      policy.mounts.begin() +
          (policy.mounts.size() > inherited.mounts.size() ? std::ssize(inherited.mounts) : 0));
  for (Mount& mount : policy.mounts) mount.source = std::filesystem::absolute(mount.source);
  if (policy.engine == "auto") policy.engine = inherited.engine;
  if (!inherited.image && policy.image == background::store_of(source.id).origin().image)
    policy.image.reset();
  policy::require_within(policy, background::store_of(source.id).origin().policy);
  return policy;
}

background::Job read_job(const Arguments& arguments,
                         const std::function<environment::Plan()>& read_own,
                         const std::stop_token& stop) {
  if (const auto name = arguments.text("name")) journal::require_free_name(*name);
  background::Job job;
  if (const auto from = arguments.text("from")) {
    const background::Source source = background::find_source(*from);
    job = background::job_from(source, read_policy_of_fork(source, arguments),
                               read_config_source(arguments), stop);
  } else {
    job.plan = read_own();
  }
  job.journaling.name = arguments.text("name").value_or("");
  job.lasting_timeout = read_lasting_timeout(arguments);
  return job;
}

void refuse_fixed_options(const Arguments& arguments, const std::vector<OptionGroup>& groups) {
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) {
      if (arguments.has(option.name) &&
          !is_one_of(option.name, {"env", "timeout", "no-spawn", "mode", "user"})) {
        throw Refusal(
            Code::policy_denied,
            cat("--", option.name, ": the policy of a warm sandbox was fixed when it was opened"),
            "leave that option out");
      }
    }
  }
}

Request read_warm_request(const Arguments& arguments, decltype(&read_request) read) {
  refuse_fixed_options(arguments, with_policy_options({}));
  const std::string id = arguments.text("in").value_or("");
  Request request = read(arguments, journal::Entry(id, journal::Kind::sandbox).meta().workspace);
  for (const auto& [name, value] : read_variables(arguments)) request.env[name] = value;
  if (const auto timeout = arguments.duration("timeout"))
    request.timeout = std::min(*timeout, request.timeout.value_or(*timeout));
  if (const auto mode = arguments.choice<Mode>("mode")) request.mode = mode;
  request.no_spawn = arguments.has("no-spawn");
  return request;
}

Result call_with_terminal(const std::string& id, const Request& request,
                          background::Purpose purpose, const Io& io, const std::stop_token& stop) {
  const HostTerminal terminal;
  purpose.terminal = HostTerminal::window();
  purpose.terminal_variables = HostTerminal::variables();
  Result result =
      background::call(id, request, purpose, HostTerminal::attached(io), stop, terminal.resizes());
  HostTerminal::restore_after(result);
  return result;
}

std::string read_id(const Arguments& arguments, std::size_t most) {
  if (arguments.operands(most).empty()) usage_error("an ID is needed");
  return journal::find_id(arguments.operands(most)[0]);
}

int announce(const Detached& detached, const Arguments& arguments,
             const std::function<void()>& end) {
  try {
    if (arguments.has("json")) {
      print_json({{"id", detached.id}, {"warnings", detached.warnings}});
    } else {
      for (const std::string& warning : detached.warnings) log::warn(warning);
      print_line(detached.id);
    }
  } catch (const OutputFailure& failure) {
    const auto ended = guarded([&] {
      end();
      return true;
    });
    throw OutputFailure(
        cat(failure.what(), "; ", detached.id, " had started, and ",
            ended ? "has been ended" : "could not be ended: " + ended.error().message));
  }
  return 0;
}

int cleanup_status(Cleanup cleanup) {
  if (cleanup == Cleanup::confirmed) return 0;
  log::warn("its container was not seen to go; 'cordon gc' removes what is left");
  return 1;
}

Lingering::Lingering() : inherited_(os::open_descriptors()) {
  std::erase_if(inherited_, [](int fd) { return ::fcntl(fd, F_GETFD) != 0; });
  auto [parents, own] = os::socket_pair();
  const pid_t child = ::fork();
  if (child < 0) os::throw_errno("cannot fork");
  if (child > 0) {
    own.reset();
    stand_in_for(child, parents.get());
  }
  parent_ = std::move(own);
  stop_ = std::make_unique<host::EitherStop>(stop_on_signals(), std::stop_token());
  on_parents_death_.emplace(parent_.get(), os::peer_closed, *stop_);
}

void Lingering::release(int status) {
  on_parents_death_.reset();
  ::setsid();
  const os::Fd null = os::open_file("/dev/null", O_RDWR, "/dev/null");
  for (const int fd : inherited_) ::dup2(null.get(), fd);

  const char byte = static_cast<char>(status);
  os::write_some(parent_.get(), {&byte, 1});
}

}  // namespace cordon::cli
