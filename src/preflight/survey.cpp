// One look into a sandbox for what a profile needs. It runs no code of the repository.
#include "preflight/preflight.hpp"

#include "base/host/files.hpp"
#include "ecosystems/debian.hpp"
#include "importers/version_files.hpp"

namespace cordon::preflight {
namespace {

using ecosystems::Call;
using ecosystems::Ecosystem;
using ecosystems::Inspection;
using Kind = Finding::Kind;

/// For each folder, program and PATH, a line with the path that the shell would run, or with "+" if
/// only a package's scripts would find it. It starts no process.
constexpr const char* locate_programs = R"sh(
top=$PWD usual=$PATH for_scripts=$1
shift
in_packages() {
  for up in . "$top" ""; do
    if eval "false $for_scripts"; then printf +; break; fi
  done
  echo
}
while [ $# -gt 0 ]; do
  printf '='
  if cd "$top/$1" 2> /dev/null; then PATH=${3:-$usual}; command -v -- "$2" || in_packages "$2"; else echo '?'; fi
  shift 3
done)sh";

struct Need {
  std::string folder;
  std::string program;
  std::optional<std::size_t> step;  ///< Unset for `requires`.
  bool is_sure = false;             ///< The profile cannot pass if it is absent now.
  bool is_indirect = false;
};

bool is_installed_program(const std::string& program) {
  return any_of(ecosystems::all(), [&](const Ecosystem* one) {
    return any_of(one->installed_in,
                  [&](const std::string& name) { return contains(program, name + '/'); });
  });
}

/// Bash has these, and npm gives the last to its scripts.
bool is_built_in(const std::string& program) {
  return is_one_of(program, {"[[", "declare", "typeset", "shopt", "let", "mapfile", "readarray",
                             "popd", "builtin", "select", "node-gyp"});
}

class Unanswered : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Runs a program of the sandbox's, with all of its output. Throws Unanswered if a limit cut it.
ecosystems::Answer ask(const Subject& subject, const std::string& folder,
                       const std::vector<std::string>& argv, const Environment& env) {
  constexpr std::size_t largest_answer = 64U << 20U;
  ecosystems::Answer answer;
  const auto keep = [&](Stream stream, std::string_view bytes) {
    (stream == Stream::out ? answer.out : answer.err) += bytes;
    return answer.out.size() + answer.err.size() <= largest_answer;
  };
  const Result result = subject.session.run(
      {.argv = argv, .workdir = folder, .env = beyond_plan(subject.session.plan(), env)},
      {.on_output = keep}, subject.stop, {.is_question = true});
  if (subject.stop.stop_requested()) throw Interrupted();
  if (!subject.session.is_open()) project::throw_unless_it_ran("the preflight", result);
  const auto* refused = std::get_if<NotStarted>(&result.ending);
  const bool is_absent = refused != nullptr && exit_status(result.ending) != 125;
  if (!is_absent && !std::holds_alternative<Exited>(result.ending))
    throw Unanswered(cat(quote(argv[0]), " ", describe(result.ending)));
  answer.ok = result.succeeded();
  return answer;
}

class Surveyor {
 public:
  Surveyor(const Subject& subject, Environment env, Look look)
      : in_(subject), look_(look), made_{.env = std::move(env)} {}

  Survey run() {
    unless_unanswered("the programs", [&] { check_programs(); });
    std::set<std::string> folders{""};
    for (const ecosystems::Component& component : in_.wanted.components)
      folders.insert(component.folder);
    for (const Step& step : in_.steps) {
      for (const Call& call : step.calls()) {
        if (!call.folder.empty() && in_.files.has_folder(call.folder)) folders.insert(call.folder);
      }
    }
    for (const std::string& folder : folders) {
      for (const Ecosystem* ecosystem : ecosystems::all()) {
        if (ecosystem->inspect != nullptr)
          unless_unanswered(cat("the needs of ", ecosystem->name),
                            [&] { inspect(*ecosystem, folder); });
      }
    }
    const policy::Additions& additions = in_.session.plan().additions;
    if (additions.build != policy::Additions::Build::done)
      unless_unanswered("the tools", [&] { check_tools(); });
    if (additions.build != policy::Additions::Build::done || additions.lacks_system_packages)
      unless_unanswered("the system packages", [&] { check_packages(); });
    check_submodules("", 0);
    // Without a snapshot, nothing has what the config's own fetch would bring.
    if (in_.session.plan().additions.lacks_own_fetch)
      add_for_every_step({.problem = "what environment.fetch brings has not been fetched",
                          .remedy = "pass --build"});
    return std::move(made_);
  }

 private:
  /// A manifest that cannot be read is the change's doing, and the commands will say so.
  void unless_unanswered(const std::string& what, const std::function<void()>& work) {
    try {
      work();
    } catch (const document::Invalid& error) {
      made_.warnings.push_back(cat(what, " were not checked: ", error.what()));
    } catch (const Unanswered& error) {
      made_.warnings.push_back(cat(what, " were not checked: ", error.what()));
    }
  }

  bool path_can_be_written() const {
    const std::string& path = made_.env.at("PATH");
    const auto folders = split(path, ':');
    return in_.session.plan().mode() == Mode::workspace_write ||
           any_of(folders, [&](std::string_view folder) {
             if (folder == policy::inside::switches) return false;
             return !folder.starts_with('/') || is_within(folder, policy::inside::workspace) ||
                    is_within(folder, policy::inside::home) || is_within(folder, "/tmp");
           });
  }

  std::vector<Need> needs() const {
    std::vector<Need> all;
    for (const project::Program& program : in_.profile.programs)
      all.push_back({.program = program.name, .is_sure = true});
    bool is_first = true;
    for (std::size_t i = 0; i < in_.steps.size(); ++i, is_first = false) {
      for (const Call& call : in_.steps[i].direct) {
        const bool is_path = contains(call.program(), "/");
        const bool can_be_made =
            !is_first &&
            (is_path ? !ecosystems::is_system_path(call.program()) || call.program()[0] != '/'
                     : path_can_be_written());
        const bool is_installed = is_installed_program(call.program());
        if (!call.is_conditional && (!is_path || !can_be_made || is_installed))
          all.push_back(
              {call.folder, call.program(), i, call.is_vital && !can_be_made && !is_installed});
        is_first = false;
      }
      for (const Call& call : in_.steps[i].indirect) {
        if (!call.is_conditional && !contains(call.program(), "/"))
          all.push_back({call.folder, call.program(), i, false, true});
      }
    }
    std::erase_if(all, [](const Need& need) { return has_control_character(need.program); });
    return all;
  }

  void check_programs() {
    std::map<std::pair<std::string, std::string>, std::string> paths;
    const std::vector<Need> all = needs();
    for (const Need& need : all) paths[{need.folder, need.program}] = "?";
    std::vector<std::string> arguments(1);
    for (const Ecosystem* ecosystem : ecosystems::all()) {
      for (const std::string& place : ecosystem->programs_of_scripts)
        arguments[0] += cat(" || [ -e \"$up/", place, "\" ]");
    }
    for (const auto& entry : paths) {
      const std::string own = in_.session.plan().env_in(entry.first.first).at("PATH");
      if (arguments.size() < 3000)
        append(arguments, {entry.first.first, entry.first.second.substr(0, 255),
                           own == in_.session.plan().env.at("PATH") ? "" : own});
    }
    const Inspection inspection = in_.inspection_in("", made_.env);
    const std::string answer = inspection.ask_shell(locate_programs, arguments).out;
    auto next = paths.begin();
    for (const auto line : split(answer, '\n')) {
      if (next != paths.end()) (next++)->second = line.substr(1);
    }
    std::set<std::string> compared;
    for (const Need& need : all) {
      const std::string& path = paths[{need.folder, need.program}];
      if (need.is_indirect ? path.empty() && !is_built_in(need.program)
                           : is_one_of(path, {"", "+"}))
        add_missing(need);
      if (!path.starts_with('/') || ecosystems::with_tool(need.program) == nullptr ||
          ecosystems::with_tool(need.program)->tools[0] != need.program ||
          !compared.insert(need.program).second)
        continue;
      const std::string difference = in_.adviser.difference(need.program, path, inspection);
      if (!difference.empty()) made_.warnings.push_back(difference);
    }
  }

  void add_missing(const Need& need) {
    Finding finding{.kind = need.is_sure ? Kind::tool : Kind::missing,
                    .problem = quote(need.program) + " is missing in the sandbox",
                    .is_named_in = ecosystems::complains_of({need.program})};
    if (!contains(need.program, "/")) {
      finding.program = need.program;
    } else if (is_installed_program(need.program)) {
      finding.remedy = "install the project's dependencies on the host";
    } else {
      finding.remedy = "check its path; a scratch copy lacks the files that git ignores";
    }
    Problem problem{finding, Basis::tool_missing};
    problem.is_for_script = need.is_indirect;
    if (need.step) problem.steps.insert(*need.step);
    made_.problems.push_back(std::move(problem));
  }

  /// The folder of the innermost component of the ecosystem's family that the call is for.
  std::string component_of(const Call& call, const Ecosystem& ecosystem) const {
    std::string found;
    for (const ecosystems::Component& one : in_.wanted.components) {
      if (one.folder.size() > found.size() && is_within(call.folder, one.folder) &&
          ecosystems::named(one.ecosystem)->family == ecosystem.family)
        found = one.folder;
    }
    return found;
  }

  void inspect(const Ecosystem& ecosystem, const std::string& folder) {
    const bool is_component = folder.empty() || any_of(in_.wanted.components, [&](const auto& one) {
                                return one.folder == folder && one.ecosystem == ecosystem.name;
                              });
    const auto is_here = [&](const Call& call) {
      if (!ecosystem.owns(call)) return false;
      if (folder.empty()) return component_of(call, ecosystem).empty();
      return call.folder == folder ||
             (is_component &&
              (is_within(call.folder, folder) ? component_of(call, ecosystem) == folder
                                              : call.reaches(folder)));
    };
    const auto users = in_.steps_where([&](const Step& step) {
      const auto calls = step.calls();
      const auto is_elsewhere = [&](const Call& call) {
        return !component_of(call, ecosystem).empty();
      };
      const bool starts_here = is_component &&
                               component_of({.folder = step.folder}, ecosystem) == folder &&
                               (calls.empty() || !folder.empty() || !all_of(calls, is_elsewhere));
      return any_of(calls, is_here) || (starts_here && step.may_use(ecosystem));
    });
    if (users.empty()) return;
    Inspection inspection = in_.inspection_in(folder, made_.env);
    inspection.can_remove = look_ == Look::first && inspection.borrowed &&
                            none_of(in_.session.plan().policy.mounts,
                                    [](const Mount& mount) { return mount.writable; });
    for (const Step& step : in_.steps) {
      const auto calls = step.calls();
      std::copy_if(calls.begin(), calls.end(), std::back_inserter(inspection.calls), is_here);
    }
    // `python3 -m pytest` needs pytest in a project that has no manifest too.
    const auto is_used_instead = [&](const Ecosystem* other) {
      return other != &ecosystem && other->family == ecosystem.family && other->detect(in_.files);
    };
    const bool is_bare = ecosystem.needs_no_manifest && folder.empty() &&
                         !inspection.calls.empty() && !any_of(ecosystems::all(), is_used_instead);
    if (!is_bare && !ecosystem.detect(inspection.files)) return;

    inspection.is_fetched =
        any_of(in_.session.plan().additions.activations, [&](const policy::Activation& one) {
          return one.folder == folder && one.ecosystem == ecosystem.name &&
                 one.borrowed_from.empty();
        });
    inspection.dialect = ecosystem.dialect;
    ecosystem.inspect(inspection);
    check_version_files(inspection, ecosystem);
    made_.env = inspection.env;
    add_findings(inspection, users, ecosystem.recipe != nullptr && is_component);
  }

  void add_findings(Inspection& inspection, const std::set<std::size_t>& users, bool has_a_fetch) {
    for (Finding& finding : inspection.findings) {
      const bool is_tool =
          finding.kind == Kind::tool || (!finding.program.empty() && !finding.is_had_by);
      finding.can_be_fetched = has_a_fetch && (!is_tool || finding.is_had_by);
      Problem problem{finding,
                      finding.kind == Kind::drift || finding.was_left_out ? Basis::dependency_drift
                      : is_tool                                           ? Basis::tool_missing
                                : Basis::dependencies_missing,
                      users};
      // No tool refuses a profile that does not plainly call it.
      if (finding.kind == Kind::tool && inspection.calls.empty())
        problem.finding.kind = Kind::missing;
      if (finding.affects)
        problem.steps = in_.steps_where(
            [&](const Step& step) { return any_of(step.calls(), finding.affects); });
      if (finding.was_left_out) made_.warnings.push_back(finding.problem);
      made_.problems.push_back(std::move(problem));
    }
  }

  /// Another major version than the component's own files state is a doubt, unless the config has
  /// chosen it.
  void check_version_files(Inspection& inspection, const Ecosystem& ecosystem) const {
    std::vector<project::Tool> stated;
    succeeds([&] { stated = importers::read_version_files(inspection.files); });
    for (project::Tool& tool : stated) tool.source = child_path(inspection.folder, tool.source);
    append(stated, in_.wanted.tools);
    std::set<const ecosystems::Installable*> seen;
    for (const project::Tool& tool : in_.wanted.tools) {
      if (tool.kind == project::Tool::Kind::config) seen.insert(ecosystems::installable(tool.name));
    }
    for (const project::Tool& tool : stated) {
      const ecosystems::Installable* kind = ecosystems::installable(tool.name);
      if (kind == nullptr ||
          (tool.kind != project::Tool::Kind::pin && tool.kind != project::Tool::Kind::ci) ||
          !has_item(ecosystem.tools, kind->programs[0]) || !seen.insert(kind).second)
        continue;
      const std::string own = tool.others.empty() ? "" : inspection.version_of(kind->programs[0]);
      if (any_of(tool.others,
                 [&](const std::string& other) { return kind->fits(own, {.version = other}); }))
        continue;
      // A wrapper's version is its ecosystem's own business.
      if (!contains(tool.source, "wrapper"))
        inspection.check_version(Kind::note, kind->programs[0],
                                 kind->read_version(tool.version).value_or(""), tool.source);
    }
  }

  /// A cell must never run on another version than its name says.
  void check_tools() {
    const Inspection inspection = in_.inspection_in("", made_.env);
    for (const project::Tool& tool : in_.wanted.tools) {
      if (tool.kind != project::Tool::Kind::config) continue;
      const ecosystems::Installable& kind = *ecosystems::installable(tool.name);
      // From there no file of the repository's can steer it.
      const ecosystems::Answer answer =
          inspection.ask_shell(cat("cd / && ", kind.probe_script()), {});
      const std::string version = answer.ok ? kind.version_in(answer.out) : "";
      if (kind.fits(version, {.version = tool.version == "latest" ? "" : tool.version})) continue;
      made_.problems.push_back(
          {{.kind = Kind::tool,
            .problem = cat(tool.source, " asks for ", tool.name, " ", quote(tool.version),
                           ", and the sandbox ", version.empty() ? "lacks it" : "has " + version),
            .program = kind.programs[0],
            .wanted_version = tool.version,
            .dialect = kind.dialect},
           Basis::tool_missing});
    }
  }

  void check_packages() {
    namespace debian = ecosystems::debian;
    std::set<std::string> names;
    for (const auto& package : in_.wanted.packages) names.insert(package.first);
    if (names.empty()) return;
    const policy::Plan& plan = in_.session.plan();
    const std::string status =
        plan.policy.image == policy::host_image
            ? host::read_file_if_readable(debian::status_file, 1U << 28U).value_or("")
            : in_.inspection_in("", made_.env).ask({"cat", debian::status_file}).out;
    const std::vector<std::string> absent = debian::absent_packages(status, names);
    if (absent.empty()) return;
    add_for_every_step(
        {.problem = cat(in_.wanted.packages.at(absent[0]), " asks for the system packages ",
                        ecosystems::some_of(absent), ", which the sandbox lacks"),
         .remedy = plan.additions.build == policy::Additions::Build::possible
                       ? "pass --build, which installs them in an image"
                       : "build on a Debian image with --build --base-image, or use an image that "
                         "has them"});
  }

  void add_for_every_step(Finding lack) {
    lack.kind = Kind::missing;
    made_.problems.push_back({std::move(lack), Basis::dependencies_missing,
                              in_.steps_where([](const Step&) { return true; })});
  }

  void check_submodules(const std::string& folder, int depth) {
    const std::string text = in_.files.text(child_path(folder, ".gitmodules"));
    for (const git::Setting& setting : git::parse_config(text).settings) {
      const std::string path = ecosystems::path_from(folder, setting.value.value_or(""));
      if (setting.key != "path" || path == folder || depth > 4 || !in_.files.has_folder(path))
        continue;
      std::error_code unreadable;
      if (!std::filesystem::is_empty(in_.files.root() / path, unreadable)) {
        if (in_.files.has(path + "/.git") && seen_submodules_.insert(path).second)
          check_submodules(path, depth + 1);
        continue;
      }
      add_for_every_step({.problem = cat("the submodule ", quote(path), " is not checked out"),
                          .remedy = "run 'git submodule update --init --recursive'",
                          .is_named_in = ecosystems::complains_of({path})});
    }
  }

  const Subject& in_;
  Look look_;
  Survey made_;
  std::set<std::string> seen_submodules_;
};

}  // namespace

Survey survey(const Subject& subject, Environment env, Look look) {
  return Surveyor(subject, std::move(env), look).run();
}

Inspection Subject::inspection_in(const std::string& folder, Environment env) const {
  Inspection inspection(files.below(folder), [this, folder](const auto& argv, const auto& all) {
    return ask(*this, folder, argv, all);
  });
  const policy::Plan& plan = session.plan();
  inspection.folder = folder;
  inspection.versions = &versions;
  inspection.env = std::move(env);
  inspection.is_offline = !policy::has_network(plan.policy);
  if (plan.mode() == Mode::scratch) inspection.borrowed = plan.additions.borrowed;
  return inspection;
}

std::set<std::size_t> Subject::steps_where(const std::function<bool(const Step&)>& holds) const {
  std::set<std::size_t> found;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (holds(steps[i])) found.insert(i);
  }
  return found;
}

Environment beyond_plan(const policy::Plan& plan, Environment env) {
  std::erase_if(env, [&](const auto& variable) {
    const auto own = plan.env.find(variable.first);
    return plan.policy.env.contains(variable.first) ||
           (own != plan.env.end() && own->second == variable.second);
  });
  return env;
}

}  // namespace cordon::preflight
