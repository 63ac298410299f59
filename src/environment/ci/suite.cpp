// Which of a job's deeds a sandbox repeats, and what it takes from the others.
#include "base/text/utf8.hpp"
#include "ecosystems/debian.hpp"
#include "ecosystems/python/python.hpp"
#include "environment/ci/script.hpp"
#include "environment/ci/suites.hpp"
#include "git/config.hpp"
#include "preflight/steps.hpp"
#include "protocol/codec.hpp"

namespace cordon::environment::ci {
namespace {

using ecosystems::Ecosystem;
using importers::is_known;
using project::Tool;
using Kind = Purpose::Kind;

bool is_a_test(const Deed& deed) {
  return deed.purpose.kind == Kind::tests;
}

bool names_a_special_build(const std::string& text) {
  return contains_any(lowercase(text),
                      {"valgrind", "sanitize=a", "sanitize=t", "sanitize=m", "sanitize=u",
                       "sanitizer=", "miri", "qemu", "+nightly", "-m32"});
}

bool is_special(const Deed& deed) {
  return names_a_special_build(deed.command.run + protocol::encode(deed.command.env));
}

const Ecosystem* owner_of(const Call& call) {
  for (const Ecosystem* one : ecosystems::all()) {
    if (one->owns(call)) return one;
  }
  return nullptr;
}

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
    note_absent_programs();
    if (none_of(deeds_, is_a_test) && !may_lack_tests) return std::nullopt;
    made_.left_out = run_.left_out;
    made_.profile.services = run_.services;
    made_.packages = run_.packages;
    made_.base = run_.image;
    made_.is_foreign = run_.is_foreign;
    made_.lacks_a_build = run_.lacks_a_build;
    made_.env_source = run_.env_source;
    made_.profile.env = usable(run_.env, run_.env_source);
    note_comparisons();
    choose_tests();

    choose_builds();
    for (const Deed& deed : deeds_) add(deed);
    add_tools();
    drop_unused_packages();
    rank();
    return std::move(made_);
  }

 private:
  static void stop(Deed& deed, std::string why, bool may_matter = false) {
    if (!deed.obstacle.empty()) return;
    deed.obstacle = std::move(why);
    deed.may_matter = may_matter;
  }

  std::string scripts_of(const Deed& deed) const {
    std::set<std::string> paths;
    for (const Call& call : deed.calls) {
      const bool is_a_shell = is_one_of(call.name(), {"sh", "bash"}) && call.words.size() > 1;
      if (is_a_shell || contains(call.program(), "/"))
        paths.insert(project::path_from(call.folder, call.words[is_a_shell ? 1 : 0]));
    }
    std::erase_if(paths, [this](const std::string& path) { return !files_.is_listed(path); });
    return join(
        mapped(paths,
               [this](const std::string& path) { return files_.text(path).substr(0, 100'000); }),
        "\n");
  }

  /// A program is absent if only something that is left out has named it.
  void note_absent_programs() {
    std::set<std::string> named;
    const auto is_absent = [&](const Call& call) {
      const Words words = ecosystems::words_in(call.program());
      return !words.empty() && !contains(call.program(), "/") && owner_of(call) == nullptr &&
             !preflight::is_basic(call) &&
             ecosystems::installable_with(call.program()) == nullptr &&
             ecosystems::debian::package_with(call.program()).empty() &&
             all_of(words, [&](const std::string& word) { return named.contains(word); });
    };
    for (Deed& deed : deeds_) {
      const Ecosystem* owner = deed.calls.empty() ? nullptr : owner_of(deed.calls[0]);
      const bool has_packages = owner != nullptr && !owner->programs_of_scripts.empty();
      if (!has_packages && any_of(deed.calls, is_absent))
        stop(deed, "a step that is left out brings its program", true);
      if (deed.obstacle.empty() &&
          contains_any(replace_all(scripts_of(deed), "{", ""),
                       {"$RUNNER_", "$GITHUB_WORKSPACE", "$GITHUB_ENV", "$CI_PROJECT_DIR"}))
        stop(deed, "its script needs a value that only CI has", !is_a_test(deed));
      if (deed.purpose.kind != Kind::downloads) continue;
      for (const std::string& word :
           ecosystems::words_in(cat(deed.written, ' ', deed.purpose.name)))
        named.insert(word);
    }
  }

  static bool uses_a_build_system(const Deed& deed) {
    return any_of(deed.calls, [&](const Call& call) {
      const Ecosystem* owner = owner_of(call);
      return owner != nullptr && owner->is_a_build_system &&
             (!owner->runs_other_tools || deed.purpose.name == "all");
    });
  }

  /// A script may only write what a later step compares. With git that would take in the change
  /// itself.
  void note_comparisons() {
    for (std::size_t i = 1; i < deeds_.size(); ++i) {
      Deed& before = deeds_[i - 1];
      Deed& deed = deeds_[i];
      if (!is_a_test(before) || !before.obstacle.empty() || deed.purpose.kind != Kind::checks ||
          deed.calls.empty())
        continue;
      if (is_one_of(deed.calls[0].program(), {"diff", "cmp"})) {
        deed.purpose = {.kind = Kind::tests, .name = "diff"};
        deed.obstacle.clear();
      } else if (deed.calls[0].program() == "git" &&
                 (deed.calls[0].has("--exit-code") || deed.calls[0].has("--quiet"))) {
        for (std::size_t j = i; j > 0 && is_a_test(deeds_[j - 1]); --j) {
          const std::vector<Call>& calls = deeds_[j - 1].calls;
          if (!calls.empty() && owner_of(calls[0]) == nullptr)
            stop(deeds_[j - 1], "only 'git diff' judges what it writes");
        }
      }
    }
  }

  void choose_tests() {
    const auto is_plain = [](const Deed& one) {
      return is_a_test(one) && one.obstacle.empty() && !one.purpose.is_for_coverage &&
             !one.needs_a_secret && !one.purpose.needs_browser && !is_special(one);
    };
    const bool has_a_plain_one = any_of(deeds_, is_plain);
    std::set<std::string> seen;
    bool has_tested = false;
    bool builds_again = false;
    for (Deed& deed : deeds_) {
      builds_again = builds_again ||
                     (has_tested && deed.purpose.kind == Kind::builds && uses_a_build_system(deed));
      if (builds_again) stop(deed, "it is for one more build of the same code");
      if (!is_a_test(deed)) continue;
      if (has_a_plain_one && !is_plain(deed))
        stop(deed, deed.needs_a_secret          ? "it needs a secret"
                   : deed.purpose.needs_browser ? "it needs a browser"
                                                : "it measures or checks the same tests");
      const project::Command& command = deed.command;
      if (!seen.insert(protocol::encode(project::Command{command.run, command.in, command.env}))
               .second)
        stop(deed, "it repeats an earlier step");
      has_tested = has_tested || deed.obstacle.empty();
    }
    // Nothing after the last test can matter to it.
    const auto counts = [&](const Deed& one) {
      return is_a_test(one) && (one.obstacle.empty() || (!has_tested && one.may_matter));
    };
    const auto last = std::find_if(deeds_.rbegin(), deeds_.rend(), counts);
    for (auto deed = deeds_.rbegin(); last != deeds_.rend() && deed != last; ++deed) {
      stop(*deed, "it comes after the tests");
      deed->may_matter = false;
      deed->purpose.wishes = {};
    }
  }

  bool lacks_submodules() const {
    const std::string text = run_.submodules_source.empty() ? "" : files_.text(".gitmodules");
    return any_of(git::parse_config(text).settings, [&](const git::Setting& one) {
      return one.key == "path" && files_.is_inside(one.value.value_or("")) &&
             !files_.has(child_path(one.value.value_or(""), ".git"));
    });
  }

  void choose_builds() {
    const auto is_kept_test = [](const Deed& one) {
      return is_a_test(one) && one.obstacle.empty();
    };
    const auto is_a_gap = [&](const Deed& one) {
      return one.may_matter || (one.has_state && uses_a_build_system(one));
    };
    const auto builds = [](const Deed& one) {
      return one.purpose.kind == Kind::builds && one.obstacle.empty();
    };
    const bool is_for_a_build_system = any_of(deeds_, [&](const Deed& one) {
      return one.purpose.kind >= Kind::builds && uses_a_build_system(one);
    });
    const bool needs_a_build = any_of(deeds_, [&](const Deed& one) {
      return is_kept_test(one) && !one.calls.empty() && one.calls[0].name() == "ctest";
    });
    // Such a build is all of a piece, and the usual one is more likely to work than a part of it.
    const bool is_broken =
        is_for_a_build_system && (any_of(deeds_, is_a_gap) || lacks_submodules() ||
                                  (needs_a_build && none_of(deeds_, builds)));
    const bool is_followed = !is_broken && any_of(deeds_, is_kept_test);
    const auto builds_by_itself = [&](const Deed& one) {
      return !is_kept_test(one) || one.purpose.is_usual || one.purpose.name.empty();
    };
    const bool has_only_runners = all_of(deeds_, builds_by_itself);
    for (Deed& deed : deeds_) {
      if (!is_followed) stop(deed, "the ecosystem's own commands take the job's place");
      if (is_a_test(deed) && deed.purpose.is_usual)
        stop(deed, "the ecosystem's own commands take its place");
      if (deed.purpose.is_done_by_tests && has_only_runners) stop(deed, "the tests build the same");
      if (run_.lacks_a_build && deed.purpose.kind == Kind::unknown)
        stop(deed, "it works on another job's files");
    }
    made_.lacks_a_build = made_.lacks_a_build && none_of(deeds_, builds);
  }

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
      } else if (!value.empty()) {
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
      const ecosystems::Wishes& all = made_.wishes;
      if (made_.source_of_wishes.empty() &&
          all.python_packages.size() + all.python_requirements.size() + all.python_groups.size() +
                  all.node_packages.size() >
              0)
        made_.source_of_wishes = source;
    }
    if (purpose.kind == Kind::installs || deed.obstacle.empty()) append(made_.calls, deed.calls);
    if (is_a_test(deed)) append(made_.tests, deed.calls);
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
    if (contains(scripts_of(deed), "GITHUB_ACTIONS")) profile.env["GITHUB_ACTIONS"] = "true";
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
    for (const std::string& report : purpose.reports) {
      const std::string whole = child_path(Glob::literal(command.in), report);
      if (!has_item(profile.reports, whole) && !contains(whole, ".."))
        profile.reports.push_back(whole);
    }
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
        (contains(variables, "docker") ? 3 : 0) + (made_.tests.empty() ? 4 : 0) +
        (made_.profile.commands.empty() ? 1 : 0) - (made_.scripts.contains(" test") ? 2 : 0);

    if (made_.tests.empty())
      made_.tests.push_back(
          {.words = {"true"}, .folder = run_.steps.empty() ? "" : run_.steps.back().in});
  }

  importers::Run run_;
  const project::Files& files_;
  std::vector<Deed> deeds_;
  Suite made_;
  bool only_tests_so_far_ = true;  ///< Among the commands.
};

}  // namespace

std::optional<Suite> suite_of(importers::Run run, importers::Reading& reading,
                              const project::Files& files, bool may_lack_tests) {
  return SuiteMaker(std::move(run), reading, files).make(may_lack_tests);
}

}  // namespace cordon::environment::ci
