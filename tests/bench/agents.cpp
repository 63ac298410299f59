#include "bench/agents.hpp"

#include <iostream>

#include "base/host/environment.hpp"
#include "cordon/checkpoints.hpp"

namespace cordon::bench {
namespace {

using namespace test;

std::uint64_t size_of_checkpoints() {
  return std::stoull(
      sh("du -sb store/checkpoints.1/contents store/checkpoints.1/sandboxes | awk '{n += $1} END "
         "{print n}'",
         host::cache_folder()));
}

void measure_checkpoints(const Yard& yard) {
  const fs::path project = yard.root / "checkpointed";
  for (int i = 0; i < 20'000; ++i)
    write_file(project / cat("d", i / 100, "/f", i), cat(i, std::string(4000, 'x')));
  sh("git init -q && git add -A && git -c user.name=t -c user.email=t@example.invalid -c gc.auto=0 "
     "commit -qm one && git gc -q",
     project);
  const Policy policy{.engine = yard.engine, .workspace = project, .mode = Mode::scratch};
  const WarmOptions options{.executable = yard.cordon};
  const std::string id = value_or_throw(open_warm(policy, options)).id;
  const double first = program({yard.cordon, "checkpoint", id, "first"})();
  std::uint64_t most_added = 0;
  int edits = 0;
  const Contender after_an_edit = [&] {
    const std::uint64_t before = size_of_checkpoints();
    ++edits;
    run_in(id, shell(cat("echo more >> d", edits, "/f", 100 * edits)));
    const double time = program({yard.cordon, "checkpoint", id, cat("edit", edits)})();
    most_added = std::max(most_added, size_of_checkpoints() - before);
    return time;
  };
  row("a checkpoint after one edit in 20,000 files", race(11, {after_an_edit})[0], first,
      "the first");
  std::cout << "| the most that one of those stored | " << most_added << " bytes | | |\n";

  const auto opening = [](const std::function<Expected<Detached>()>& open) {
    return [open] {
      std::string opened;
      const double time = milliseconds_of([&] { opened = value_or_throw(open()).id; });
      value_or_throw(close_warm(opened));
      value_or_throw(discard_changes(opened));
      return time;
    };
  };
  const auto times = race(7, {opening([&] { return open_warm(policy, options); }),
                              opening([&] { return open_from(id, {}, options); }),
                              opening([&] { return open_from(id + "@first", {}, options); })});
  row("a fork of 20,000 files", times[1], times[0], "open");
  row("the same, from a checkpoint", times[2], times[0], "open");
  value_or_throw(close_warm(id));
  value_or_throw(discard_changes(id));
}

/// Python times its own calls.
void measure_python(const Yard& yard) {
  Running python({"python3", "-Bc", R"(
import sys, time, cordon_sandbox
with cordon_sandbox.Sandbox() as box:
    print(box.id, flush=True)
    for _ in sys.stdin:
        began = time.perf_counter()
        assert box.run(["true"]).exit_code == 0
        print((time.perf_counter() - began) * 1000, flush=True)
)"},
                 {.env = {{"CORDON_PROGRAM", yard.cordon},
                          {"PYTHONPATH", fs::path(yard.cordon).parent_path()}},
                  .cwd = yard.root / "small"},
                 os::make_pipe());
  const std::string id = python.read_line();
  Sandbox own = value_or_throw(Sandbox::open({.engine = yard.engine}));
  const auto call = [](const std::function<Result()>& run) {
    return [run] {
      return milliseconds_of([&] {
        if (!run().succeeded()) throw std::runtime_error("a warm command failed");
      });
    };
  };
  const auto times = race(501, {[&] { return python.write("\n"), std::stod(python.read_line()); },
                                call([&] { return run_in(id, {.argv = {"true"}}); }),
                                call([&] { return own.run({.argv = {"true"}}); })});
  row("warm command, Python", times[0], times[1], "run_in()");
  row("warm command, Python", times[0], times[2], "Sandbox::run()");
  python.close_stdin();
  python.finish();
}

}  // namespace

void measure_agents(const Yard& yard) {
  measure_checkpoints(yard);
  measure_python(yard);
}

}  // namespace cordon::bench
