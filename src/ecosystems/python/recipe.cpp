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
  return "python3 -m pip install -r " + name;
}

}  // namespace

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
  if (runs_pytest(config, files.folder())) lines += "pytest\n";
  if (!lines.empty()) recipe.commands.push_back(install_of(recipe, lines));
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
