#include "base/host/process.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include <boost/asio/io_context.hpp>
// Boost 1.81 uses these two without including them.
#include <boost/optional.hpp>
#include <boost/type_traits.hpp>

#include <boost/process/v2/process.hpp>
#include <boost/version.hpp>

#include "base/host/environment.hpp"
#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"

namespace cordon::host {
namespace {

namespace process = boost::process::v2;

/// Runs between fork and exec, so it may only make calls that are safe in a signal handler.
struct ChildSetup {
  std::array<int, 3> stdio;
  const char* cwd;
  const char* const* env;
  int held;
  bool ends_with_thread;

  template <class Launcher, class Path>
  process::error_code on_exec_setup(Launcher& launcher, const Path&, const char* const*) const {
    if (env != nullptr) launcher.env = env;
    ::setsid();
    if (ends_with_thread) os::die_with_parent();
    for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    bool ready = ::chdir(cwd) == 0;
    for (int fd = 0; fd < 3; ++fd) ready = ready && ::dup2(stdio[fd], fd) == fd;
    if (!ready) return {errno, boost::system::system_category()};
    os::close_others_on_exec();  // Boost up to 1.84 leaks descriptors that lack the flag.
    if (held >= 0) ::fcntl(held, F_SETFD, 0);
    return {};
  }

  /// Boost would call exit(), which runs the parent's exit handlers in the fork.
  template <class Launcher, class Path>
  void on_exec_error(Launcher&, const Path&, const char* const*, const process::error_code&) const {
    ::_exit(127);
  }
};

os::Fd for_child(int fd) {
  const os::Fd null(fd < 0 ? ::open("/dev/null", O_RDWR | O_CLOEXEC) : -1);
  return os::duplicate(fd < 0 ? null.get() : fd);
}

}  // namespace

Process::Process(const Command& command, Stdio stdio) {
  std::vector<const char*> env;
  if (command.env) {
    for (const std::string& entry : *command.env) env.push_back(entry.c_str());
    env.push_back(nullptr);
  }
  const std::array ends{for_child(stdio.in), for_child(stdio.out), for_child(stdio.err)};
  const ChildSetup setup{{ends[0].get(), ends[1].get(), ends[2].get()},
                         command.cwd.c_str(),
                         command.env ? env.data() : nullptr,
                         stdio.held,
                         command.ends_with_thread};
  const Argv arguments(command.argv.begin() + 1, command.argv.end());

  boost::asio::io_context context;
  process::posix::default_launcher launcher;
  if (stdio.held >= 0) launcher.fd_whitelist.push_back(stdio.held);
  process::error_code error;
  // Cordon waits with poll(), together with its other descriptors, so it keeps only the pid.
  auto child = launcher(context.get_executor(), error,
                        process::filesystem::path(command.argv.at(0)), arguments, setup);
  child.detach();
  if (error) {
#if BOOST_VERSION < 108600
    if (launcher.pid > 0) ::waitpid(launcher.pid, nullptr, 0);
#endif
    throw std::system_error(error.value(), std::generic_category(),
                            cat("cannot execute '", command.argv[0], "'"));
  }
  pid_ = launcher.pid;
  handle_ = os::open_process(pid_);
  if (handle_) return;
  const int failure = errno;
  if (failure == ESRCH) {
    // Already reaped by the hosting program. Any readable descriptor says "ended".
    status_ = unknown_status;
    handle_ = for_child(-1);
    return;
  }
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
  throw std::system_error(failure, std::generic_category(),
                          "cannot watch a child (Linux 5.3 is needed)");
}

Process::~Process() {
  kill();
}

std::optional<int> Process::wait_until(os::Clock::time_point deadline) {
  if (!status_ && os::wait_readable(handle_.get(), deadline)) {
    int status = 0;
    // It has ended, but a tracer such as strace hears of that first.
    pid_t reaped = 0;
    while ((reaped = ::waitpid(pid_, &status, 0)) < 0 && errno == EINTR) continue;
    if (reaped != pid_) {
      status_ = unknown_status;
    } else {
      status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
  }
  return status_;
}

void Process::kill() {
  if (status_ || pid_ <= 1) return;
  ::kill(-pid_, SIGKILL);
  // A child stuck in the kernel, or one that became another user, must not hang Cordon.
  if (!wait_until(os::Clock::now() + std::chrono::seconds(2))) status_ = unknown_status;
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
  const std::string path = variable("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (const auto folder : split(path, ':')) {
    if (!folder.starts_with('/')) continue;
    auto candidate = std::filesystem::path(folder) / name;
    std::error_code ignored;
    if (::access(candidate.c_str(), X_OK) == 0 && is_regular_file(candidate, ignored)) {
      return candidate;
    }
  }
  return std::nullopt;
}

}  // namespace cordon::host
