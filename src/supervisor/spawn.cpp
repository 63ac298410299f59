#include "supervisor/spawn.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>

#include "supervisor/filter.hpp"
#include "text/strings.hpp"

namespace cordon::supervisor {
namespace {

using Step = protocol::ExecFailed::Step;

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
  std::vector<std::string> variables;
  variables.reserve(exec.env.size());
  for (const auto& [name, value] : exec.env) variables.push_back(cat(name, '=', value));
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
  std::array<char, PATH_MAX> reached{};
  if (::chdir(child_path(workspace, workdir).c_str()) != 0) return errno;
  if (::getcwd(reached.data(), reached.size()) == nullptr) return errno;
  return is_within(reached.data(), workspace) ? 0 : EXDEV;
}

/// Makes the command the kernel's first choice when memory runs out, ahead of the supervisor.
void volunteer_for_oom_kill() {
  // The file belongs to root while the process is non-dumpable. No other command is alive to
  // make use of the moment.
  ::prctl(PR_SET_DUMPABLE, 1);
  const os::Fd score(::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  if (score) os::write_some(score.get(), "1000");
}

protocol::ExecFailed become(const protocol::Exec& exec, const std::string& workspace, Place place,
                            const std::array<int, 3>& stdio) {
  ::setsid();
  for (int fd = 0; fd < 3; ++fd) {
    if (::dup2(stdio.at(fd), fd) < 0) return {Step::prepare, errno};
  }
  std::signal(SIGPIPE, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (place == Place::container) volunteer_for_oom_kill();
  if (const int error = enter_workdir(workspace, exec.workdir)) return {Step::workdir, error};
  if (const int error = exec.no_spawn ? load_no_spawn_filter() : 0) return {Step::prepare, error};
  return {Step::execute, execute(exec)};
}

}  // namespace

std::variant<Child, protocol::ExecFailed> spawn(const protocol::Exec& exec,
                                                const std::string& workspace, Place place) {
  os::Pipe input;
  if (exec.has_input) {
    input = os::make_pipe();
    os::widen_pipe(input.write.get());
  } else {
    input.read = os::checked(::open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null");
  }
  os::Pipe out = os::make_pipe();
  os::Pipe err = os::make_pipe();
  os::widen_pipe(out.write.get());
  // Closed by a successful exec, so nothing that the command does can write to it.
  os::Pipe verdict = os::make_pipe();

  const pid_t pid = ::fork();
  if (pid < 0) return protocol::ExecFailed{Step::prepare, errno};
  if (pid == 0) {
    protocol::ExecFailed failure{Step::prepare, ENOMEM};
    try {
      failure =
          become(exec, workspace, place, {input.read.get(), out.write.get(), err.write.get()});
    } catch (const std::exception&) {
      // Only an allocation can throw, and this copy of the supervisor must not unwind.
    }
    os::write_some(verdict.write.get(), protocol::encode(failure));
    ::_exit(1);
  }
  verdict.write.reset();
  if (const auto report = os::read_up_to(verdict.read.get(), 64, "exec"); !report.empty()) {
    ::waitpid(pid, nullptr, 0);
    return protocol::decode<protocol::ExecFailed>(report);
  }
  Child child{pid,
              std::move(input.write),
              std::move(out.read),
              std::move(err.read),
              {std::move(out.write), std::move(err.write)}};
  for (const os::Fd* end : {&child.input, &child.out, &child.err}) {
    if (*end) os::set_nonblocking(end->get());
  }
  return child;
}

}  // namespace cordon::supervisor
