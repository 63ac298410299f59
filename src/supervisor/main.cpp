// The program that runs inside the container as PID 1, or on the host for danger-full-access. It
// serves commands over its stdin and stdout, and exits when its stdin closes.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <string_view>

#include "base/os/proc.hpp"
#include "base/os/socket.hpp"
#include "base/text/strings.hpp"
#include "protocol/connections.hpp"
#include "protocol/messages.hpp"
#include "supervisor/attest.hpp"
#include "supervisor/files.hpp"
#include "supervisor/filter.hpp"
#include "supervisor/guard.hpp"
#include "supervisor/name_server.hpp"
#include "supervisor/server.hpp"

namespace cordon::supervisor {
namespace {

// The other paths of the workspace, which are symbolic links to it.

bool make_link(const std::string& path, const std::string& target) {
  for (auto end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1))
    ::mkdir(path.substr(0, end).c_str(), 0755);
  return ::symlink(target.c_str(), path.c_str()) == 0;
}

bool leads_to(const std::string& path, const std::string& target) {
  struct stat reached {};
  struct stat meant {};
  return ::stat(path.c_str(), &reached) == 0 && ::stat(target.c_str(), &meant) == 0 &&
         reached.st_dev == meant.st_dev && reached.st_ino == meant.st_ino;
}

/// Makes those that the image does not bring. Returns the ones that do not lead to the workspace.
std::vector<std::string> make_aliases(const protocol::Setup& setup) {
  // A tmpfs takes the mode of the image's folder below it.
  for (const std::string& folder : setup.alias_folders) ::chmod(folder.c_str(), 0755);
  std::vector<std::string> missing;
  for (const std::string& alias : setup.aliases) {
    if (!leads_to(alias, setup.workspace) && !make_link(alias, setup.workspace))
      missing.push_back(alias);
  }
  for (const std::string& folder : setup.alias_folders) ::chmod(folder.c_str(), 0555);
  return missing;
}

// The sandbox's end of the connections that pass through the host.

/// On loopback a refusal comes within the call, so the other family can be tried at once.
os::Fd dial_loopback(const protocol::Listener& target) {
  using Addresses = std::vector<std::string>;
  for (const std::string& address :
       target.address.empty() ? Addresses{"127.0.0.1", "::1"} : Addresses{target.address}) {
    os::Fd socket = os::begin_connecting(address, target.port);
    if (socket && os::connection_error(socket.get()) == 0) return socket;
  }
  return {};
}

/// Listens where the setup says, and dials the ports that the host publishes.
protocol::Connections open_loopback(const protocol::Setup& setup, protocol::Outbox& outbox) {
  protocol::Connections connections(protocol::Connections::End::supervisor, outbox, dial_loopback);
  for (const protocol::Listener& wanted : setup.listeners) {
    os::Fd listener = os::listen_at(wanted.address, wanted.port);
    if (!listener && errno == EACCES) continue;  // A pod may keep the low ports for root.
    if (!listener) os::throw_errno(cat("cannot listen at ", wanted.address, " port ", wanted.port));
    connections.listen(std::move(listener), wanted);
  }
  return connections;
}

/// An engine can start a container whose client has already died, and never close its stdin.
constexpr std::chrono::seconds setup_patience{30};

protocol::Link take_channel() {
  os::Fd in = os::duplicate(STDIN_FILENO);
  os::Fd out = os::duplicate(STDOUT_FILENO);
  os::widen_pipe(in.get());
  os::widen_pipe(out.get());
  return {std::move(in), std::move(out)};
}

/// The host speaks first, since some back ends drop what is written before it has attached.
std::optional<protocol::Setup> greet(protocol::Link& link, os::Clock::time_point deadline) {
  const auto first = link.receive(deadline);
  if (!first) return std::nullopt;
  auto setup = first->as<protocol::Setup>();
  const protocol::Hello hello{.encrypts =
                                  !setup.waits_in_pool && (setup.is_logged || os::is_gvisor())};
  link.outbox().add(hello);
  if (hello.encrypts) link.outbox().encrypt(setup.key);
  return setup;
}

protocol::Attestation confine_and_attest(const protocol::Setup& setup) {
  // Measure first: loading a filter would make the engine's own look present.
  protocol::Attestation found = attest(setup);
  found.missing_aliases = make_aliases(setup);
  ::umask(setup.umask);
  found.filter_error =
      load_base_filter(setup, found.pids_limit.value_or(~0ULL) >= protocol::fewest_pids_for_guard);
  found.overlays_work =
      are_own_overlays(setup) && (!needs_help_to_rename(setup) || guard_can_help_commands());
  found.sockets_are_confined = setup.confines_sockets && sockets_are_confined();
  return found;
}

/// While a sandbox waited in a pool, the host may have replaced what it covers, or changed a limit.
protocol::Attestation attest_again(const protocol::Setup& setup,
                                   const protocol::Attestation& first) {
  protocol::Attestation found = attest(setup);
  found.engine_seccomp = first.engine_seccomp;
  found.filter_error = first.filter_error;
  found.missing_aliases = first.missing_aliases;
  found.open_fifos = first.open_fifos;
  found.overlays_work = first.overlays_work;
  return found;
}

std::optional<protocol::Accepted> ask_to_be_accepted(protocol::Link& link,
                                                     const protocol::Setup& setup,
                                                     const protocol::Attestation& attestation) {
  link.outbox().add(attestation);
  if (!setup.waits_in_pool) write_home_files(setup);
  const auto answer = link.receive();
  return answer ? std::optional(answer->as<protocol::Accepted>()) : std::nullopt;
}

void serve(protocol::Link& link, Role role, const OomScore& oom_score) {
  auto setup = greet(link, os::Clock::now() + setup_patience);
  if (!setup) return;
  std::optional<RootFolder> root;
  if (setup->has_root) root.emplace(setup->tracks_root);
  protocol::Attestation attestation;
  MountWatch mounts;
  if (role == Role::container) {
    mounts.start();
    attestation = confine_and_attest(*setup);
  }
  os::Fd fifo(::open(setup->fifo.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  os::Fd input_fifo(::open(setup->input_fifo.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (fifo) attestation.open_fifos.push_back(setup->fifo);
  if (input_fifo) attestation.open_fifos.push_back(setup->input_fifo);
  protocol::Connections connections = open_loopback(*setup, link.outbox());
  NameServer names(setup->name_server, connections, link.outbox());
  auto accepted = ask_to_be_accepted(link, *setup, attestation);
  if (!accepted) return;
  fill_volumes(*setup);
  if (!accepted->fifo_is_shared) fifo.reset();
  if (!accepted->input_fifo_is_shared) input_fifo.reset();
  protocol::Link input(std::move(input_fifo), {});
  if (setup->waits_in_pool) {
    setup = greet(link, os::never);
    accepted =
        setup ? ask_to_be_accepted(link, *setup, attest_again(*setup, attestation)) : std::nullopt;
    if (!setup || !accepted) return;
  }
  std::optional<DiskMeter> disk;
  StoredTree tree;
  if (!setup->volumes().empty()) {
    auto stored = receive_tree(link, fifo.get(), *setup, accepted->tracks_changes);
    if (!stored) return;
    tree = *std::move(stored);
    tree.root = root ? &*root : nullptr;
    if (setup->disk_limit)
      disk.emplace(setup->volumes(), tree.root, tree.shared.before,
                   *setup->disk_limit + accepted->borrowed_bytes, tree.size);
  }

  Server server({role, link, connections, names, input, setup->workspace, mounts, oom_score, tree,
                 fifo.get(), disk ? &*disk : nullptr});
  server.run();
  if (!setup->volumes().empty() && server.kill_everything()) discard_tree(*setup, tree);
}

int run(Role role) {
  // An engine might pass on what its client holds, such as the channel of a service's owner.
  for (const int fd : os::open_descriptors()) {
    if (fd > STDERR_FILENO) ::close(fd);
  }
  OomScore oom_score;
  if (role == Role::container) oom_score.open();
  // Commands run under the same uid. This closes /proc/1 and ptrace to them.
  if (::prctl(PR_SET_DUMPABLE, 0) != 0) os::throw_errno("cannot become non-dumpable");
  std::signal(SIGPIPE, SIG_IGN);
  protocol::Link link = take_channel();
  try {
    serve(link, role, oom_score);
  } catch (const std::exception& error) {
    link.outbox().add(protocol::Type::fault, error.what());
    link.flush(os::Clock::now() + std::chrono::seconds(2));
  }
  return 0;
}

}  // namespace

}  // namespace cordon::supervisor

// In a build with ASan: its search for leaks needs ptrace, which a non-dumpable process denies.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __lsan_is_turned_off() {
  return 1;
}

int main(int argc, char** argv) {
  using cordon::supervisor::Role;
  const std::string_view role = argc == 2 ? argv[1] : "";
  try {
    if (role == "container") return cordon::supervisor::run(Role::container);
    if (role == "host") return cordon::supervisor::run(Role::host);
    std::fputs("This program is part of Cordon, which starts it.\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cordon supervisor: %s\n", error.what());
  }
  return 1;
}
