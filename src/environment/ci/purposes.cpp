#include "environment/ci/purposes.hpp"

#include <set>
#include "base/model/refusal.hpp"
#include "base/text/utf8.hpp"
#include "ecosystems/debian.hpp"
#include "preflight/steps.hpp"

namespace cordon::environment::ci {
namespace {

using Kind = Purpose::Kind;
using project::Files;

Purpose of_apt(const Call& call) {
  const Words words = ecosystems::plain_arguments(call.words, 1, {"-o", "-t", "--option"});
  if (!words.empty() && words[0] == "build-dep") return {.kind = Kind::downloads};
  Purpose made{.kind = Kind::installs};
  for (std::size_t i = 1; i < words.size() && words[0] == "install"; ++i) {
    const std::string name =
        ecosystems::debian::from_ubuntu(words[i].substr(0, words[i].find('=')));
    if (!name.empty()) made.wishes.system_packages.push_back(name);
    // CI's runners have a display for the tests of such a client.
    if (name.starts_with("libxcb") || name.starts_with("libx11"))
      made.wishes.system_packages.emplace_back("xvfb");
  }
  return made;
}

Purpose of_git(const Call& call) {
  const Words words = ecosystems::plain_arguments(call.words, 1, {"-c", "-C"});
  const std::string verb = words.empty() ? "" : words[0];
  if (is_one_of(verb, {"clone", "fetch", "pull", "lfs"})) return {.kind = Kind::downloads};
  if (is_one_of(verb, {"diff", "diff-index", "push", "status"})) return {.kind = Kind::checks};
  const bool sets_the_author = verb == "config" && !call.has("--system") &&
                               contains_any(join(words, " "), {"user.", "init.", "protocol."});
  const bool is_idle =
      is_one_of(verb, {"config", "log", "show", "submodule", "describe", "rev-parse"});
  return {.kind = is_idle && !sets_the_author ? Kind::nothing : Kind::unknown};
}

Purpose of_system(const Call& call) {
  const std::string_view name = call.name();
  const std::string all = join(call.words, " ");
  if (is_one_of(name, {"apt", "apt-get", "aptitude", "apt-fast"})) return of_apt(call);
  if (is_one_of(name, {"locale-gen", "localedef"}))
    return {.kind = Kind::installs, .wishes = {.system_packages = {"locales-all"}}};
  if (name == "git") return of_git(call);
  if (is_one_of(name, {"curl", "wget"}) && contains_any(all, {"localhost", "127.0.0.1"})) return {};
  if (is_one_of(name, {"curl",   "wget",    "gh",     "glab",      "ssh",       "scp",
                       "rsync",  "aws",     "gcloud", "az",        "docker",    "docker-compose",
                       "podman", "kubectl", "helm",   "kind",      "snap",      "dpkg",
                       "apk",    "dnf",     "yum",    "pacman",    "zypper",    "brew",
                       "conan",  "vcpkg",   "nix",    "nix-shell", "systemctl", "service",
                       "cpanm",  "luarocks"}))
    return {.kind = Kind::downloads};
  if (is_one_of(call.program(), {"echo",
                                 "printf",
                                 "ls",
                                 "pwd",
                                 "env",
                                 "printenv",
                                 "uname",
                                 "nproc",
                                 "which",
                                 "whereis",
                                 "type",
                                 "cat",
                                 "df",
                                 "du",
                                 "free",
                                 "tree",
                                 "file",
                                 "id",
                                 "whoami",
                                 "date",
                                 "lscpu",
                                 "ldd",
                                 "true",
                                 ":",
                                 "head",
                                 "tail",
                                 "sleep",
                                 "ccache",
                                 "add-apt-repository",
                                 "apt-key",
                                 "apt-cache",
                                 "lsb_release",
                                 "locale",
                                 "hostname",
                                 "update-alternatives",
                                 "mandb",
                                 "ldconfig",
                                 "update-locale",
                                 "command"}))
    return {.kind = Kind::nothing};
  if (is_one_of(name, {"bats", "prove", "busted", "shellspec"})) return {.kind = Kind::tests};
  if (is_one_of(name, {"cc", "c++", "gcc", "g++", "clang", "clang++", "javac", "rustc"}))
    return {.kind = Kind::builds};
  if (is_one_of(call.program(), {"diff", "cmp", "pre-commit", "prek", "test", "["}))
    return {.kind = Kind::checks};
  const Words operands = call.operands();
  const std::string first = operands.empty() || contains(operands[0], " ") ? "" : operands[0];
  if (is_one_of(name, {"sh", "bash", "node", "ruby", "perl", "php"}))
    return {.name = ecosystems::name_of_script(first)};
  // Their first word is a task's name.
  if (is_one_of(name, {"just", "task", "mage", "mix", "swift", "sbt", "bazel", "bazelisk", "dart",
                       "flutter", "cabal", "stack", "ant", "lein", "dune", "mise", "zig"}))
    return {.name = name == "zig" && has_item(operands, "test") ? "test" : join(operands, " ")};
  if (preflight::is_basic(call)) return {};
  return {.name =
              contains(call.program(), "/") && !contains_any(first, {"/", "."})
                  ? cat(ecosystems::name_of_script(call.program()), first.empty() ? "" : " ", first)
                  : ecosystems::name_of_script(call.program())};
}

/// Without a look into any script.
Reasoned by_program(const Files& files, Call call) {
  Reasoned made;
  Purpose outer;
  for (int depth = 0; depth < 5; ++depth) {
    call.words = without_wrappers(call.words);
    if (call.words.empty() || !ecosystems::is_literal(call.words[0])) break;
    made.calls.push_back(call);
    Purpose& own = made.purpose = {};
    if (call.words.size() == 2 &&
        is_one_of(call.words[1], {"--version", "-version", "version", "-V", "--help"}))
      own.kind = Kind::nothing;
    for (const ecosystems::Ecosystem* ecosystem : ecosystems::all()) {
      if (own.says_nothing() && ecosystem->purpose != nullptr)
        succeeds([&] { own = ecosystem->purpose(files.below(call.folder), call); });
    }
    if (own.says_nothing()) own = of_system(call);
    own.wishes.add(outer.wishes);
    own.needs_instead = own.needs_instead || outer.needs_instead;
    if (own.folder.empty()) own.folder = outer.folder;
    // A wrapper that stays, as npx does, leaves its call as it is.
    if (depth > 0 && outer.instead.empty()) own.instead.clear(), own.compile.clear();
    if (own.instead.empty() && !outer.instead.empty()) own.instead = outer.instead;
    if (own.inner.empty()) break;
    call.words = own.inner;
    if (depth == 0 && files.below(call.folder).has_folder(own.folder))
      call.folder = project::path_from(call.folder, own.folder);
    outer = own;
  }
  return made;
}

Kind kind_of(const Purpose& purpose) {
  return purpose.kind == Kind::unknown ? ecosystems::kind_by_name(purpose.name) : purpose.kind;
}

/// What the calls below a script do, taken together.
struct Below {
  std::set<Kind> kinds;
  bool has_a_runner = false;
  bool has_an_obstacle = false;  ///< Something that cannot work in a sandbox.
  bool calls_a_checker = false;
  bool needs_browser = false;
  bool has_a_native_runner = false;  ///< One that a browser suite would not be run by.
  ecosystems::Wishes wishes;

  void add(const Call& call, const Purpose& purpose) {
    const Kind kind = kind_of(purpose);
    wishes.add(purpose.wishes);
    if (kind <= Kind::checks && preflight::is_basic(call)) return;
    if (call.is_conditional && kind == Kind::downloads) return;
    kinds.insert(kind);
    has_a_runner = has_a_runner || purpose.kind == Kind::tests;
    needs_browser = needs_browser || purpose.needs_browser;
    has_a_native_runner =
        has_a_native_runner || (purpose.kind == Kind::tests && !purpose.instead.empty());
    if (call.is_conditional) return;
    has_an_obstacle = has_an_obstacle || kind == Kind::downloads || call.program() == "sudo" ||
                      (purpose.kind == Kind::installs && !purpose.works_offline) ||
                      (kind == Kind::tests && (purpose.is_usual || purpose.needs_instead));
    calls_a_checker = calls_a_checker ||
                      (kind == Kind::checks && !contains_any(call.program(), {"/", "coverage"}));
  }

  bool has(Kind kind) const { return kinds.contains(kind); }
};

Kind kind_of_script(const Call& call, const std::string& name, const Below& below) {
  const Kind by_name = ecosystems::kind_by_name(name);
  const Words words = ecosystems::words_in(name);
  // As "lint-and-test" and "test-release" do, but not "test:perf".
  const bool tests_too =
      below.has_a_runner && has_item(words, "test") && none_of(words, [](auto& word) {
        return contains_any(word, {"perf", "bench", "type", "fuzz", "size", "dts", "doc"});
      });
  if (by_name == Kind::checks && !tests_too) return Kind::checks;
  if (below.has_a_runner || by_name == Kind::tests ||
      (below.has(Kind::tests) && by_name == Kind::unknown))
    return Kind::tests;
  const bool only_checks =
      below.has(Kind::checks) && !below.has(Kind::unknown) && !below.has(Kind::builds);
  // By custom that is Make's name for the tests, and everybody else's for the linters.
  if (name == "check" && contains(call.name(), "make") && !only_checks) return Kind::tests;
  if (only_checks || any_of(words, [](auto& word) {
        return word.starts_with("check") || word.starts_with("cov") || word == "verify" ||
               word == "validate";
      }))
    return Kind::checks;
  const bool builds = by_name == Kind::builds || below.has(Kind::builds) || name == "all";
  if (!builds && (by_name == Kind::installs || below.has(Kind::installs)) &&
      !below.has(Kind::downloads))
    return Kind::installs;
  return below.has_an_obstacle ? Kind::downloads : builds ? Kind::builds : Kind::unknown;
}

}  // namespace

Words without_wrappers(Words words) {
  while (!words.empty() && is_one_of(words[0], {"sudo", "timeout", "xvfb-run", "time", "exec",
                                                "nice", "env", "dbus-run-session"})) {
    Words rest = ecosystems::after_options(words, 1, {"-u", "-s", "-k", "-n"});
    if (words[0] == "timeout" && !rest.empty()) rest.erase(rest.begin());
    while (!rest.empty() && contains(rest[0], "=")) rest.erase(rest.begin());
    if (rest.empty()) break;
    words = std::move(rest);
  }
  return words;
}

Reasoned purpose_of(const Files& files, const Call& call) {
  Reasoned made = by_program(files, call);
  Purpose& purpose = made.purpose;
  for (Call& one : made.calls) {
    for (std::string& word : one.words) word = ecosystems::is_literal(word) ? word : "";
  }
  if (purpose.kind != Kind::unknown || made.calls.empty()) return made;
  const Call last = made.calls.back();
  const std::string text = join(
      mapped(last.words, [](auto& word) { return word.empty() ? "$_" : shell_word(word); }), " ");
  const std::vector<Call> called =
      preflight::read_steps({{text, last.folder}}, files).at(0).indirect;
  Below below;
  for (const Call& one : called) {
    // Either of these stands for what it runs, which is among the calls too.
    if (is_one_of(one.name(), {"sh", "bash"})) continue;
    const Reasoned inner = by_program(files, one);
    below.add(one, inner.purpose);
    append(made.calls, inner.calls);
  }
  purpose.kind = kind_of_script(last, purpose.name, below);
  purpose.wishes.add(below.wishes);
  purpose.needs_browser =
      (purpose.needs_browser || below.needs_browser) && !below.has_a_native_runner;
  purpose.is_for_coverage = any_of(ecosystems::words_in(purpose.name),
                                   [](auto& word) { return word.starts_with("cov"); });
  // The linters that a package's script calls are among its packages, but nothing brings a
  // Makefile's.
  const auto brings_them = [&](const ecosystems::Ecosystem* one) {
    return one->owns(last) && !one->programs_of_scripts.empty();
  };
  purpose.is_usual = below.has_an_obstacle || (below.needs_browser && below.has_a_native_runner) ||
                     (below.calls_a_checker && none_of(ecosystems::all(), brings_them));
  return made;
}

}  // namespace cordon::environment::ci
