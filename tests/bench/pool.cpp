#include "bench/pool.hpp"

#include "support/pools.hpp"

namespace cordon::bench {

using namespace test;

void measure_pool(const Yard& yard) {
  const Argv named{"--image", busybox};
  const Contender on_host_image = program(yard.bare_on_host_image());
  for (const auto& [name, options, bare] :
       {std::tuple("host", Argv(), on_host_image),
        {"named", named, program(yard.bare({busybox, "true"}))}}) {
    const OwnPool pool(yard, options);
    const Contender run = program(Argv{yard.cordon, "run"} + options + Argv{"--", "true"});
    const auto times = race(21, {OwnPool::serving(run), bare});
    row(cat("pooled run, ", name, " image"), times[0], times[1], "bare run");
  }

  const auto each_of_30 = [](const Contender& run) {
    double sum = 0;
    for (int i = 0; i < 30; ++i) sum += run();
    return sum / 30;
  };
  const auto sustained = [&] {
    value_or_throw(start_pool({.engine = yard.engine}, {.executable = yard.cordon}));
    const double each = each_of_30(program({yard.cordon, "run", "--", "true"}));
    stop_pools();
    return each;
  };
  const auto times = race(3, {sustained, [&] { return each_of_30(on_host_image); }});
  row("each of 30 runs without a pause, pool of 2", times[0], times[1], "bare run");
}

}  // namespace cordon::bench
