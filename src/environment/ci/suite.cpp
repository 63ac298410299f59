// A suite, from the deeds that a sandbox repeats and from what it takes of the others.
#include "base/text/utf8.hpp"

#include "ecosystems/python/python.hpp"
#include "environment/ci/sifting.hpp"
#include "environment/ci/suites.hpp"

#include "preflight/steps.hpp"
#include "protocol/codec.hpp"

namespace cordon::environment::ci {
namespace {

using ecosystems::Ecosystem;
using importers::is_known;
using project::Tool;
using Kind = Purpose::Kind;

std::string shown(const std::string& text) {
  const std::string line =
      replace_all(replace_all(replace_all(text, "\\\n", " "), importers::unknown, "..."),
                  importers::secret, "***");
  const std::string first = join(split(line.substr(0, line.find('\n')), ' '), " ");
  return first.size() > 100 ? valid_utf8(first.substr(0, 97)) + "..." : first;
}

/// The sandbox has its own value, or no use for one.
bool is_cordons(const std::string& name) {
  const std::string upper = uppercase(name);
  const auto starts_it = [&](std::string_view start) { return upper.starts_with(start); };
  const auto is_its = [&](const Ecosystem* one) {
    return any_of(one->own_variables, starts_it) || has_item(one->mirror.variables, name);
  };
  return any_of(ecosystems::all(), is_its) ||
         any_of(Words{"CI_", "GITHUB_", "GIT_STRATEGY", "GIT_DEPTH", "GIT_SUBMODULE", "RUNNER_",
                      "ACTIONS_", "CORDON_", "XDG_", "FF_"},
                starts_it) ||
         upper.ends_with("_PROXY") || contains(upper, "DOCKER") ||
         is_one_of(name,
                   {"PATH", "HOME", "TMPDIR", "USER", "SHELL", "DEBIAN_FRONTEND", "LD_PRELOAD"});
}

/// A warning of another release of the compiler says nothing of the change.
std::string without_strictness(std::string flags) {
  for (const char* strict : {"-Dwarnings", "-D warnings", "--deny warnings", "--deny=warnings"})
    flags = replace_all(flags, strict, "");
  Words words = ecosystems::words_of(flags, ' ');
  std::erase_if(words, [](const std::string& word) { return word.starts_with("-Werror"); });
  return join(words, " ");
}

class SuiteMaker {
 public:
  SuiteMaker(importers::Run run, importers::Reading& reading, const project::Files& files)
      : run_(std::move(run)), files_(files), deeds_(read_deeds(run_, reading, files)) {}

  std::optional<Suite> make(bool may_lack_tests) {
    if (none_of(deeds_, is_a_test) && !may_lack_tests) return std::nullopt;
    sift(deeds_, run_, files_);
    made_.left_out = run_.left_out;
    made_.profile.services = run_.services;
    made_.packages = run_.packages;
    made_.base = run_.image;
    made_.is_foreign = run_.is_foreign;
    made_.lacks_a_build = run_.lacks_a_build;
    made_.env_source = run_.env_source;
    made_.profile.env = usable(run_.env, run_.env_source);

    for (const Deed& deed : deeds_) add(deed);
    add_tools();
    drop_unused_packages();
    rank();
    return std::move(made_);
  }

 private:
  Environment usable(const Environment& given, const std::string& source) {
    Environment env;
    for (auto [name, value] : given) {
      if (is_cordons(name)) continue;
      // The services have made up the same.
      if (!run_.services.empty() && contains_any(name, {"PASS", "USER", "URL"}))
        value = replace_all(value, importers::secret, "test");
      if (name.ends_with("FLAGS")) value = without_strictness(value);
      if (is_one_of(name, {"CC", "CXX"}) && is_known(value)) {
        value = contains(value, "clang++") ? "clang++" : contains(value, "clang") ? "clang" : "";
        if (!value.empty()) made_.wishes.add({.programs = {value}});
      }
      if (!is_known(value)) {
        const char* why =
            contains(value, importers::secret) ? "it is a secret" : "only CI has its value";
        if (!has_item(mapped(made_.left_out, &project::LeftOut::what), "$" + name))
          made_.left_out.push_back({"$" + name, source, why});
      } else if (!value.empty() || name == "CI" || made_.profile.env.contains(name)) {
        env[name] = value;
      }
    }
    return env;
  }

  void add(const Deed& deed) {
    const Purpose& purpose = deed.purpose;
    const std::string& source = deed.command.source;
    if (purpose.kind != Kind::checks) {
      for (const std::string& name : purpose.wishes.system_packages)
        made_.packages.emplace(name, source);
      made_.wishes.add(purpose.wishes);
      for (const std::string& tool : purpose.wishes.versions)
        run_.tools.push_back(
            {tool.substr(0, tool.find(' ')), tool.substr(tool.find(' ') + 1), source});
      const ecosystems::Wishes& all = made_.wishes;
      if (made_.source_of_wishes.empty() &&
          all.python_packages.size() + all.python_requirements.size() + all.python_groups.size() +
                  all.node_packages.size() >
              0)
        made_.source_of_wishes = source;
    }
    if (purpose.kind == Kind::installs || deed.obstacle.empty()) append(made_.calls, deed.calls);
    if (is_a_test(deed)) append(made_.tests, deed.calls);
    if (deed.is_replaced) append(made_.replaced, deed.calls);
    if (is_a_test(deed) && purpose.is_usual)
      made_.profile.env.merge(usable(deed.command.env, source));
    if (purpose.kind == Kind::installs) return;
    if (!deed.obstacle.empty())
      return made_.left_out.push_back(
          {shown(deed.written), source, deed.obstacle, deed.may_matter});
    project::Profile& profile = made_.profile;
    project::Command command = deed.command;
    const bool reads_none =
        all_of(deed.calls,
               [](const Call& call) {
                 return preflight::is_basic(call) && !contains(call.name(), "sh");
               }) &&
        !contains(command.run, "$");
    command.env = reads_none ? Environment() : usable(command.env, source);
    std::erase_if(command.env, [&](const auto& one) { return has_item(profile.env, one); });
    // A script may do more on a developer's machine.
    if (contains(scripts_of(deed, files_), "GITHUB_ACTIONS"))
      profile.env["GITHUB_ACTIONS"] = "true";
    const bool is_its_first =
        none_of(profile.commands, [&](const auto& one) { return one.in == command.in; });
    if (!deed.compile.empty() && (profile.commands.empty() || only_tests_so_far_))
      add_once(profile.compile, {deed.compile, command.in, command.env, source});
    const bool is_early =
        !is_a_test(deed) && (profile.commands.empty() ||
                             (purpose.kind == Kind::builds && is_its_first && only_tests_so_far_));
    only_tests_so_far_ = only_tests_so_far_ && (is_early || is_a_test(deed));
    (is_early ? profile.compile : profile.commands).push_back(command);
    if (!is_a_test(deed)) return append(made_.builds, deed.calls);
    append(made_.followed, deed.calls);
    made_.needs_browser = made_.needs_browser || purpose.needs_browser;
    if (!purpose.name.empty() && !purpose.is_for_coverage)
      made_.scripts.insert(cat(command.in, ' ', purpose.name));
    if (purpose.name.empty() && !deed.calls.empty()) note_paths(deed.calls.back());
  }

  /// Those that a runner is given.
  void note_paths(const Call& runner) {
    bool picks = runner.has("-run") || runner.has("-k") || runner.has("--grep") ||
                 runner.has("-R") || contains(join(runner.words, " "), "-Dtest=");
    for (const std::string& word : runner.operands()) {
      const std::string path = project::path_from(runner.folder, word);
      picks = picks || files_.is_listed(path);
      if (contains(path, "/") && (files_.is_listed(path) || files_.has_folder(path)))
        made_.scripts.insert(path);
    }
    runs_all_of_something_ = runs_all_of_something_ || !picks;
    picks_tests_ = picks_tests_ || picks;
  }

  static void add_once(std::vector<project::Command>& list, project::Command command) {
    if (none_of(list,
                [&](const auto& one) { return one.run == command.run && one.in == command.in; }))
      list.push_back(std::move(command));
  }

  void add_tools() {
    for (Tool tool : run_.tools) {
      const ecosystems::Installable* kind = ecosystems::installable(tool.name);
      const auto version = kind->read_version(tool.version);
      if (!version && !tool.version.empty())
        made_.left_out.push_back({cat(tool.name, " ", shown(tool.version)), tool.source,
                                  "Cordon installs only numbered releases"});
      // Of several versions, the last is on PATH.
      std::erase_if(made_.tools, [&](const Tool& other) { return other.name == tool.name; });
      const auto is_for_it = [&](const Deed& deed) {
        return !deed.obstacle.empty() && any_of(deed.calls, [&](const Call& call) {
          return has_item(kind->programs, call.program());
        });
      };
      // One that no step calls is there for the tests.
      if (version)
        made_.tools.push_back({tool.name,
                               *version == "latest" ? "*" : *version,
                               tool.source,
                               Tool::Kind::ci,
                               {},
                               none_of(deeds_, is_for_it)});
    }
  }

  /// Linters and the like are installed beside what the tests need.
  void drop_unused_packages() {
    std::set<std::string> called;
    for (const Deed& deed : deeds_) {
      for (const Call& call : deed.obstacle.empty() ? deed.calls : std::vector<Call>()) {
        const bool is_rewritten = &call == deed.calls.data() && !deed.purpose.instead.empty();
        if (!is_rewritten) called.insert(call.words.begin(), call.words.end());
      }
    }
    const auto is_unused = [&](const std::string& line) {
      const std::string name = line.substr(0, line.find_first_of("[<>=!~@ ", 1));
      return !called.contains(name) &&
             (ecosystems::python::is_development_tool(ecosystems::python::normal_name(name)) ||
              is_one_of(name, {"virtualenv", "pipenv", "pdm", "pipx", "prek"}) ||
              ecosystems::names_a_check(name));
    };
    std::erase_if(made_.wishes.python_packages, is_unused);
    std::erase_if(made_.wishes.node_packages, is_unused);
    if (made_.profile.commands.empty())
      made_.packages.erase("doxygen"), made_.packages.erase("graphviz");
  }

  void rank() {
    const std::string variables = lowercase(protocol::encode(run_.env));
    const auto is_plain = [](const Deed& one) { return is_a_test(one) && !is_special(one); };
    const bool is_all_special =
        (any_of(deeds_, is_a_test) && none_of(deeds_, is_plain)) ||
        names_a_special_build(variables) ||
        any_of(deeds_, [](const Deed& one) { return one.obstacle.empty() && is_special(one); });
    const bool is_a_preview = any_of(run_.tools, [](const Tool& tool) {
      return contains_any(tool.version, {"nightly", "beta"});
    });
    made_.is_foreign = made_.is_foreign || (is_a_preview && made_.tools.empty()) || is_all_special;
    const auto count = [&](auto holds) {
      return std::min<int>(3, std::count_if(deeds_.begin(), deeds_.end(), holds));
    };
    made_.penalty =
        count([](const Deed& one) { return one.may_matter; }) + count([](const Deed& one) {
          return one.obstacle.empty() && one.purpose.kind == Kind::unknown;
        }) +
        (run_.services.empty() ? 0 : 2) + (run_.image ? 4 : 0) +
        (contains(variables, "docker") ? 3 : 0) +
        (made_.tests.empty() || (picks_tests_ && !runs_all_of_something_) ? 4 : 0) +
        (made_.profile.commands.empty() ? 1 : 0) - (made_.scripts.contains(" test") ? 2 : 0);

    if (made_.tests.empty())
      made_.tests.push_back(
          {.words = {"true"}, .folder = run_.steps.empty() ? "" : run_.steps.back().in});
  }

  importers::Run run_;
  const project::Files& files_;
  std::vector<Deed> deeds_;
  Suite made_;
  bool picks_tests_ = false;
  bool runs_all_of_something_ = false;
  bool only_tests_so_far_ = true;  ///< Among the commands.
};

}  // namespace

std::optional<Suite> suite_of(importers::Run run, importers::Reading& reading,
                              const project::Files& files, bool may_lack_tests) {
  return SuiteMaker(std::move(run), reading, files).make(may_lack_tests);
}

}  // namespace cordon::environment::ci
