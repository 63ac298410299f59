// Many runs at once, with faults at random moments. scripts/soak.sh sets the count and the seed.
#include <atomic>
#include <csignal>
#include <iostream>
#include <mutex>
#include <random>
#include <thread>

#include "host/environment.hpp"
#include "soak/arguments.hpp"
#include "support/each_engine.hpp"
#include "support/own_dockerd.hpp"

namespace cordon::test {
namespace {

enum class Fault {
  none,
  sigint,
  sigterm,
  sigkill,
  client_killed,
  container_removed,
  reader_stalls,
  daemon_paused,
  daemon_stopped,
  service_removed
};
constexpr std::array fault_names{"none",           "SIGINT",         "SIGTERM",
                                 "SIGKILL",        "client killed",  "container removed",
                                 "reader stalls",  "dockerd paused", "dockerd stopped",
                                 "service removed"};
constexpr std::size_t output_size = 4'000'000;
constexpr int at_once = 8;

struct Trial {
  std::string name;
  Fault fault = Fault::none;
  double moment = 0;  ///< As a share of the time that a run takes.
  int code = 0;
  bool scratch = false;
  bool has_service =
      false;  ///< It is a verification, whose command fails once its service is gone.

  Ran ran;
  document::Value result;  ///< Null if Cordon died before it wrote one.

  std::string outcome() const {
    if (result.is_null()) return "";
    return result[!has_service ? "outcome" : result["basis"].is_null() ? "status" : "basis"].text();
  }
};

std::vector<Trial> plan_trials(unsigned count, unsigned seed, bool has_daemon) {
  std::mt19937 random(seed);
  std::vector<Trial> trials;
  for (unsigned i = 0; i < count; ++i) {
    auto fault = static_cast<Fault>(random() % 7);
    // Rare, because they hit every run that is under way.
    if (has_daemon && i % 25 == 12)
      fault = i % 200 == 12 ? Fault::daemon_stopped : Fault::daemon_paused;
    trials.push_back({cat(i), fault, static_cast<double>(random() % 1100) / 1000,
                      random() % 2 == 0 ? 0 : 125, random() % 2 == 0, i % 4 == 1});
    if (trials.back().has_service && fault == Fault::reader_stalls)
      trials.back().fault = Fault::service_removed;
  }
  return trials;
}

class Soak : public EachEngine {
 protected:
  void SetUp() override {
    write("file", "content");
    write(".cordon.yml", cat("image: ", busybox, R"(
services:
  web: {command: httpd -f -p 8000, workspace: true, ready: {port: 8000}}
verification:
  default:
    services: [web]
    commands:
      - touch /marks/$NAME.began;
        for i in 1 2 3 4 5 6 7; do wget -qO- web:8000/file || exit 7; sleep 0.1; done;
        touch /marks/$NAME.ended; exit $CODE
)"));
    sh("mkdir -m 777 marks; mkdir results", root);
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
    std::atomic<std::size_t> next = 0;
    std::vector<std::jthread> workers;
    workers.reserve(at_once);
    for (int i = 0; i < at_once; ++i) {
      workers.emplace_back([&] {
        for (std::size_t index = next++; index < trials.size(); index = next++) {
          EXPECT_NO_THROW(run(trials[index])) << "run " << index;
        }
      });
    }
  }

  /// The marks that the command left are the truth that its result is held to.
  void judge(const Trial& trial) const {
    SCOPED_TRACE(cat("run ", trial.name, ", ",
                     fault_names.at(static_cast<std::size_t>(trial.fault)), ": ",
                     document::serialize(trial.result).substr(0, 600), " ", trial.ran.err));
    const std::string outcome = trial.outcome();
    const bool began = fs::exists(root / "marks" / (trial.name + ".began"));
    const bool ended = fs::exists(root / "marks" / (trial.name + ".ended"));
    if (trial.has_service) return judge_verdict(trial, ended);
    EXPECT_EQ(trial.ran.status == 0,
              brief(trial.result) == "exited 0" && trial.ran.status != 128 + SIGKILL);
    if (outcome == "exited") {
      EXPECT_TRUE(ended);
      EXPECT_EQ(brief(trial.result), cat("exited ", trial.code));
      EXPECT_EQ(trial.result["stdout"]["bytes"].text(), cat(output_size));
    }
    EXPECT_FALSE(began && (outcome == "not_started" || has(trial.ran.err, "before it started")));
    EXPECT_TRUE(
        is_one_of(outcome, {"exited", "not_started", "cancelled", "lost", "timed_out", ""}));
    if (outcome.empty()) {
      EXPECT_TRUE(trial.fault == Fault::sigkill || (trial.ran.status > 128 && !began));
    }
    if (trial.fault == Fault::none && !daemon_) {
      EXPECT_EQ(outcome, "exited");
    }
  }

 private:
  void judge_verdict(const Trial& trial, bool ended) const {
    const std::string outcome = trial.outcome();
    const std::string earned = !ended ? "neither" : trial.code == 0 ? "pass" : "fail";
    if (is_one_of(outcome, {"pass", "fail"}) || (trial.fault == Fault::none && !daemon_)) {
      EXPECT_EQ(outcome, earned);
    }
    EXPECT_TRUE(trial.ran.status != 0 || outcome == "pass");
    EXPECT_TRUE(!outcome.empty() || trial.ran.status > 128);
  }

  void verify(Trial& trial) {
    Running running = start_cordon({"verify", "--json", "--label", "soak=" + trial.name, "-e",
                                    "NAME=" + trial.name, "-e", cat("CODE=", trial.code),
                                    "--mount-rw", cat(root / "marks", ":/marks")});
    std::this_thread::sleep_for(usual_.load() * trial.moment * 1.3);
    inject(trial, running);
    trial.ran = running.finish();
    if (trial.ran.out.ends_with('\n')) trial.result = trial.ran.json();
  }

  void run(Trial& trial) {
    if (trial.has_service) return verify(trial);
    const fs::path result = root / "results" / trial.name;
    const auto start = os::Clock::now();
    Running running = start_cordon(
        {"run", "--mode", trial.scratch ? "scratch" : "read-only", "--label", "soak=" + trial.name,
         "--result", result, "--timeout", trial.fault == Fault::reader_stalls ? "1s" : "60s",
         "--mount-rw", cat(root / "marks", ":/marks"), "-c",
         cat("touch /marks/", trial.name, ".began; head -c ", output_size,
             " /dev/zero; sleep 0.7; touch /marks/", trial.name, ".ended; exit ", trial.code)});
    std::jthread saboteur([&] {
      std::this_thread::sleep_for(usual_.load() * trial.moment);
      inject(trial, running);
    });
    if (trial.fault != Fault::reader_stalls) {
      while (!running.read_some().empty()) {
      }
    }
    // Before the wait, so that the pid is still Cordon's.
    saboteur.join();
    running.wait();
    running.close_stdout();
    trial.ran = running.finish();
    if (fs::exists(result)) trial.result = parse_json(read_file(result));
    if (trial.fault == Fault::none && trial.moment < 0.8 &&
        trial.result["outcome"].text() == "exited")
      usual_ = std::min<os::Clock::duration>(os::Clock::now() - start, 10s);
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
          {engine_name(), "ps", "-aq", "--filter=label=soak=" + trial.name,
           trial.fault == Fault::service_removed ? "--filter=label=cordon.service" : "--no-trunc"});
      for (const auto id : split(listed.out, '\n'))
        run_program({engine_name(), "rm", "-f", std::string(id)});
    }
    if (trial.fault == Fault::daemon_paused) {
      const std::lock_guard lock(daemon_mutex_);
      daemon_->signal(SIGSTOP);
      std::this_thread::sleep_for(2s);
      daemon_->signal(SIGCONT);
    }
    if (trial.fault == Fault::daemon_stopped) {
      const std::lock_guard lock(daemon_mutex_);
      daemon_->restart();
    }
  }

  std::optional<OwnDockerd> daemon_;
  std::mutex daemon_mutex_;
  std::string shared_daemon_;
  std::atomic<os::Clock::duration> usual_{2s};
};
INSTANTIATE_TEST_SUITE_P(On, Soak,
                         testing::Values(host::variable("CORDON_TEST_ENGINE").value_or("none")));

TEST_P(Soak, NoFaultMakesAResultUntrueOrLeavesAnything) {
  const unsigned seed = number_after("--seed", 1);
  std::vector<Trial> trials = plan_trials(number_after("--runs", 48), seed, !is_podman());
  ASSERT_EQ(brief(result_of("true", {"--mode", "scratch"})), "exited 0");
  run_all(trials);
  // A container whose Cordon was killed goes by itself. Only what stays after that needs gc.
  EXPECT_TRUE(eventually([] { return engine({"ps", "--quiet"}).empty(); })) << engine({"ps"});
  const document::Value collected = cordon({"gc", "--json"}).json();
  EXPECT_EQ(document::serialize(collected["warnings"]), "[]");

  std::map<std::string, std::map<std::string, int>> counts;
  for (const Trial& trial : trials) {
    judge(trial);
    ++counts[fault_names.at(static_cast<std::size_t>(trial.fault))]
            [trial.result.is_null() ? "no result" : trial.outcome()];
  }
  std::cout << GetParam() << ", seed " << seed << ": " << trials.size() << " runs, "
            << collected["containers"].items().size() << " leftovers needed gc\n";
  for (const auto& [fault, outcomes] : counts) {
    std::cout << "  " << fault << ":";
    for (const auto& [outcome, count] : outcomes) std::cout << "  " << outcome << " " << count;
    std::cout << '\n';
  }
}

}  // namespace
}  // namespace cordon::test
