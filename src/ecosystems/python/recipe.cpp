// The virtual environment into which pip, uv and Poetry fetch.
#include "ecosystems/python/python.hpp"

namespace cordon::ecosystems::python {
namespace {

bool runs_pytest(const project::Config& config, const std::string& folder) {
  return any_of(config.profiles, [&](const project::Profile& profile) {
    return any_of(profile.commands, [&](const project::Command& command) {
      return contains(command.run, "pytest") &&
             (is_in(command.in, folder) || is_in(folder, command.in));
    });
  });
}

/// A command that installs them. They are in a file, since they are the repository's text.
std::string install_of(Recipe& recipe, const std::string& lines) {
  for (const auto line : split(lines, '\n')) {
    if (contains(line, "@") && !contains(line, ".whl")) recipe.needs_source = quote(line);
    if (line.starts_with('-') || contains_any(line, {"@", "/"})) recipe.runs_no_code = false;
  }
  const std::string name = cat(".cordon-requirements-", recipe.inputs.size(), ".txt");
  recipe.inputs[name] = lines;
  return pip_install(" -r " + name);
}

}  // namespace

// Where it may, it takes a package that has never had a wheel out of the lists, or the one that
// needs it. That is mostly a tool for the manual. If a test needs it, the preflight says so.
std::string pip_install(const std::string& options) {
  return cat("until python3 -m pip install", options, R"sh( 2> /tmp/said; do
  cat /tmp/said >&2; [ "$CORDON_MAY_LACK" ] || exit 1
  line=$(sed -n 's/.*satisfies the requirement \(.*\) (from versions: none).*/\1/p' /tmp/said)
  PIP_ONLY_BINARY= python3 -m pip index versions "${line%%[!A-Za-z0-9._-]*}" > /dev/null || exit 1
  parent=${line#*(from }; [ "$parent" = "$line" ] || [ "${parent#-}" != "$parent" ] || line=$parent
  name="^$(echo "${line%%[!A-Za-z0-9._-]*}" | sed 's/[-_.]/[-_.]/g')\([^-_.[:alnum:]]\|\$\)"
  grep -rliZ --include='*.txt' --include='*.in' "$name" . | xargs -0r sed -i "/$name/I{s/.*//;w /dev/stdout
}" | grep -q '' || exit 1
done)sh");
}

Recipe recipe(const std::string& tool, const std::string& version) {
  const std::string folder = "/cordon-deps/python";
  Recipe made{.programs = {"python3"},
              .commands = {"python3 -m venv " + folder},
              .use = {.env = {{"VIRTUAL_ENV", folder}, {"PIP_DISABLE_PIP_VERSION_CHECK", "1"}},
                      .path = {folder + "/bin"}}};
  if (tool.empty()) return made;
  const std::string pip = "/cordon-deps/tools/bin/pip install ";
  // What an old release needs may have no wheel for a new Python. The newest reads its lockfiles.
  const std::string install = version.empty() ? pip + tool
                                              : cat("{ ", pip, shell_word(cat(tool, "==", version)),
                                                    " || ", pip, tool, "; }");
  made.commands.push_back(
      cat(tool, " --version 2> /dev/null | grep -qF ",
          shell_word(version.empty() ? " " : cat(" ", version.substr(0, version.find('.')), ".")),
          " || { python3 -m venv /cordon-deps/tools && ", install,
          " && mkdir -p /cordon-deps/bin && ln -s ../tools/bin/", tool, " /cordon-deps/bin/; }"));
  return made;
}

// What builds it is installed first, so that a locked version of the same package wins.
void add_own_package(Recipe& recipe, const Files& files, const std::string& folder,
                     const std::string& extras) {
  const document::Value system = files.toml(child_path(folder, "pyproject.toml"))["build-system"];
  std::string lines;
  for (const document::Value& line : system["requires"].items()) lines += line.text() + '\n';
  if (contains_any(lines, {"hatchling", "pdm-backend"})) lines += "editables\n";
  std::string command = lines.empty() ? "" : install_of(recipe, lines);
  // The environment may have setuptools already, and a new one needs no wheel.
  if (lines.empty() || contains(lines, "setuptools"))
    command +=
        cat(lines.empty() ? "" : " && ", "{ python3 -m pip install setuptools wheel || true; }");
  recipe.commands.insert(recipe.commands.begin() + 1, command);
  // In one command, since they may need each other.
  if (recipe.use.install.empty())
    recipe.use.install = {"python3 -m pip install --no-index --no-build-isolation"};
  recipe.use.install[0] += " -e " + shell_word(cat("./", folder, extras));
}

void add_lines(Recipe& recipe, const Files& files, const project::Config& config,
               std::string lines) {
  lines += asked_of(files, config).lines;
  if (runs_pytest(config, files.folder())) lines += "pytest\n";
  if (!lines.empty()) recipe.commands.push_back(install_of(recipe, lines));
}

bool is_group(std::string_view name) {
  return !name.empty() && name.size() <= 200 && name[0] != '-' &&
         normal_name(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") ==
             std::string::npos;
}

bool is_package(std::string_view line) {
  const auto end = std::min(line.find_first_of("[<>=!~ "), line.size());
  const auto name = line.substr(0, end);
  const bool is_a_folder = name == "." || (name.starts_with("./") && !contains(name, ".."));
  const std::string rest = normal_name(line.substr(end));
  const char* more = is_a_folder ? "[]," : "[],<>=!~* ";
  return line.size() <= 200 && !is_an_archive(name) && !contains(rest, " -") &&
         (is_a_folder ? is_group(cat("a", replace_all(name, "/", "")))
                      : is_group(name) && name[0] != '.') &&
         rest.find_first_not_of(cat("abcdefghijklmnopqrstuvwxyz0123456789-", more)) ==
             std::string::npos;
}

Asked asked_of(const Files& files, const project::Config& config) {
  Asked asked;
  for (const std::string& line : config.python_packages) {
    const auto bracket = std::min(line.find('['), line.size());
    const std::string path = path_from("", line.substr(0, bracket));
    if (line[0] != '.') {
      asked.lines += line + '\n';
    } else if (is_in(path, files.folder())) {
      const std::string below = path_from("", "./" + path.substr(files.folder().size()));
      asked.folders[below] = line.substr(bracket);
      if (below.empty())
        append(asked.extras,
               words_of(replace_all(replace_all(line.substr(bracket), "[", ""), "]", ""), ','));
    }
  }
  return asked;
}

std::string unlocked_lines(const Files& files, const document::Value& lock) {
  std::string lines;
  for (const Requirement& one : declared(files, "")) {
    const auto is_it = [&](const document::Value& package) {
      return normal_name(package["name"].text()) == one.name;
    };
    if (one.is_of_task && none_of(lock["package"].items(), is_it)) lines += one.line + '\n';
  }
  return lines;
}

}  // namespace cordon::ecosystems::python
