// Many pods, and a cluster that takes them away.
#include <iostream>
#include <random>
#include <thread>

#include "cluster/cluster.hpp"

namespace cordon::test {
namespace {

/// Each case here prints nothing for about a minute on idle cores, and longer beside other suites.
constexpr auto long_hang_limit = 5 * hang_limit;

/// Of 40 cells, those with a multiple of 3 fail.
std::string forty_cells(const std::string& more) {
  Argv numbers;
  for (int i = 0; i < 40; ++i) numbers.push_back(cat(i));
  return profile("['sleep 1; test $((N % 3)) != 0']",
                 cat("matrix: {env: {N: [", join(numbers, ", "), "]}}\n    ", more));
}

const char* earned(const document::Value& run) {
  return std::stoi(run["matrix"]["env"]["N"].text()) % 3 == 0 ? "fail" : "pass";
}

TEST_P(ClusterLoad, FortyCellsUnderAQuotaOfFivePodsGetTheirVerdicts) {
  const Argv own = new_namespace();
  limit(own, "pods=5");
  write(".cordon.yml", forty_cells(""));
  Running running = start_cordon(Argv{"verify", "--json", "--jobs", "20", "--image", busybox} + own,
                                 {.hangs_after = long_hang_limit});
  const auto runs = running.finish().json()["runs"].items();
  ASSERT_EQ(runs.size(), 40U);
  for (const auto& run : runs) EXPECT_EQ(run["status"].text(), earned(run)) << run["detail"].text();
  EXPECT_TRUE(eventually([&] { return has_nothing_in(own); }));
}

TEST_P(ClusterLoad, DeletingPodsAtRandomGivesNoWrongVerdict) {
  const Argv own = new_namespace();
  write(".cordon.yml",
        forty_cells("services: [web]\n    setup: ['sleep 2; wget -q --spider web:8000/bin/sh']") +
            "services: {web: {command: httpd -f -p 8000 -h /, ready: {port: 8000}}}");
  std::jthread saboteur([&](const std::stop_token& stop) {
    for (std::mt19937 random(1); !stop.stop_requested();) {
      std::this_thread::sleep_for(std::chrono::milliseconds(random() % 4000));
      const std::string listed = engine(Argv{"get", "pods", "-o", "name"} + own);
      const auto pods = split(listed, '\n');
      if (pods.empty()) continue;
      engine(Argv{"delete", "--wait=false", "--ignore-not-found",
                  std::string(pods[random() % pods.size()])} +
             own + (random() % 3 == 0 ? Argv{"--force"} : Argv()));
    }
  });
  const auto runs = verdict_of(Argv{"--jobs", "10", "--memory", "256M", "--image", busybox} + own,
                               {.hangs_after = long_hang_limit})["runs"]
                        .items();
  saboteur = {};
  std::map<std::string, int> counts;
  for (const auto& run : runs) {
    const std::string& status = run["status"].text();
    ++counts[status];
    EXPECT_TRUE(is_one_of(status, {earned(run), "not_run"})) << run["detail"].text();
  }
  EXPECT_GT(counts["not_run"], 0);
  EXPECT_GT(counts["pass"], 0);
  std::cout << counts["pass"] << " pass, " << counts["fail"] << " fail, " << counts["not_run"]
            << " not_run\n";
  EXPECT_TRUE(eventually([&] { return has_nothing_in(own); }));
}

TEST_P(ClusterLoad, ALostNodeIsLost) {
  Running running =
      start_cordon({"run", "--result", root / "result", "-c", "echo up; sleep 600"},
                   {.env = {{"CORDON_TEST_PROBE", "5s"}}, .hangs_after = long_hang_limit});
  running.read_line();
  const std::string kubelet = sh("on-node pgrep -x kubelet");
  sh("on-node kill -STOP " + kubelet);
  EXPECT_NO_THROW(running.wait());
  sh("on-node kill -CONT " + kubelet);
  const auto result = parse_json(read_file(root / "result"));
  EXPECT_TRUE(has(result["detail"].text(), "lost its pod's node"));
  EXPECT_EQ(result["sandbox"]["cleanup"].text(), "unconfirmed");
  EXPECT_TRUE(eventually([] { return containers().empty(); }));
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(On, ClusterLoad, testing::Values(engine_under_test()), name_of_engine);

}  // namespace cordon::test
