#include "bench/resolve.hpp"

#include "bench/timing.hpp"

namespace cordon::bench {

using namespace test;

/// Each package needs the next, which is the worst order.
void measure_resolve(const Yard& yard) {
  constexpr int packages = 500;
  const fs::path tree = yard.root / "monorepo";
  for (int i = 0; i < packages; ++i) {
    const fs::path folder = tree / cat("packages/p", i);
    write_file(folder / "package.json",
               cat(R"({"name": "p)", i,
                   R"(", "scripts": {"build": "tsc", "test": "node --test"}, "dependencies": {"p)",
                   i + 1, R"(": "file:../p)", i + 1, "\"}}"));
    for (int file = 1; file < 200; ++file)
      write_file(folder / cat("src/", file / 20, "/", file, ".js"), "");
  }
  sh("git init -q; git add .; git -c user.name=a -c user.email=a@a -c gc.auto=0 commit -qm first",
     tree);
  const auto measure = [&](const char* layout) {
    const auto times = race(
        7,
        {program({yard.cordon, "env", "--json", "-w", tree}),
         program({"git", "-C", tree, "ls-files", "--cached", "--others", "--exclude-standard"})});
    row(cat("plan of 100,000 files, 500 ", layout), times[0], times[1], "git ls-files");
  };
  measure("components");
  write_file(tree / "package.json", R"({"workspaces": ["packages/*"]})");
  measure("members of a workspace");
  fs::remove_all(tree);
}

}  // namespace cordon::bench
