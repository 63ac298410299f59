#include "bench/defaults.hpp"

#include <iostream>
#include <thread>

#include "base/text/units.hpp"

namespace cordon::bench {
namespace {

using namespace test;
using namespace std::chrono_literals;

fs::path make_project(const Yard& yard) {
  fs::path project = yard.root / "secretive";
  for (int i = 0; i < 2000; ++i) write_file(project / cat("src/", i / 20, "/", i), "text");
  sh("git init -q; git add .; git -c user.name=a -c user.email=a@a commit -qm first", project);
  for (const char* name : {".env", "src/1/.env.local", "src/2/tls.key"})
    write_file(project / name, "dummy");
  return project;
}

/// Of all its threads.
double cpu_milliseconds(pid_t pid) {
  double nanoseconds = 0;
  for (const auto& thread : fs::directory_iterator(cat("/proc/", pid, "/task")))
    nanoseconds += std::stod(read_file(thread.path() / "schedstat"));
  return nanoseconds / 1e6;
}

void measure_saving(const Yard& yard, const fs::path& project) {
  const std::string saved = sh(shell_word(yard.cordon) + " open --mode scratch", project);
  const std::string bound = sh(shell_word(yard.cordon) + " open", project);
  const auto appending = [&](const std::string& id, const char* file) {
    return program({yard.cordon, "run", "--in", id, "-c", cat("echo line >> ", file)});
  };
  const auto times = race(1001, {appending(saved, "src/0/0"), appending(bound, "/tmp/file")});
  row("warm command whose edit is saved", times[0], times[1], "one that writes to /tmp");

  std::this_thread::sleep_for(5s);
  const pid_t owner = holder_of("cordon", yard.root / "state/cordon/runs" / saved / "control");
  const double before = cpu_milliseconds(owner);
  std::this_thread::sleep_for(10s);
  std::cout << "| CPU of an idle copy's keeper in 10 s | "
            << format_decimal(cpu_milliseconds(owner) - before, 1) << " ms | | |" << std::endl;
  for (const std::string& id : {saved, bound}) program({yard.cordon, "close", "--discard", id})();
}

/// Cordon's own high-water mark, as long as some of the patch is still to come.
void measure_patch(const Yard& yard) {
  Running running({yard.cordon, "run", "--mode", "scratch", "--patch", "-", "-c",
                   "head -c 300000000 /dev/urandom > large"},
                  {.cwd = yard.root / "small"});
  for (std::size_t read = 0; read < 300'000'000;) {
    const std::size_t more = running.read_some().size();
    if (more == 0) throw std::runtime_error("the patch is too short");
    read += more;
  }
  const auto kibibytes = static_cast<double>(status_number(running.pid(), "VmHWM:"));
  while (!running.read_some().empty()) {
  }
  running.wait();
  std::cout << "| peak memory, --patch of 300 MB | " << format_decimal(kibibytes * 1024 / 1e6, 1)
            << " MB | | |" << std::endl;
}

}  // namespace

void measure_defaults(const Yard& yard) {
  const fs::path project = make_project(yard);
  const auto cold = race(41, {program({yard.cordon, "run", "-w", project, "--", "true"}),
                              program(yard.bare_on_host_image())});
  row("cold run, 2,000 tracked files and 3 secrets", cold[0], cold[1], "bare run");

  const std::string print = "yes 'ok 17 - it keeps the keys with truthy values' | head -n 1000000";
  write_file(yard.root / "loud.yml", profile(document::serialize(Argv{print})));
  const auto loud =
      race(5, {program({yard.cordon, "verify", "--json", "--config", yard.root / "loud.yml"}),
               program({yard.cordon, "run", "--json", "--mode", "scratch", "-c", print})});
  row("verify of a million lines", loud[0], loud[1], "run");

  measure_saving(yard, project);
  measure_patch(yard);
}

}  // namespace cordon::bench
