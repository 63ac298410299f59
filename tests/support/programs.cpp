#include "support/programs.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ostream>
#include <thread>

#include "base/host/environment.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"

namespace cordon::test {
namespace {

os::Fd memory_file(std::string_view content) {
  os::Fd file = os::checked(::memfd_create("test", MFD_CLOEXEC), "memfd_create");
  os::write_all(file.get(), content, "memfd");
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

}  // namespace

Argv operator+(Argv first, const Argv& second) {
  append(first, second);
  return first;
}

document::Value parse_json(std::string_view text) {
  document::Value value = document::parse(text);
  value.require_keys();
  return value;
}

document::Value Ran::json() const {
  try {
    return parse_json(out);
  } catch (const document::Invalid&) {
    throw std::runtime_error(cat("not JSON: ", out, "\nstderr: ", err));
  }
}

std::ostream& operator<<(std::ostream& stream, const Ran& ran) {
  return stream << "status " << ran.status << "\nstdout: " << ran.out.substr(0, 4000)
                << "\nstderr: " << ran.err.substr(0, 4000);
}

Running::Running(Argv argv, const Setting& setting) {
  start(std::move(argv), setting, memory_file(setting.input).get());
}

Running::Running(Argv argv, const Setting& setting, os::Pipe input) : in_(std::move(input.write)) {
  start(std::move(argv), setting, input.read.get());
}

void Running::start(Argv argv, const Setting& setting, int input) {
  if (!contains(argv[0], "/")) argv[0] = host::find_program(argv[0]).value_or(argv[0]);
  Environment env = host::all_variables();
  for (const auto& [name, value] : setting.env) env[name] = value;
  host::Command command{std::move(argv), Argv(), setting.cwd};
  for (const auto& [name, value] : env) command.env->push_back(cat(name, '=', value));
  os::Pipe out = os::make_pipe();
  err_ = memory_file("");
  process_.emplace(command, host::Stdio{input, out.write.get(), err_.get()});
  out_ = std::move(out.read);
  hangs_after_ = setting.hangs_after;
}

void Running::signal(int signal) const {
  ::kill(pid(), signal);
}

void Running::write(std::string_view bytes) const {
  os::write_all(in_.get(), bytes, "cannot write to the program");
}

std::string Running::read_some() {
  if (!unread_.empty() || !out_) return std::exchange(unread_, {});
  if (!os::wait_readable(out_.get(), os::Clock::now() + hangs_after_)) {
    throw std::runtime_error("the program hangs");
  }
  std::array<char, 65536> buffer;
  return {buffer.data(), os::read_some(out_.get(), buffer).value_or(0)};
}

std::string Running::read_line() {
  std::string line;
  while (!contains(line, "\n")) {
    const std::string more = read_some();
    if (more.empty()) throw std::runtime_error(cat("no line came: ", line, "\n", finish().err));
    line += more;
  }
  unread_ = line.substr(line.find('\n') + 1);
  return line.substr(0, line.find('\n'));
}

int Running::wait() {
  const auto status = process_->wait_until(os::Clock::now() + hangs_after_);
  if (!status) throw std::runtime_error("the program does not end");
  return *status;
}

Ran Running::finish() {
  Ran ran;
  for (std::string more = read_some(); !more.empty(); more = read_some()) ran.out += more;
  ran.status = wait();
  ::lseek(err_.get(), 0, SEEK_SET);
  ran.err = os::read_up_to(err_.get(), 64U << 20U, "stderr");
  return ran;
}

Ran run_program(Argv argv, const Setting& setting) {
  return Running(std::move(argv), setting).finish();
}

std::string sh(const std::string& script, const fs::path& cwd) {
  const Ran ran = run_program({"/bin/sh", "-ec", script},
                              {.env = {{"GIT_CONFIG_GLOBAL", "/dev/null"},
                                       {"GIT_AUTHOR_NAME", "test"},
                                       {"GIT_AUTHOR_EMAIL", "test@example.invalid"},
                                       {"GIT_COMMITTER_NAME", "test"},
                                       {"GIT_COMMITTER_EMAIL", "test@example.invalid"}},
                               .cwd = cwd});
  if (ran.status != 0)
    throw std::runtime_error(cat("set-up failed: ", script, "\n", ran.out, ran.err));
  return std::string(trim(ran.out));
}

std::string cordon_path() {
  return fs::read_symlink("/proc/self/exe").parent_path() / "cordon";
}

bool eventually(const std::function<bool()>& holds) {
  for (const auto end = os::Clock::now() + hang_limit; os::Clock::now() < end;) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return false;
}

pid_t holder_of(std::string_view word, const fs::path& file) {
  for (const pid_t pid : os::all_processes()) {
    const fs::path process = cat("/proc/", pid);
    if (!contains(os::read_pseudo_file(process / "cmdline"), word)) continue;
    std::error_code gone;
    for (const auto& fd : fs::directory_iterator(process / "fd", gone)) {
      if (fs::read_symlink(fd, gone) == file) return pid;
    }
  }
  throw std::runtime_error(cat("no process holds ", file));
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  for (const pid_t pid : os::all_processes()) {
    const auto status = os::process_status(pid);
    if (status && status->parent == parent) children.push_back(pid);
  }
  return children;
}

std::uint64_t status_number(pid_t pid, std::string_view key) {
  const std::string status = os::read_pseudo_file(cat("/proc/", pid, "/status"));
  return to_number<std::uint64_t>(split(os::keyed_value(status, key), ' ').at(0)).value();
}

}  // namespace cordon::test
