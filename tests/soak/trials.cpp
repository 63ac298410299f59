#include "soak/trials.hpp"

#include <csignal>
#include <random>

#include "support/pools.hpp"

namespace cordon::test {
namespace {

std::string name_of(Work work) {
  constexpr std::array names{"run", "pooled", "gateway", "service", "cache", "fetch", "apply"};
  return names.at(static_cast<std::size_t>(work));
}

std::string name_of(Fault fault) {
  constexpr std::array names{"no fault",        "SIGINT",         "SIGTERM",
                             "SIGKILL",         "client killed",  "container removed",
                             "reader stalls",   "dockerd paused", "dockerd stopped",
                             "service removed", "pool killed",    "pool stopped"};
  return names.at(static_cast<std::size_t>(fault));
}

/// In place of one that this work has no room for.
Fault fitted(Fault fault, const Trial& trial) {
  if (trial.work == Work::pooled && fault == Fault::client_killed)
    return trial.scratch ? Fault::pool_killed : Fault::pool_stopped;
  if (fault != Fault::reader_stalls || trial.work < Work::service) return fault;
  return trial.work == Work::service ? Fault::service_removed : Fault::none;
}

void judge_verdict(const Trial& trial, bool ended, bool is_undisturbed) {
  const std::string outcome = trial.outcome();
  const std::string earned = !ended ? "neither" : trial.code == 0 ? "pass" : "fail";
  if (is_one_of(outcome, {"pass", "fail"}) || is_undisturbed) {
    EXPECT_EQ(outcome, earned);
  }
  EXPECT_TRUE(trial.ran.status != 0 || outcome == "pass");
  EXPECT_TRUE(!outcome.empty() || trial.ran.status > 128);
}

void judge_result(const Trial& trial, bool began, bool ended, bool is_undisturbed) {
  const std::string outcome = trial.outcome();
  EXPECT_EQ(trial.ran.status == 0,
            brief(trial.result) == "exited 0" && trial.ran.status != 128 + SIGKILL);
  if (outcome == "exited") {
    EXPECT_TRUE(ended);
    EXPECT_EQ(brief(trial.result), cat("exited ", trial.code));
    EXPECT_EQ(trial.result["stdout"]["bytes"].text(), cat(output_size));
  }
  EXPECT_FALSE(began && (outcome == "not_started" || has(trial.ran.err, "before it started")));
  EXPECT_TRUE(is_one_of(outcome, {"exited", "not_started", "cancelled", "lost", "timed_out", ""}));
  if (outcome.empty()) {
    EXPECT_TRUE(trial.fault == Fault::sigkill || (trial.ran.status > 128 && !began));
  }
  if (is_undisturbed) {
    EXPECT_EQ(outcome, "exited");
  }
}

}  // namespace

std::string Trial::title() const {
  return cat("run ", number, ", ", name_of(work), ", ", name_of(fault));
}

std::string Trial::outcome() const {
  if (work == Work::apply) return cat("status ", ran.status);
  if (result.is_null()) return "";
  if (!is_verification()) return result["outcome"].text();
  return result[result["basis"].is_null() ? "status" : "basis"].text();
}

std::vector<Trial> plan_trials(unsigned count, unsigned seed, bool has_daemon) {
  constexpr std::array turns{Work::run,     Work::service, Work::pooled, Work::cache,
                             Work::gateway, Work::run,     Work::pooled, Work::fetch,
                             Work::pooled,  Work::apply,   Work::cache};
  std::mt19937 random(seed);
  std::vector<Trial> trials;
  for (unsigned i = 0; i < count; ++i) {
    auto fault = static_cast<Fault>(random() % 7);
    // Rare, because they hit every run that is under way.
    if (has_daemon && i % 25 == 12)
      fault = i % 200 == 12 ? Fault::daemon_stopped : Fault::daemon_paused;
    trials.push_back({i, turns.at(i % turns.size()), fault,
                      static_cast<double>(random() % 1100) / 1000, random() % 2 == 0 ? 0 : 125,
                      random() % 2 == 0});
    trials.back().fault = fitted(fault, trials.back());
  }
  return trials;
}

void judge(const Trial& trial, const fs::path& marks, bool has_daemon) {
  if (trial.work == Work::apply) return;  // Its files were looked at on the spot.
  SCOPED_TRACE(cat(trial.title(), ": ", document::serialize(trial.result).substr(0, 900), " ",
                   trial.ran.err));
  const bool began = fs::exists(marks / (trial.name() + ".began"));
  const bool ended = fs::exists(marks / (trial.name() + ".ended"));
  const bool is_undisturbed =
      trial.fault == Fault::none && !has_daemon && trial.work != Work::pooled;
  if (trial.is_verification()) return judge_verdict(trial, ended, is_undisturbed);
  judge_result(trial, began, ended, is_undisturbed);
}

std::string summary_of(const std::vector<Trial>& trials) {
  std::map<std::string, std::map<std::string, int>> counts;
  for (const Trial& trial : trials) {
    const std::string outcome = trial.outcome().empty() ? "no result" : trial.outcome();
    auto& of_work = counts["work: " + name_of(trial.work)];
    ++of_work[outcome];
    ++counts["fault: " + name_of(trial.fault)][outcome];
    if (trial.result.is_null()) continue;
    if (is_pooled(trial.result)) ++of_work["(from the pool)"];
    if (contains(document::serialize(trial.result), R"("restored":true)")) ++of_work["(restored)"];
  }
  std::string text;
  for (const auto& [group, outcomes] : counts) {
    text += cat("  ", group, ":");
    for (const auto& [outcome, count] : outcomes) text += cat("  ", outcome, " ", count);
    text += '\n';
  }
  return text;
}

}  // namespace cordon::test
