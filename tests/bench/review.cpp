#include "bench/review.hpp"

#include <iostream>

#include "base/text/units.hpp"

namespace cordon::bench {
namespace {

using namespace test;

/// Each takes about a millisecond, which is less than most real tests do.
std::string python_tests(int count) {
  return cat("import pytest\nfrom own import work\n@pytest.mark.parametrize('n', range(", count,
             "))\ndef test_it(n): assert work(40000)\n");
}

/// A setup command gets no hook, so the same suite there is the one to compare with.
void measure_names(const Yard& yard) {
  const fs::path project = yard.root / "named";
  write_file(project / "own.py", "def work(n): return sum(range(n))\n");
  write_file(project / "test_a.py", python_tests(3000));
  write_file(project / "a.js",
             "for (let i = 0; i < 3000; ++i) require('node:test')('t' + i, () => {\n"
             "require('crypto').pbkdf2Sync('a', 'b', 2000, 20, 'sha1') })");
  for (const char* command : {"python3 -m pytest -q", "node --test a.js"}) {
    write_file(project / "named.yml", profile(cat("['true', ", command, "]")));
    write_file(project / "plain.yml", profile("['true']", cat("setup: [", command, "]")));
    const auto verify = [&](const char* config) {
      return program(
          {yard.cordon, "verify", "--json", "-w", project, "--config", project / config});
    };
    const auto times = race(9, {verify("named.yml"), verify("plain.yml")});
    row(cat("3,000 tests by name, ", command), times[0], times[1], "without names");
  }
}

void measure_reviews(const Yard& yard) {
  const fs::path project = yard.root / "reviewed";
  write_file(project / "own.py", "def work(n): return sum(range(n))\n");
  write_file(project / "test_a.py", python_tests(3000));
  write_file(project / ".cordon.yml", profile("[python3 -m pytest -q]"));
  sh("git init -q && git add -A && git -c user.name=t -c user.email=t@example.invalid commit -qm "
     "one",
     project);
  const auto against_verify = [&](const char* name) {
    const auto times = race(5, {program({yard.cordon, "review", "--json", "-w", project}),
                                program({yard.cordon, "verify", "--json", "-w", project})});
    row(name, times[0], times[1], "verify");
  };
  write_file(project / "own.py", "def work(n): return sum(range(n + 1))\n");
  against_verify("review of code alone, base known");
  write_file(project / "test_b.py", "from own import work\ndef test_new(): assert work(1) == 1\n");
  against_verify("review of a fix and its test, base known");
}

void measure_memory(const Yard& yard) {
  const fs::path project = yard.root / "many";
  write_file(
      project / "t.sh",
      "echo 1..500000; seq 500000 | sed 's/.*/ok & - a test with a name as long as most, &/'");
  write_file(project / ".cordon.yml", profile("[sh t.sh]"));
  sh("git init -q && git add -A && git -c user.name=t -c user.email=t@example.invalid commit -qm "
     "one && echo >> t.sh "
     "&& echo > README.md && mkdir tests && echo > tests/a",
     project);
  for (const char* subcommand : {"verify", "review"}) {
    const std::string kilobytes = sh(
        cat("python3 -c 'import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], "
            "os.environ, file_actions=[(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]), "
            "0)[2].ru_maxrss)' ",
            shell_word(yard.cordon), ' ', subcommand, " --json"),
        project);
    std::cout << "| peak memory, " << subcommand << " --json of 500,000 tests | "
              << format_decimal(std::stod(kilobytes) * 1024 / 1e6, 1) << " MB | | |" << std::endl;
  }
}

}  // namespace

void measure_review(const Yard& yard) {
  measure_names(yard);
  measure_reviews(yard);
  measure_memory(yard);
}

}  // namespace cordon::bench
