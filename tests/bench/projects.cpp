#include "bench/projects.hpp"

#include <unistd.h>

namespace cordon::bench {
namespace {

using namespace test;

/// Commits the project, and lets Cordon find its commands.
void set_up(const Yard& yard, const fs::path& project) {
  write_file(project / ".gitignore", "node_modules\ndist\nbuild*\n");
  sh(cat("git init -q && git add -A && git -c user.name=t -c user.email=t@example.invalid commit "
         "-qm one && ",
         shell_word(yard.cordon), " init"),
     project);
}

/// What the others do in place of `verify`.
struct Rival {
  fs::path project;
  std::string commands;

  Argv with(const Argv& shell) const {
    return Argv{"/usr/bin/env", "-C", project, "CI=1", "HOME=/tmp"} + shell + Argv{"-c", commands};
  }
};

/// `prepare` is done before each turn, and is not counted.
void race_verify(const Yard& yard, const std::string& name, int rounds, const Argv& options,
                 const Rival& rival, const Argv& own_options = {},
                 const std::function<void()>& prepare = ::sync) {
  const auto prepared = [&](const Contender& work) -> Contender {
    return [&prepare, work] {
      prepare();
      return work();
    };
  };
  const Argv verify = Argv{yard.cordon, "verify", "--json"} + options + own_options;
  const Argv without_pools{"env", cat("XDG_STATE_HOME=", yard.root / "other-state")};
  write_file(yard.root / "srt.json", R"({"network": {"allowedDomains": [], "deniedDomains": []},
    "filesystem": {"denyRead": [], "allowWrite": [".", "/tmp"], "denyWrite": []}})");
  const Argv srt{
      "node",
      fs::path(yard.cordon)
          .replace_filename("peers/node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js"),
      "--settings", yard.root / "srt.json"};
  const OwnPool pool(yard, Argv{"--profile", "default"} + options);
  const auto times = race(
      rounds, {prepared(program(rival.with({"sh"}))), prepared(OwnPool::serving(program(verify))),
               prepared(program(without_pools + verify)),
               prepared(program(yard.bare_on_host_image())), prepared(program(rival.with(srt))),
               prepared(program(yard.bare_on_host_image(rival.with({"sh"}), rival.project)))});
  row(name + ", pooled", times[1], times[0], "the host");
  row(name + ", cold", times[2], times[0], "the host");
  row(name + ", cold less a bare run", times[2] - times[3], times[0], "the host");
  row(name + ", cold", times[2], times[4], "sandbox-runtime");
  row(name + ", cold", times[2], times[5], "run --rm, bound writable");
}

std::string script_of(std::size_t bytes, const std::string& unique) {
  std::string text;
  for (int i = 0; text.size() < bytes; ++i)
    text +=
        cat("exports.f", i, " = function (a, b) { return a > ", i, " ? '", unique, "' : b; };\n");
  return text;
}

struct NodeShape {
  int packages = 0;
  int files_in_each = 0;
  std::size_t bytes_in_each = 0;
  int loaded = 0;  ///< How many packages the build loads, and each of the three test files.
};

void write_node_project(const fs::path& project, const NodeShape& shape) {
  document::Value needs = document::object({});
  document::Value locked = document::object({});
  for (int i = 0; i < shape.packages; ++i) {
    const std::string name = cat("p", i);
    const fs::path folder = project / "node_modules" / name;
    needs.add(name, "1.0.0");
    locked.add("node_modules/" + name,
               document::object({{"version", "1.0.0"},
                                 {"resolved", cat("https://registry.npmjs.org/", name, ".tgz")}}));
    write_file(folder / "package.json", cat(R"({"name": ")", name, R"(", "version": "1.0.0"})"));
    std::string index;
    for (int file = 0; file < shape.files_in_each; ++file) {
      write_file(folder / "lib" / cat(file, ".js"),
                 script_of(shape.bytes_in_each, cat(name, file)));
      index += cat("require('./lib/", file, "');\n");
    }
    write_file(folder / "index.js", index);
  }
  document::Value scripts = document::object({{"test", "node --test test/*.js"}});
  if (shape.packages > 0) {
    scripts.add("build", "node src/bundle.js");
    locked.add("", document::object({{"devDependencies", needs}}));
    write_file(
        project / "package-lock.json",
        document::serialize(document::object({{"lockfileVersion", 3}, {"packages", locked}})));
  }
  write_file(
      project / "package.json",
      document::serialize(document::object({{"scripts", scripts}, {"devDependencies", needs}})));
  write_file(project / "src/bundle.js",
             cat("for (let i = 0; i < ", shape.loaded, "; ++i) require('p' + i);\n"));
  for (int i = 0; i < 22; ++i) write_file(project / "src" / cat(i, ".js"), script_of(3000, "own"));
  for (int i = 0; i < 3; ++i) {
    write_file(project / "test" / cat(i, ".js"), R"(require('../src/bundle');
      for (let i = 0; i < 20; ++i)
        require('node:test')('f' + i, () => require('assert').equal(require('../src/' + i).f0(1), 'own'));)");
  }
}

void measure_node(const Yard& yard) {
  const fs::path plain = yard.root / "plain";
  write_node_project(plain, {});
  set_up(yard, plain);
  race_verify(yard, "verify, no packages", 15, {"-w", plain}, {plain, "npm test"});

  const fs::path borrowing = yard.root / "borrowing";
  write_node_project(borrowing, {513, 27, 11'500, 2});
  set_up(yard, borrowing);
  race_verify(yard, "verify, 16,000 borrowed entries", 7, {"-w", borrowing},
              {borrowing, "npm run build && npm test"});
  fs::remove_all(borrowing);
}

/// A project with its packages, a clone without them, and a registry that has them.
class Published {
 public:
  Published(const Yard& yard, const std::string& name, const NodeShape& shape)
      : top_(yard.root / name) {
    write_node_project(installed(), shape);
    write_file(installed() / "node_modules/p0/package.json",
               R"({"name": "p0", "version": "1.0.0", "scripts": {"install": "node index.js"}})");
    set_up(yard, installed());
    sh(R"(git clone -q . ../clone && cp .cordon.yml ../clone && mkdir ../registry && cd node_modules &&
        for p in *; do tar -c "$p" | gzip -1 > "../../registry/$p.tgz"; done)",
       installed());
    registry_.emplace(Argv{"python3", "-uc", R"(
import http.server as h
h.SimpleHTTPRequestHandler.log_message = lambda *_: None
server = h.ThreadingHTTPServer(("127.0.0.1", 0), h.SimpleHTTPRequestHandler)
print(server.server_port)
server.serve_forever())"},
                      Setting{.cwd = top_ / "registry"});
    port_ = registry_->read_line();
  }
  ~Published() { run_program({"rm", "-rf", top_}); }

  fs::path installed() const { return top_ / "installed"; }
  Argv fetching() const {
    return {"-w", top_ / "clone", "--build", "--mirror", cat("npm=http://127.0.0.1:", port_, "/")};
  }

 private:
  fs::path top_;
  std::optional<Running> registry_;
  std::string port_;
};

void measure_snapshot(const Yard& yard) {
  const Published project(yard, "fetched", {721, 31, 15'000, 70});
  race_verify(yard, "verify --build, a snapshot of 25,000 entries", 3, project.fetching(),
              {project.installed(), "npm run build && npm test"});
}

void measure_cache(const Yard& yard) {
  const fs::path project = yard.root / "library";
  std::string library;
  for (int i = 0; i < 400; ++i) {
    library += cat("int f", i, "(const char* s) { int n = 0; for (; *s; ++s) n += *s > ", i,
                   " ? 2 : 1; return n; }\n");
  }
  write_file(project / "library.c", library);
  std::string lists =
      "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nenable_testing()\n"
      "add_library(p SHARED library.c)\n";
  const auto write_test = [&](int i, int edit) {
    write_file(project / cat("t", i, ".c"), cat("#include \"library.c\"\nint main(void) { return f",
                                                i, "(\"", edit, "\") == 0; }\n"));
  };
  for (int i = 0; i < 21; ++i) {
    write_test(i, 0);
    lists += cat("add_executable(t", i, " t", i, ".c)\nadd_test(t", i, " t", i, ")\n");
  }
  write_file(project / "CMakeLists.txt", lists);
  set_up(yard, project);
  program({yard.cordon, "verify", "--json", "-w", project, "--cache", "write"})();
  sh("cmake -B build", project);
  int edits = 0;
  race_verify(
      yard, "verify with a cache, after an edit", 9, {"-w", project},
      {project, R"sh(cmake --build build --parallel "$(nproc)" && ctest --test-dir build)sh"},
      {"--cache", "read"}, [&] { write_test(0, ++edits); });
}

void measure_many_packages(const Yard& yard, const Argv& trivial) {
  const Published many(yard, "many", {721, 31, 4000, 0});
  const Published few(yard, "few", {3, 31, 4000, 0});
  for (const bool is_fetched : {false, true}) {
    const auto verify = [&](const Published& project) {
      return program(trivial + (is_fetched ? project.fetching() : Argv{"-w", project.installed()}));
    };
    verify(many)();
    ::sync();
    const auto times = race(15, {verify(many), verify(few), program(yard.bare_on_host_image())});
    const std::string name = cat("trivial verify, 25,000 ", is_fetched ? "fetched" : "borrowed");
    row(name, times[0], times[1], "100 of them");
    row(name, times[0], times[2], "bare run");
  }
}

void measure_many_files(const Yard& yard, const Argv& trivial) {
  const fs::path project = yard.root / "large";
  for (int i = 0; i < 100'000; ++i)
    write_file(project / cat("part", i / 2500) / cat("folder", i / 50) / cat("file", i, ".txt"),
               cat(std::string(2000, 'x'), i));
  sh("git init -q && git add -A && git -c gc.auto=0 -c user.name=t -c user.email=t@example.invalid "
     "commit -qm one && git repack -adq --window=0",
     project);
  const Contender verify = program(trivial + Argv{"-w", project});
  const double first = verify();
  ::sync();
  int edits = 0;
  const auto after_an_edit = [&] {
    write_file(project / "part0/folder0/file0.txt", cat(++edits));
    return verify();
  };
  const auto times = race(11, {after_an_edit, program(yard.bare_on_host_image())});
  row("trivial verify, 100,000 tracked files, the first", first, times[1], "bare run");
  row("trivial verify, 100,000 tracked files, after an edit", times[0], times[1], "bare run");
  fs::remove_all(project);
}

}  // namespace

void measure_floor(const Yard& yard) {
  write_file(yard.root / "trivial.yml", profile("['true']"));
  const Argv trivial{yard.cordon, "verify", "--json", "--config", yard.root / "trivial.yml"};
  measure_many_packages(yard, trivial);
  measure_many_files(yard, trivial);
}

void measure_projects(const Yard& yard) {
  measure_node(yard);
  measure_cache(yard);
  measure_snapshot(yard);
}

}  // namespace cordon::bench
