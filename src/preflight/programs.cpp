// Whether the sandbox has the programs that a profile calls.
#include "preflight/preflight.hpp"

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

class ProgramCheck {
 public:
  ProgramCheck(const Subject& subject, Survey& made) : in_(subject), made_(made) {}

  void run() {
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

 private:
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

  const Subject& in_;
  Survey& made_;
};

}  // namespace

void check_programs(const Subject& subject, Survey& made) {
  ProgramCheck(subject, made).run();
}

}  // namespace cordon::preflight
