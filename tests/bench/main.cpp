// The benchmark behind scripts/bench.sh. docs/performance.md says what each row compares.
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <thread>

#include "base/host/environment.hpp"
#include "base/text/units.hpp"
#include "bench/agents.hpp"
#include "bench/cluster.hpp"
#include "bench/defaults.hpp"
#include "bench/fetch.hpp"
#include "bench/pool.hpp"
#include "bench/projects.hpp"
#include "bench/resolve.hpp"
#include "bench/review.hpp"
#include "cordon/background.hpp"
#include "support/package_source.hpp"

namespace cordon::bench {
namespace {

using namespace test;

class Benchmark : Yard {
 public:
  void cold() const {
    const auto named = race(41, {program({cordon, "run", "--image", busybox, "--", "true"}),
                                 program(bare({busybox, "true"}))});
    row("cold run, named image", named[0], named[1], "bare run");
    const auto own =
        race(41, {program({cordon, "run", "--", "true"}), program(bare_on_host_image())});
    row("cold run, host image", own[0], own[1], "bare run");
  }

  void ten_commands() const {
    const Contender one = program(bare({busybox, "sh", "-c", "true"}));
    const auto ten = [&] {
      double sum = 0;
      for (int i = 0; i < 10; ++i) sum += one();
      return sum;
    };
    const auto times = race(7, {program({cordon, "verify", "--json", "--image", busybox}), ten});
    row("profile of ten commands", times[0], times[1], "ten bare runs");
  }

  void warm() const {
    const Policy policy{.engine = engine};
    const std::string id = value_or_throw(open_warm(policy, {.executable = cordon})).id;
    const std::string container = "cordon-" + run_in(id, {.argv = {"true"}}).sandbox.id;
    const Contender from_cli = program({cordon, "run", "--in", id, "--", "true"});
    const auto exec = race(21, {from_cli, program({engine, "exec", container, "/usr/bin/true"})});
    row("warm command, CLI", exec[0], exec[1], "exec");

    Sandbox sandbox = value_or_throw(Sandbox::open(policy));
    const auto call = [](const std::function<Result()>& run) {
      return [run] {
        return milliseconds_of([&] {
          if (!run().succeeded()) throw std::runtime_error("a warm command failed");
        });
      };
    };
    const auto times =
        race(501, {program({"bwrap", "--ro-bind", "/", "/", "--unshare-all", "true"}), from_cli,
                   call([&] { return run_in(id, {.argv = {"true"}}); }),
                   call([&] { return sandbox.run({.argv = {"true"}}); })});
    row("warm command, CLI", times[1], times[0], "bubblewrap");
    row("warm command, run_in()", times[2], times[0], "bubblewrap");
    row("warm command, Sandbox::run()", times[3], times[0], "bubblewrap");
    value_or_throw(close_warm(id));
  }

  void output() const {
    const Argv print{"dd", "if=/dev/zero", "bs=64k", "count=4096", "status=none"};
    const auto times = race(21, {program(Argv{cordon, "run", "--image", busybox, "--"} + print),
                                 program(bare(Argv{busybox} + print))});
    row("256 MiB of output", times[0], times[1], "bare run");
    const auto piped = [](const char* script, const Argv& argv) {
      return program(Argv{"sh", "-c", script, "sh"} + argv);
    };
    const Argv run{cordon, "run", "-i", "--image", busybox, "--"};
    const auto streams =
        race(11, {program(run + print),
                  piped(R"("$@" 2>&1)", run + Argv{"sh", "-c", join(print, " ") + " >&2"}),
                  piped(R"(dd if=/dev/zero bs=64k count=4096 status=none | "$@")",
                        run + Argv{"dd", "of=/dev/null", "bs=64k", "status=none"})});
    row("256 MiB of stderr", streams[1], streams[0], "stdout");
    row("256 MiB of stdin", streams[2], streams[0], "stdout");
  }

  void resolve() const { measure_resolve(*this); }
  void defaults() const { measure_defaults(*this); }
  void pool() const { measure_pool(*this); }
  void floor() const { measure_floor(*this); }
  void projects() const { measure_projects(*this); }

  void download() const {
    fs::create_directories(root / "source");
    const PackageSource source(root / "source");
    const std::string url = cat("http://", source.plain, "/zeros?", 256U << 20U);
    const std::string curl = "curl -fsS " + shell_word(url);
    const Argv relay =
        bare({"--interactive", busybox, "dd", "of=/dev/null", "bs=64k", "status=none"});
    const auto times = race(
        9, {program({cordon, "run", "--allow-host", source.plain, "-c", curl + " > /dev/null"}),
            program(Argv{"sh", "-c", curl + R"( | "$@")", "sh"} + relay)});
    row("256 MiB through --allow-host", times[0], times[1], "bare run's stdin");
  }

  /// The same server with the same settings, both with their files in memory.
  void service() const {
    const std::string start = R"(PATH=$(ls -d /usr/lib/postgresql/*/bin | tail -n 1):$PATH
      initdb -D "$0/db" -U postgres -A trust --no-sync > /dev/null && exec postgres -D "$0/db" -k "$0" -c fsync=off -p 54329)";
    const std::string client = "env PGDATABASE=postgres pgbench -h 127.0.0.1 -p 54329 -U postgres ";
    write_file(root / "service/.cordon.yml",
               cat(profile("[true]", cat("services: [db]\n    setup: [", client, "-i -s 5]")),
                   "services: {db: {ready: {port: 54329}, command: ",
                   document::serialize(Argv{"sh", "-c", start, "/tmp"}), "}}\n"));
    const std::string id = sh(cat(cordon, " open --profile default"), root / "service");
    const std::string folder = sh("mktemp -d /dev/shm/bench.XXXXXX");
    fs::permissions(folder, fs::perms::all);
    const Argv as_user = ::geteuid() == 0
                             ? Argv{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}
                             : Argv();
    Running server(as_user + Argv{"sh", "-c", start, folder});
    if (!eventually([&] { return run_program({"sh", "-c", client + "-i -s 5"}).status == 0; }))
      throw std::runtime_error("the host's PostgreSQL did not start");
    const auto time_for_10000 = [&](const std::string& way_in) {
      return [=] {
        const std::string said = sh(cat(way_in, client, "-S -c 2 -j 2 -T 3"));
        return 1e7 / std::stod(said.substr(said.find("tps = ") + 6));
      };
    };
    const auto times =
        race(9, {time_for_10000(cat(cordon, " run --in ", id, " -- ")), time_for_10000("")});
    row("10,000 transactions of pgbench -S", times[0], times[1], "the host's loopback");
    server.signal(SIGINT);
    server.wait();
    fs::remove_all(folder);
    value_or_throw(close_warm(id));
  }

  void cells() const {
    write_file(root / "cells/.cordon.yml",
               profile("[sleep 3]", "matrix: {env: {N: [1, 2, 3, 4, 5, 6, 7, 8]}}"));
    const Argv verify{cordon, "verify", "--json", "-w", root / "cells"};
    const auto times =
        race(5, {program(verify + Argv{"--jobs", "8"}), program(verify + Argv{"default[N=1]"})});
    row("8 cells that wait 3 s, --jobs 8", times[0], times[1], "one cell");
  }

  void fetch() const { measure_fetch(*this); }
  void agents() const { measure_agents(*this); }
  void review() const { measure_review(*this); }
  void tool() const { measure_tool_layer(*this); }

  void copy() const { copy_of(20'000); }
  void large_copy() const { copy_of(200'000); }

  void copy_of(int files) const {
    const fs::path tree = make_tree(files);
    // With a mount below the workspace, no copy is shared.
    const Argv plainly{"--mode", "scratch", "--mount", cat(root / "small", ":/workspace/mounted")};
    const auto scratch = [&](const fs::path& folder) {
      return [run = program(Argv{cordon, "run", "-w", folder} + plainly + Argv{"--", "true"})] {
        ::sync();
        return run();
      };
    };
    std::vector<double> removals;
    const auto cp = [&] {
      ::sync();
      const double taken = program({"cp", "-a", tree, root / "copy"})();
      removals.push_back(program({"rm", "-rf", root / "copy"})());
      return taken;
    };
    const auto times = race(files > 20'000 ? 3 : 7, {scratch(tree), scratch(root / "small"), cp});
    std::sort(removals.begin(), removals.end());
    const std::string name = cat("scratch copy, ", files, " files");
    row(name, times[0] - times[1], times[2], "cp -a");
    row(name, times[0] - times[1], times[2] + removals[removals.size() / 2], "cp -a, rm -rf");
    peak(name, plainly + Argv{"-w", tree}, "true");
    peak(name + ", shared", {"--mode", "scratch", "-w", tree}, "true");
    fs::remove_all(tree);
  }

  void memory() const {
    peak("2 GiB of output, streamed", {}, "head -c 2G /dev/zero");
    peak("2 GiB of output, captured", {"--json"}, "head -c 2G /dev/zero");
  }

  /// Against another build of Cordon, such as the last release's.
  void baseline() const {
    const std::string other = fs::path(cordon).replace_filename("baseline");
    if (!fs::exists(other)) {
      std::cout << "| no baseline: set BASELINE | | | |\n";
      return;
    }
    // Each has a cache of its own, since the facts in it are private to a release.
    const auto same = [&](const std::string& name, int rounds, const Argv& words) {
      const auto times =
          race(rounds, {program(Argv{"env", cordon} + words),
                        program(Argv{"env", cat("XDG_CACHE_HOME=", root), other} + words)});
      row(name, times[0], times[1], "baseline");
    };
    same("cold run, named image", 31, {"run", "--image", busybox, "--", "true"});
    same("cold run, host image", 31, {"run", "--", "true"});
    same("profile of ten commands", 21, {"verify", "--json", "--image", busybox});
    write_file(root / "long.yml", profile(cat("[", join(Argv(1000, "/bin/true"), ","), "]")));
    same("profile of 1,000 commands", 7, {"verify", "--json", "--config", root / "long.yml"});
    same("256 MiB of output", 15,
         {"run", "--image", busybox, "--", "dd", "if=/dev/zero", "bs=64k", "count=4096",
          "status=none"});
    const std::string own_id = sh(shell_word(cordon) + " open", root / "small");
    const std::string their_id =
        sh(cat("XDG_CACHE_HOME=", root, " ", shell_word(other), " open"), root / "small");
    const auto warm_times = race(1001, {program({cordon, "run", "--in", own_id, "--", "true"}),
                                        program({other, "run", "--in", their_id, "--", "true"})});
    row("warm command, CLI", warm_times[0], warm_times[1], "baseline");
    for (const std::string& id : {own_id, their_id}) value_or_throw(close_warm(id));
    const fs::path tree = make_tree(20'000);
    same("scratch run, 20000 files", 7, {"run", "--mode", "scratch", "-w", tree, "--", "true"});
    fs::remove_all(tree);
  }

 private:
  fs::path make_tree(int files) const {
    fs::path tree = root / "tree";
    const std::string content(10'000, 'x');
    for (int i = 0; i < files; ++i) write_file(tree / cat(i / 100) / cat(i), content);
    return tree;
  }

  /// The command waits at its end, while Cordon's own high-water mark is read.
  void peak(const std::string& name, const Argv& options, const std::string& script) const {
    Fifo done(root / host::new_id());
    Running running(Argv{cordon, "run", "-i", "--mount", cat(done.path(), ":/done")} + options +
                        Argv{"-c", script + "; yes > /done & cat"},
                    {.cwd = root / "small"}, os::make_pipe());
    std::jthread reader([&] {
      while (!running.read_some().empty()) {
      }
    });
    done.expect_ticking();
    const double megabytes =
        static_cast<double>(status_number(running.pid(), "VmHWM:")) * 1024 / 1e6;
    running.close_stdin();
    reader.join();
    running.wait();
    std::cout << "| peak memory, " << name << " | " << format_decimal(megabytes, 1) << " MB | | |"
              << std::endl;
  }
};

}  // namespace
}  // namespace cordon::bench

int main(int argc, char** argv) try {
  using cordon::bench::Benchmark;
  const std::vector<std::pair<std::string, void (Benchmark::*)() const>> groups{
      {"cold", &Benchmark::cold},         {"profile", &Benchmark::ten_commands},
      {"warm", &Benchmark::warm},         {"output", &Benchmark::output},
      {"memory", &Benchmark::memory},     {"baseline", &Benchmark::baseline},
      {"download", &Benchmark::download}, {"fetch", &Benchmark::fetch},
      {"service", &Benchmark::service},   {"cells", &Benchmark::cells},
      {"pool", &Benchmark::pool},         {"projects", &Benchmark::projects},
      {"copy", &Benchmark::copy},         {"large-copy", &Benchmark::large_copy},
      {"defaults", &Benchmark::defaults}, {"resolve", &Benchmark::resolve},
      {"tool", &Benchmark::tool},         {"review", &Benchmark::review},
      {"agents", &Benchmark::agents},     {"floor", &Benchmark::floor}};
  const std::vector<std::string> wanted(argv + 1, argv + argc);
  for (const std::string& name : wanted) {
    if (std::none_of(groups.begin(), groups.end(),
                     [&](const auto& group) { return group.first == name; }))
      throw std::runtime_error("there is no group named " + name);
  }
  std::cout << "| Measure | Cordon | Against | Cordon's time / theirs |\n|---|---|---|---|\n";
  if (cordon::host::variable("CORDON_ENGINE") == "kubernetes") {
    cordon::bench::measure_cluster();
    return 0;
  }
  const Benchmark benchmark;
  for (const auto& [name, run] : groups) {
    if (wanted.empty() || std::find(wanted.begin(), wanted.end(), name) != wanted.end())
      (benchmark.*run)();
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bench: " << error.what() << '\n';
  return 1;
}
