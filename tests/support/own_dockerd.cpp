#include "support/own_dockerd.hpp"

#include <csignal>

#include "support/each_engine.hpp"

namespace cordon::test {

OwnDockerd::OwnDockerd(fs::path folder, std::string prelude)
    : folder_(std::move(folder)), prelude_(std::move(prelude)) {
  write_file(folder_ / "daemon.json", "{}");
  start();
  sh(cat("docker save ", busybox, " | docker -H ", address(), " load"));
}

OwnDockerd::~OwnDockerd() {
  stop();
}

std::string OwnDockerd::address() const {
  return cat("unix://", folder_ / "d.sock");
}

void OwnDockerd::restart() {
  stop();
  start();
}

void OwnDockerd::start() {
  daemon_.emplace(
      Argv{"unshare", "--mount", "sh", "-ec",
           cat(prelude_, "; exec dockerd --config-file daemon.json --bridge=none",
               " --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false",
               " --data-root $PWD/data --exec-root $PWD/x --pidfile $PWD/pid -H ", address())},
      Setting{.cwd = folder_});
  if (!eventually([&] { return run_program({"docker", "-H", address(), "ps"}).status == 0; }))
    throw std::runtime_error("dockerd did not start");
}

void OwnDockerd::stop() {
  signal(SIGTERM);
  daemon_->wait();
}

}  // namespace cordon::test
