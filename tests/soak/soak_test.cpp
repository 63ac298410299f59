// Many runs at once, with faults at random moments. scripts/soak.sh sets the count and the seed.
#include <atomic>
#include <csignal>
#include <iostream>
#include <mutex>
#include <thread>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/os/proc.hpp"
#include "soak/arguments.hpp"
#include "soak/trials.hpp"
#include "support/each_engine.hpp"
#include "support/own_dockerd.hpp"
#include "support/pools.hpp"

namespace cordon::test {
namespace {

constexpr int at_once = 8;
constexpr int applied_files = 200;

/// `work` fails where what it finds is wrong, and then leaves no second mark.
std::string marked_profile(const std::string& work, const std::string& more) {
  return profile(cat("['touch /shared/marks/$(cat name).began; { ", work,
                     "; } || exit 7; touch /shared/marks/$(cat name).ended; exit $(cat code)']"),
                 more);
}

/// The arguments of each conmon of this engine, whose store and home are in one folder.
std::string monitors() {
  const std::string folder = fs::path(host::variable("HOME").value()).parent_path() / "";
  std::string found;
  for (const pid_t pid : os::all_processes()) {
    const std::string arguments = join(os::arguments_of(pid), " ");
    if (os::name_of(pid) == "conmon" && contains(arguments, folder)) found += arguments + '\n';
  }
  return found;
}

/// What the engine's containers have mounted on the host, and what runc still knows of them.
std::string remains() {
  const std::string folder = fs::path(host::variable("HOME").value()).parent_path() / "";
  std::string found;
  for (const std::string& point : os::mount_points()) {
    if (point.starts_with(folder) && contains_any(point, {"/merge", "/volumes/", "/shm"}))
      found += point + '\n';
  }
  std::error_code absent;
  const fs::path states = fs::path(host::variable("XDG_RUNTIME_DIR").value_or("/run")) / "runc";
  for (const auto& state : fs::directory_iterator(states, absent)) {
    if (contains(host::read_file_if_readable(state.path() / "state.json", 1U << 20U).value_or(""),
                 folder))
      found += cat(state.path(), '\n');
  }
  return found;
}

class Soak : public EachEngine {
 protected:
  void SetUp() override {
    // Enough for a shared copy.
    sh("mkdir many; cd many; seq 600 | xargs touch", workspace);
    // A cache holds only while the top of each mount is unchanged.
    sh(cat("mkdir -p shared/marks results served; chmod -R 777 shared; head -c ", output_size,
           " /dev/zero > served/zeros"),
       root);
    server_.emplace(Argv{"python3", "-uc", R"(
import http.server as h
h.SimpleHTTPRequestHandler.log_message = h.ThreadingHTTPServer.handle_error = lambda *_: None
server = h.ThreadingHTTPServer(("127.0.0.1", 0), h.SimpleHTTPRequestHandler)
print(server.server_port)
server.serve_forever())"},
                    Setting{.cwd = root / "served"});
    address_ = "127.0.0.1:" + server_->read_line();
    if (is_podman()) return;
    daemon_.emplace(root);
    shared_daemon_ = host::variable("DOCKER_HOST").value();
    ::setenv("DOCKER_HOST", daemon_->address().c_str(), 1);
  }
  void TearDown() override {
    EachEngine::TearDown();
    if (daemon_) ::setenv("DOCKER_HOST", shared_daemon_.c_str(), 1);
  }

  void run_all(std::vector<Trial>& trials) {
    start_the_pool();
    std::atomic<std::size_t> next = 0;
    std::vector<std::jthread> workers;
    workers.reserve(at_once);
    for (int i = 0; i < at_once; ++i) {
      workers.emplace_back([&] {
        for (std::size_t index = next++; index < trials.size(); index = next++) {
          Trial& trial = trials[index];
          SCOPED_TRACE(trial.title());
          EXPECT_NO_THROW(trial.work == Work::apply ? apply(trial)
                          : trial.is_verification() ? verify(trial)
                                                    : run(trial));
          fs::remove_all(folder_of(trial));
        }
      });
    }
  }

 private:
  fs::path folder_of(const Trial& trial) const { return root / "projects" / trial.name(); }
  /// Labels are part of a plan, so the pool's runs have theirs in common.
  static std::string label_of(const Trial& trial) {
    return "soak=" + (trial.work == Work::pooled ? "pool" : trial.name());
  }
  Argv options_of(const Trial& trial) const {
    return {"--label", label_of(trial), "--mount-rw", cat(root / "shared", ":/shared")};
  }

  void start_the_pool() const {
    cordon(Argv{"pool", "start", "--size", "3", "--mode", "scratch"} +
           options_of({.work = Work::pooled}));
  }

  /// Injects the trial's fault, and lets `running` end.
  void disturb(Trial& trial, Running& running) {
    const auto start = os::Clock::now();
    auto& usual = usual_.at(static_cast<std::size_t>(trial.work));
    std::jthread saboteur([&] {
      if (trial.fault != Fault::none) std::this_thread::sleep_for(usual.load() * trial.moment);
      inject(trial, running);
    });
    std::string out;
    while (trial.fault != Fault::reader_stalls) {
      const std::string some = running.read_some();
      if (some.empty()) break;
      if (trial.is_verification()) out += some;
    }
    // Before the wait, so that the pid is still Cordon's.
    saboteur.join();
    running.wait();
    running.close_stdout();
    trial.ran = running.finish();
    if (out.ends_with('\n')) trial.result = parse_json(out);
    if (trial.fault == Fault::none)
      usual = std::min<os::Clock::duration>(os::Clock::now() - start, 10s);
  }

  void run(Trial& trial) {
    const fs::path result = root / "results" / trial.name();
    const bool is_online = trial.work == Work::gateway;
    const std::string mark = "touch /shared/marks/" + trial.name();
    Running running = start_cordon(
        Argv{"run", "--mode", trial.scratch || trial.work == Work::pooled ? "scratch" : "read-only",
             "--result", result, "--timeout", trial.fault == Fault::reader_stalls ? "1s" : "60s"} +
        options_of(trial) + (is_online ? Argv{"--allow-host", address_} : Argv()) +
        Argv{"-c", cat(mark, ".began; ",
                       is_online ? cat("curl -fsS http://", address_, "/zeros")
                                 : cat("head -c ", output_size, " /dev/zero"),
                       "; sleep 0.7; ", mark, ".ended; exit ", trial.code)});
    disturb(trial, running);
    if (fs::exists(result)) trial.result = parse_json(read_file(result));
  }

  /// Returns the options that it needs.
  Argv write_project(const Trial& trial) const {
    const fs::path folder = folder_of(trial);
    write_file(folder / "name", trial.name());
    write_file(folder / "code", cat(trial.code));
    if (trial.work == Work::service) {
      write_file(folder / ".cordon.yml",
                 cat("image: ", busybox, "\n",
                     marked_profile("for i in 1 2 3 4 5 6 7; do wget -qO- web:8000/name || exit 7; "
                                    "sleep 0.1; done",
                                    "services: [web]"),
                     "services: {web: {command: httpd -f -p 8000, workspace: true, "
                     "ready: {port: 8000}}}"));
      return {};
    }
    if (trial.work == Work::cache) {
      write_file(folder / "Makefile",
                 "all: build/name build/lines\n"
                 "build/name: name\n\tmkdir -p build; cp name build\n"
                 "build/lines:\n\tseq 500000 > $@\n");
      write_file(folder / ".cordon.yml",
                 marked_profile("make && cmp name build/name && seq 500000 | cmp build/lines",
                                "cache: [build]"));
      sh("touch -d 2001-01-01 *", folder);
      return {"--cache", "write", "--cache-project", root};
    }
    // Neighbours want the same snapshot.
    write_file(folder / "list", cat(root, trial.number / 22));
    write_file(
        folder / ".cordon.yml",
        cat("environment: {fetch: {inputs: [list], commands: ['curl -fsSO http://", address_,
            "/zeros', cp list fetched]}}\n",
            marked_profile(
                cat("cmp list fetched && head -c ", output_size, " /dev/zero | cmp zeros"), "")));
    return {"--build", "--base-image", "host", "--build-host", address_};
  }

  void verify(Trial& trial) {
    Running running = start_cordon(Argv{"verify", "--json", "-w", folder_of(trial)} +
                                   options_of(trial) + write_project(trial));
    disturb(trial, running);
  }

  /// No file is ever torn or lost, only a kill leaves the work half done, and applying again ends
  /// it.
  void apply(Trial& trial) {
    const fs::path folder = folder_of(trial);
    for (int i = 0; i < applied_files; ++i) write_file(folder / cat("f", i), "old\n");
    const auto count = [&](const char* line) {
      return std::stoi(sh(cat("cat f* | grep -cx ", line, " || true"), folder));
    };
    const Ran opened = cordon(Argv{"open", "--mode", "scratch", "-w", folder} + options_of(trial));
    const std::string id(trim(opened.out));
    const bool is_edited =
        opened.status == 0 &&
        cordon({"run", "--in", id, "-c", "for f in f*; do echo new > $f; done"}).status == 0;
    EXPECT_TRUE(is_edited || daemon_) << opened;
    if (is_edited) {
      Running running = start_cordon({"apply", id});
      disturb(trial, running);
      const int written = count("new");
      const bool may_be_lost = daemon_ || trial.fault == Fault::container_removed;
      // The edit is younger than the interval of the saves, so it can go with its container.
      const auto says_lost = [&](const Ran& ran) {
        return may_be_lost && contains(ran.err, "without a last look");
      };
      if (trial.ran.status != 128 + SIGKILL) {
        EXPECT_TRUE(written == applied_files || (written == 0 && trial.ran.status != 0) ||
                    says_lost(trial.ran))
            << written << trial.ran;
        EXPECT_EQ(written + count("old"), applied_files);
      }
      const Ran again = cordon({"apply", id});
      EXPECT_TRUE(again.status == 0 || (may_be_lost && again.status == 125)) << again;
      EXPECT_TRUE(says_lost(again) ? count("new") + count("old") == applied_files
                                   : count("new") == (again.status == 0 ? applied_files : written))
          << again;
    }
    if (opened.status == 0) cordon({"close", id});
  }

  void inject(const Trial& trial, const Running& running) {
    if (trial.fault == Fault::sigint) running.signal(SIGINT);
    if (trial.fault == Fault::sigterm) running.signal(SIGTERM);
    if (trial.fault == Fault::sigkill) running.signal(SIGKILL);
    if (trial.fault == Fault::client_killed) {
      for (const pid_t client : children_of(running.pid())) ::kill(client, SIGKILL);
    }
    if (trial.fault == Fault::container_removed || trial.fault == Fault::service_removed) {
      const Ran listed = run_program(
          {engine_name(), "ps", "-aq", "--filter=label=" + label_of(trial),
           trial.fault == Fault::service_removed ? "--filter=label=cordon.service" : "--no-trunc"});
      for (const auto id : split(listed.out, '\n'))
        run_program({engine_name(), "rm", "-f", std::string(id)});
    }
    if (trial.fault >= Fault::daemon_paused && trial.fault != Fault::service_removed)
      inject_into_shared(trial.fault);
  }

  void inject_into_shared(Fault fault) {
    const std::lock_guard lock(shared_mutex_);
    if (fault == Fault::daemon_paused) {
      daemon_->signal(SIGSTOP);
      std::this_thread::sleep_for(2s);
      daemon_->signal(SIGCONT);
    }
    if (fault == Fault::daemon_stopped) daemon_->restart();
    if (fault == Fault::pool_stopped) cordon({"pool", "stop"});
    if (fault == Fault::pool_killed && !value_or_throw(list_pools()).empty())
      ::kill(pools_process(), SIGKILL);
    start_the_pool();
  }

  std::optional<Running> server_;
  std::string address_;
  std::optional<OwnDockerd> daemon_;
  std::string shared_daemon_;
  std::mutex shared_mutex_;  ///< For the daemon and the pool.
  /// For each Work, the time of its last run without a fault.
  std::array<std::atomic<os::Clock::duration>, 7> usual_{
      {{2s}, {1s}, {2s}, {3s}, {2s}, {3s}, {200ms}}};
};
INSTANTIATE_TEST_SUITE_P(On, Soak,
                         testing::Values(host::variable("CORDON_TEST_ENGINE").value_or("none")));

TEST_P(Soak, NoFaultMakesAResultUntrueOrLeavesAnything) {
  const unsigned seed = number_after("--seed", 1);
  std::vector<Trial> trials = plan_trials(number_after("--runs", 48), seed, !is_podman());
  ASSERT_EQ(brief(result_of("true", {"--mode", "scratch"})), "exited 0");
  run_all(trials);
  EXPECT_TRUE(stop_pools() || !is_podman());
  // A container whose Cordon was killed goes by itself. Only what stays after that needs gc.
  EXPECT_TRUE(eventually([] { return engine({"ps", "--quiet"}).empty(); })) << engine({"ps"});
  const document::Value collected = cordon({"gc", "--json"}).json();
  EXPECT_EQ(document::serialize(collected["warnings"]), "[]");
  EXPECT_TRUE(eventually([] { return monitors().empty(); })) << monitors();
  EXPECT_TRUE(eventually([] { return remains().empty(); })) << remains();

  for (const Trial& trial : trials) judge(trial, root / "shared/marks", !is_podman());
  std::cout << GetParam() << ", seed " << seed << ": " << trials.size() << " runs, "
            << collected["containers"].items().size() << " leftovers needed gc\n"
            << summary_of(trials);
}

}  // namespace
}  // namespace cordon::test
