#include "supervisor/child.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <map>
#include <string>
#include <system_error>

#include "base/os/proc.hpp"
#include "base/os/socket.hpp"
#include "base/text/strings.hpp"
#include "supervisor/filter.hpp"
#include "supervisor/user.hpp"

namespace cordon::supervisor {
namespace {

using Step = protocol::ExecFailed::Step;

bool exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

bool is_described(const std::string& terminal, std::map<std::string, std::string> env) {
  const std::string folders =
      cat(env["TERMINFO"], ':', env["HOME"], "/.terminfo:", env["TERMINFO_DIRS"],
          ":/etc/terminfo:/lib/terminfo:/usr/share/terminfo:/usr/lib/terminfo");
  return any_of(split(folders, ':'), [&](std::string_view folder) {
    return exists(cat(folder, '/', terminal.substr(0, 1), '/', terminal));
  });
}

/// The command's variables, with those that depend on what the image has.
std::map<std::string, std::string> variables_of(const protocol::Exec& exec) {
  auto env = exec.env;
  // The caller's terminal may be described only in the caller's home. All of today's act as xterm.
  if (exec.terminal && env.contains("TERM") && env["TERM"] != "dumb" &&
      !is_described(env["TERM"], env)) {
    for (const char* usual : {"xterm", "xterm-256color"}) {
      if (is_described(usual, env)) env["TERM"] = usual;
    }
  }
  // musl reads no /etc/ld.so.preload.
  if (exists(protocol::preload_path) && exists("/etc/alpine-release"))
    env.emplace("LD_PRELOAD", protocol::preload_path);
  return env;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Like execvp, but with the command's PATH and no shell for a file of unknown format.
int execute(const protocol::Exec& exec) {
  std::vector<std::string> arguments = exec.argv;
  auto variables =
      mapped(variables_of(exec), [](auto& one) { return cat(one.first, '=', one.second); });
  const auto argv = pointers_to(arguments);
  const auto envp = pointers_to(variables);

  const std::string& program = exec.argv.at(0);
  if (contains(program, "/")) {
    ::execve(program.c_str(), argv.data(), envp.data());
    return errno;
  }
  const auto path = exec.env.find("PATH");
  if (path == exec.env.end()) return ENOENT;
  int error = ENOENT;
  for (const auto folder : split(path->second, ':')) {
    const std::string candidate = cat(folder, '/', program);
    ::execve(candidate.c_str(), argv.data(), envp.data());
    if (errno != ENOENT && errno != ENOTDIR && errno != EACCES) return errno;
    // EACCES also comes from a folder on PATH that cannot be searched.
    if (errno == EACCES && ::access(candidate.c_str(), F_OK) == 0) error = EACCES;
  }
  return error;
}

int enter_workdir(const std::string& workspace, const std::string& workdir) {
  if (workdir.starts_with('/')) return ::chdir(workdir.c_str()) == 0 ? 0 : errno;
  std::array<char, PATH_MAX> reached{};
  if (::chdir(child_path(workspace, workdir).c_str()) != 0) return errno;
  if (::getcwd(reached.data(), reached.size()) == nullptr) return errno;
  return is_within(reached.data(), workspace) ? 0 : EXDEV;
}

/// The descriptors that a fork keeps.
struct Ends {
  std::array<int, 3> stdio;
  int exec_failure;
  int for_builtin;
};

/// For a fork that executes no program, and so would hold the channel and other commands' pipes.
void close_all_but(const std::vector<int>& kept) {
  for (const int fd : os::open_descriptors()) {
    if (!has_item(kept, fd)) ::close(fd);
  }
}

protocol::ExecFailed prepare_and_execute(protocol::Exec exec, const std::string& workspace,
                                         const Ends& ends, const Builtin& builtin) {
  ::setsid();
  for (int fd = 0; fd < 3; ++fd) {
    if (::dup2(ends.stdio.at(fd), fd) < 0) return {Step::prepare, errno};
  }
  if (exec.terminal && ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) != 0) return {Step::prepare, errno};
  std::signal(SIGPIPE, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (!exec.user.empty()) {
    // A change of user can make a process dumpable.
    close_all_but({0, 1, 2, ends.exec_failure, ends.for_builtin});
    if (const int error = become_user(exec.user, exec.env)) return {Step::user, error};
  }
  if (builtin) {
    close_all_but({0, 1, 2, ends.for_builtin});
    builtin();
    ::_exit(0);
  }
  if (const int error = enter_workdir(workspace, exec.workdir)) return {Step::workdir, error};
  if (const int error = exec.no_spawn ? load_no_spawn_filter() : 0) return {Step::prepare, error};
  return {Step::execute, execute(exec)};
}

/// A copy of the supervisor must never unwind into its code.
[[noreturn]] void end_fork_after(const Ends& ends,
                                 const std::function<protocol::ExecFailed()>& work) {
  try {
    os::write_some(ends.exec_failure, protocol::encode(work()));
  } catch (const std::exception& error) {
    if (!os::write_some(ends.exec_failure,
                        protocol::encode(protocol::ExecFailed{Step::prepare, ENOMEM})))
      os::write_some(STDERR_FILENO, error.what());
  }
  ::_exit(1);
}

/// Forks the command, reaps all that it starts, and exits once none of that is left. The supervisor
/// sends the signals. Returns only a failure.
protocol::ExecFailed act_as_subreaper(const Ends& ends, int report,
                                      const std::function<protocol::ExecFailed()>& become_command) {
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  close_all_but(
      {ends.stdio[0], ends.stdio[1], ends.stdio[2], ends.exec_failure, ends.for_builtin, report});
  const pid_t leader = ::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 ? ::fork() : -1;
  if (leader < 0) return {Step::prepare, errno};
  if (leader == 0) return become_command();
  const auto tell = [&](int number) {
    os::write_some(report, {reinterpret_cast<const char*>(&number), sizeof number});
  };
  tell(leader);
  close_all_but({report});
  int status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &status, __WALL)) > 0 || errno == EINTR;) {
    // A child can ask to be traced, and then reports its stops.
    if (pid == leader && !WIFSTOPPED(status)) tell(status);
  }
  ::_exit(0);
}

/// Under gVisor a command could open a real pipe of the supervisor's through /proc, but no socket.
os::Pipe private_pipe() {
  auto [one, other] = os::socket_pair();
  return {std::move(one), std::move(other)};
}

/// For stdin, stdout and stderr.
std::array<os::Pipe, 3> make_streams(const protocol::Exec& exec) {
  if (exec.terminal) {
    const Terminal terminal = open_terminal(*exec.terminal);
    const auto master = [&] { return os::duplicate(terminal.master.get()); };
    const auto slave = [&] { return os::duplicate(terminal.slave.get()); };
    return {{{slave(), master()}, {master(), slave()}, {{}, slave()}}};
  }
  os::Pipe input;
  if (exec.has_input) {
    input = os::make_pipe();
  } else {
    input.read = os::checked(::open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null");
  }
  return {std::move(input), os::make_pipe(), os::make_pipe()};
}

}  // namespace

Child start_child(const protocol::Exec& exec, const std::string& workspace, const OomScore& score,
                  const Builtin& builtin, int for_builtin) {
  auto [input, out, err] = make_streams(exec);
  // Closed by a successful exec, so nothing that the command does can write to it.
  os::Pipe failure = private_pipe();
  os::Pipe report = exec.is_lasting ? private_pipe() : os::Pipe();
  // A user has room for only so many wide pipes.
  if (!exec.is_lasting && !exec.terminal) {
    if (input.write) os::widen_pipe(input.write.get());
    os::widen_pipe(out.write.get());
    os::widen_pipe(err.write.get());
  }

  score.raise_for_fork();
  const pid_t pid = ::fork();
  if (pid == 0) {
    const Ends ends{
        {input.read.get(), out.write.get(), err.write.get()}, failure.write.get(), for_builtin};
    const auto become_command = [&] { return prepare_and_execute(exec, workspace, ends, builtin); };
    end_fork_after(ends, [&] {
      return exec.is_lasting ? act_as_subreaper(ends, report.write.get(), become_command)
                             : become_command();
    });
  }
  const int error = errno;
  score.restore();
  if (pid < 0) throw std::system_error(error, std::generic_category());
  Child child{pid,
              std::move(input.write),
              std::move(out.read),
              std::move(err.read),
              {std::move(out.write), std::move(err.write)},
              std::move(failure.read),
              std::move(report.read)};
  for (const os::Fd* end :
       {&child.input, &child.out, &child.err, &child.exec_failure, &child.report}) {
    if (*end) os::set_nonblocking(end->get());
  }
  return child;
}

Terminal open_terminal(const protocol::Window& window) {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  constexpr const char* what = "cannot make a terminal";
  Terminal made{.master = os::checked(::posix_openpt(flags), what)};
  std::array<char, 64> name{};
  if (::unlockpt(made.master.get()) != 0 ||
      ::ptsname_r(made.master.get(), name.data(), name.size()) != 0)
    os::throw_errno(what);
  made.slave = os::checked(::open(name.data(), flags), what);
  if (termios settings{}; ::tcgetattr(made.slave.get(), &settings) == 0) {
    settings.c_iflag |= IUTF8;
    ::tcsetattr(made.slave.get(), TCSANOW, &settings);
  }
  resize_terminal(made.master.get(), window);
  return made;
}

void resize_terminal(int master, const protocol::Window& window) {
  const winsize size{.ws_row = window.rows, .ws_col = window.columns};
  ::ioctl(master, TIOCSWINSZ, &size);
}

void type_end_of_input(int master, int slave) {
  pollfd unread{slave, POLLIN, 0};
  if (::poll(&unread, 1, 0) == 0) os::write_some(master, "\x04");
}

}  // namespace cordon::supervisor
