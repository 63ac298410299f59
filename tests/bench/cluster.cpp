#include "bench/cluster.hpp"

#include <cmath>
#include <iostream>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/os/proc.hpp"
#include "bench/timing.hpp"
#include "support/each_engine.hpp"

namespace cordon::bench {
namespace {

using namespace test;

/// Of Cordon's own account, as the server counts them when it sorts them into its queues.
long requests_so_far() {
  const std::string metrics = sh("kubectl-admin get --raw /metrics");
  for (const auto line : split(metrics, '\n')) {
    if (line.starts_with(
            "apiserver_flowcontrol_dispatched_requests_total{flow_schema=\"service-accounts\""))
      return std::stol(std::string(line.substr(line.rfind(' '))));
  }
  return 0;
}

/// What the process has to itself, without the program's shared pages, in MB.
double own_memory(pid_t pid) {
  return static_cast<double>(status_number(pid, "RssAnon:")) * 1024 / 1e6;
}

}  // namespace

void measure_cluster() {
  const host::TemporaryPath folder;
  write_file(folder.get() / "file", "");
  const Argv options{"--image", busybox, "-w", folder.get()};
  const Argv run = Argv{cordon_path(), "run"} + options + Argv{"--", "true"};
  const auto bare = [] {
    return program({"kubectl-admin", "run", "bare-" + host::new_id(), "--namespace=default", "--rm",
                    "-i", "--quiet", "--restart=Never", "--image-pull-policy=Never", "--image",
                    busybox, "--", "true"})();
  };
  const auto cold = race(15, {program(run), bare});
  row("cold run", cold[0], cold[1], "kubectl run --rm -i");
  const long before = requests_so_far();
  program(run)();
  std::cout << "| API requests of a cold run | " << requests_so_far() - before << " | | |\n";

  const std::string id(trim(run_program(Argv{cordon_path(), "open"} + options).out));
  const std::string pod = sh("kubectl-admin get pods -o name");
  const auto warm = race(31, {program({cordon_path(), "run", "--in", id, "--", "true"}),
                              program({"kubectl-admin", "exec", pod, "--", "true"})});
  row("warm command, CLI", warm[0], warm[1], "kubectl exec");
  const pid_t client = std::stoi(sh(cat("pgrep -f 'attac[h] .*", base_name(pod), "'")));
  const pid_t owner = os::process_status(client).value().parent;
  std::cout << "| host memory of a sandbox | " << std::lround(own_memory(owner)) << " MB, and "
            << std::lround(own_memory(client)) << " MB for kubectl | | |" << std::endl;
  program({cordon_path(), "close", id})();
}

}  // namespace cordon::bench
