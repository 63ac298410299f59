#include "bench/yard.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include "base/host/environment.hpp"
#include "support/pools.hpp"

namespace cordon::bench {

using namespace test;

Yard::Yard()
    : engine(host::variable("CORDON_ENGINE").value()),
      root(fs::temp_directory_path() / ("bench-" + host::new_id())) {
  write_file(root / "small/.cordon.yml",
             profile("[true, true, true, true, true, true, true, true, true, true]"));
  fs::current_path(root / "small");
  ::setenv("XDG_STATE_HOME", (root / "state").c_str(), 1);
  program({cordon, "run", "--", "true"})();
}

Yard::~Yard() {
  run_program({"rm", "-rf", root});
}

Argv Yard::bare(const Argv& rest, const fs::path& writable_project) const {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  Argv argv{engine,
            "run",
            "--rm",
            "--network=none",
            "--cap-drop=all",
            "--security-opt=no-new-privileges",
            "--read-only",
            "--log-driver=none",
            "--ulimit=nproc=4096",
            cat("--ulimit=nofile=", std::min<rlim_t>(files.rlim_max, 1U << 20U)),
            "--tmpfs=/tmp",
            writable_project.empty()
                ? cat("--mount=type=bind,readonly,target=/workspace,source=", root / "small")
                : cat("--mount=type=bind,target=", writable_project, ",source=", writable_project)};
  // Only the files' owner can write to them.
  const char* user = writable_project.empty() ? "--user=1000:1000" : "--user=0:0";
  return argv +
         (::geteuid() == 0 ? Argv{user, "--memory=4g", "--pids-limit=4096"}
                           : Argv{"--userns=keep-id"}) +
         rest;
}

Argv Yard::bare_on_host_image(const Argv& command, const fs::path& writable_project) const {
  const document::Value plan =
      run_program({cordon, "plan", "--json", "--", "true"}, {.cwd = root / "small"}).json();
  const auto& argv = plan["argv"].items();
  Argv binds;
  for (const document::Value& word : argv) {
    if (contains(word.text(), "source=/usr") || contains(word.text(), "source=/etc"))
      binds.push_back(word.text());
  }
  return bare(binds + Argv{argv.at(argv.size() - 2).text()} + command, writable_project);
}

OwnPool::OwnPool(const Yard& yard, const Argv& options) {
  const Ran ran =
      run_program(Argv{yard.cordon, "pool", "start"} + options, {.cwd = yard.root / "small"});
  if (ran.status != 0) throw std::runtime_error(ran.err);
}

OwnPool::~OwnPool() {
  stop_pools();
}

Contender OwnPool::serving(Contender run) {
  return [run = std::move(run)] {
    const std::uint64_t before = the_pool().taken;
    const double taken = run();
    const bool is_quiet = eventually([&] {
      await_full_pools();
      return children_of(pools_process()).size() == the_pool().size;
    });
    if (!is_quiet || the_pool().taken == before)
      throw std::runtime_error("the pool did not serve a run: " + the_pool().last_miss);
    return taken;
  };
}

}  // namespace cordon::bench
