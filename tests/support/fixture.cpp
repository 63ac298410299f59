#include "support/fixture.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "background/journal/entry.hpp"
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "cordon/json.hpp"

namespace cordon::test {

void write_file(const fs::path& path, std::string_view content, int mode) {
  fs::create_directories(path.parent_path());
  host::replace_file(path, content, mode);
}

std::string read_file(const fs::path& path) {
  return host::read_file(path, 1U << 30U);
}

testing::AssertionResult has(std::string_view text, std::string_view part) {
  if (contains(text, part)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << part << "' is not in: " << text.substr(0, 4000);
}

testing::AssertionResult lacks(std::string_view text, std::string_view part) {
  if (!contains(text, part)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << part << "' is in: " << text.substr(0, 4000);
}

std::string brief(const document::Value& result) {
  const std::string detail =
      result["exit_code"].text() + result["signal"].text() + result["reason"]["code"].text();
  return result["outcome"].text() + (detail.empty() ? "" : " " + detail);
}

std::string brief(const Result& result) {
  return brief(parse_json(to_json(result)));
}

std::string refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Refusal& refusal) {
    return cat(to_string(refusal.reason().code), ": ", refusal.what());
  } catch (const document::Invalid& invalid) {
    return invalid.what();
  }
  return "accepted";
}

std::string profile(const std::string& commands, const std::string& more) {
  return cat("verification:\n  default:\n    commands: ", commands, "\n    ", more, "\n");
}

Fifo::Fifo(fs::path path) : path_(std::move(path)) {
  if (::mkfifo(path_.c_str(), 0) != 0 || ::chmod(path_.c_str(), 0666) != 0)
    os::throw_errno("mkfifo");
  fd_ = os::checked(::open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), "fifo");
}

void Fifo::expect_ticking() {
  std::array<char, 4096> ticks{};
  for (int round = 0; round < 2; ++round) {
    if (!os::wait_readable(fd_.get(), os::Clock::now() + hang_limit) ||
        os::read_some(fd_.get(), ticks).value_or(0) == 0) {
      throw std::runtime_error("no heartbeat was seen");
    }
  }
}

bool Fifo::is_frozen(std::chrono::seconds patience) {
  pollfd hangup{fd_.get(), 0, 0};
  return os::poll_until({&hangup, 1}, os::Clock::now() + patience);
}

void Fifo::open_gate() {
  // Held open, so that the line waits for a reader that has not come yet.
  fd_ = os::checked(::open(path_.c_str(), O_RDWR | O_CLOEXEC), "fifo");
  os::write_all(fd_.get(), "go\n", "fifo");
}

std::string stubborn_heartbeat(const std::string& fifo) {
  // The count bounds it, should the sandbox fail to.
  return cat(
      "trap '' TERM INT HUP; (setsid sh -c 'for i in $(seq 3000); do echo tick; sleep 0.05; done' "
      "> ",
      shell_word(fifo), " 2>/dev/null &); sleep 150");
}

Fixture::Fixture()
    : root(fs::canonical(fs::temp_directory_path()) / ("t" + host::new_id().substr(0, 8))),
      workspace(root / "project") {
  ::umask(022);
  ::unsetenv("CORDON_TEST_GRACE");
  ::unsetenv("GITHUB_ACTIONS");
  fs::create_directories(workspace);
  ::setenv("XDG_CONFIG_HOME", (root / "config").c_str(), 1);
  ::setenv("XDG_STATE_HOME", (root / "state").c_str(), 1);
}

Fixture::~Fixture() {
  for (const std::string& id : journal::all_ids()) {
    const os::Fd control = journal::open_control(entry_folder(id));
    pollfd death{control.get(), 0, 0};
    if (control && os::write_some(control.get(), "s"))
      os::poll_until({&death, 1}, os::Clock::now() + hang_limit);
  }
  run_program({"chmod", "-R", "u+rwX", root});
  std::error_code ignored;
  fs::remove_all(root, ignored);
}

Setting Fixture::in_workspace(Setting setting) const {
  if (setting.cwd == "/") setting.cwd = workspace;
  return setting;
}

Running Fixture::start_cordon(const Argv& arguments, Setting setting) const {
  return Running(Argv{cordon_path()} + arguments, in_workspace(std::move(setting)));
}

Ran Fixture::cordon(const Argv& arguments, Setting setting) const {
  return start_cordon(arguments, std::move(setting)).finish();
}

document::Value Fixture::result_of(const std::string& script, const Argv& options) const {
  return cordon(Argv{"run", "--json"} + options + Argv{"-c", script}).json();
}

std::string Fixture::output_of(const std::string& script, const Argv& options) const {
  const document::Value result = result_of(script, options);
  if (brief(result) != "exited 0") throw std::runtime_error(document::serialize(result));
  return std::string(trim(result["stdout"]["text"].text()));
}

document::Value Fixture::verdict_of(const Argv& options, Setting setting) const {
  const Ran ran = cordon(Argv{"verify", "--json"} + options, std::move(setting));
  document::Value verdict = ran.json();
  const std::string& status = verdict["status"].text();
  EXPECT_EQ(ran.status, status == "pass" ? 0 : status == "fail" ? 1 : 125) << ran;
  return verdict;
}

std::string Fixture::detach(const Argv& arguments) const {
  const Ran ran = cordon(arguments);
  if (ran.status != 0) throw std::runtime_error(ran.err);
  return std::string(trim(ran.out));
}

pid_t Fixture::owner_of(const std::string& id) const {
  return holder_of("internal-owner", entry_folder(id) / "control");
}

void Fixture::write(const std::string& path, std::string_view content, int mode) const {
  write_file(workspace / path, content, mode);
}

void Fixture::write_operator_config(std::string_view content) const {
  write_file(root / "config/cordon/config.yml",
             cat(contains(content, "image:") ? "" : usual_config, content));
}

std::string Fixture::script(const std::string& name, const std::string& body) const {
  write_file(root / "bin" / name, "#!/bin/bash\n" + body + "\n", 0755);
  return root / "bin" / name;
}

void Fixture::commit() const {
  sh("git init -q -b main; git add -A; git commit -q --allow-empty -m change", workspace);
}

HostMode::HostMode() {
  ::setenv("XDG_CACHE_HOME", (root / "cache").c_str(), 1);
}

}  // namespace cordon::test
