#include "base/host/environment.hpp"
#include "base/text/hash.hpp"
#include "ecosystems/python/python.hpp"

namespace cordon::ecosystems::poetry {
namespace {

std::string install_command(const std::vector<python::Requirement>& wanted) {
  const auto extra = std::find_if(wanted.begin(), wanted.end(), [](auto& r) { return r.is_extra; });
  return cat("POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-root",
             extra == wanted.end() ? "" : " --extras " + shell_word(extra->group));
}

/// Poetry marks a project's environment with the first six bytes of the hash of its path.
std::string mark_of(const std::string& folder) {
  return replace_all(replace_all(to_base64(sha256(folder).substr(0, 6)), "+", "-"), "/", "_");
}

void inspect(Inspection& inspection) {
  python::inspect(inspection, "poetry.lock", install_command);
}

void lend(const Files& files, Loan& loan) {
  const fs::path cache = Home{"XDG_CACHE_HOME", ".cache"}.path();
  const fs::path all =
      host::variable("POETRY_VIRTUALENVS_PATH").value_or(cache / "pypoetry/virtualenvs");
  fs::path chosen;
  for (const auto& entry : entries_of(all)) {
    if (contains(entry.path().filename().native(),
                 cat("-", mark_of(child_path(files.root().native(), files.folder())), "-py")))
      chosen = std::max(chosen, entry.path());
  }
  if (chosen.empty() || files.has(".venv")) return;
  loan.programs.push_back(chosen / "bin/python3");
  loan.env["VIRTUAL_ENV"] = chosen;
}

/// An application may have none, and is then installed with `--no-root`.
bool has_a_package(const Files& files, const document::Value& settings) {
  if (settings["package-mode"].text() == "false") return false;
  const document::Value backend = files.toml("pyproject.toml")["build-system"]["build-backend"];
  if (!backend.is_null() && !backend.text().starts_with("poetry")) return true;
  const std::string module = replace_all(python::project_name(files), "-", "_");
  return !settings["packages"].items().empty() || any_of(files.list(), [&](std::string path) {
    path = lowercase(path.substr(path.starts_with("src/") ? 4 : 0));
    return path == module + ".py" || (is_within(path, module) && path.ends_with(".py"));
  });
}

/// Without a lockfile, the manifests alone name the repository's own projects.
void add_path_dependencies(const Files& files, const std::string& folder, Words& found) {
  const document::Value settings =
      files.toml(child_path(folder, "pyproject.toml"))["tool"]["poetry"];
  std::vector<document::Member> all = settings["dependencies"].members();
  append(all, settings["dev-dependencies"].members());
  for (const document::Member& group : settings["group"].members())
    append(all, group.value["dependencies"].members());
  for (const document::Member& dependency : all) {
    const std::string path = path_from(folder, dependency.value["path"].text());
    if (path == folder || path.empty() || !files.is_inside(path) || has_item(found, path)) continue;
    found.push_back(path);
    if (!python::is_an_archive(path)) add_path_dependencies(files, path, found);
  }
}

Recipe recipe(const Files& files, const project::Config& config) {
  // The lockfile's first line names the Poetry that wrote it.
  const std::string text = files.text("poetry.lock");
  Recipe made = python::recipe(
      "poetry", find_version(text.substr(0, text.starts_with('#') ? text.find('\n') : 0)));
  made.fetch_env = {{"POETRY_VIRTUALENVS_CREATE", "true"},
                    {"PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring"}};
  made.add_manifest(files, "pyproject.toml");
  made.is_pinned = made.add_manifest(files, "poetry.lock");
  std::string command = "poetry install --no-root --no-interaction";
  const document::Value lock = files.toml("poetry.lock");
  Words paths;
  if (lock.is_null()) add_path_dependencies(files, "", paths);
  for (const document::Value& package : lock["package"].items()) {
    const document::Value& source = package["source"];
    const auto& archives = package["files"].items();
    if (is_one_of(source["type"].text(), {"directory", "file"}))
      paths.push_back(path_from("", source["url"].text()));
    if (source["type"].text() == "git" || (!archives.empty() && none_of(archives, [](auto& one) {
          return one["file"].text().ends_with(".whl");
        })))
      made.needs_source = cat("poetry.lock: ", quote(package["name"].text()));
  }
  for (const std::string& path : paths) {
    if (python::is_an_archive(path)) {
      made.add_input(files, path);
      continue;
    }
    for (const char* name : {"pyproject.toml", "setup.py", "setup.cfg"})
      made.add_manifest(files, child_path(path, name));
    python::add_own_package(made, files, path);
  }
  if (!made.use.install.empty()) {
    command += " --no-directory";
    made.use.install[0] += " --no-deps";
  }
  std::set<std::string> options;
  for (const python::Requirement& requirement : python::requirements(files)) {
    if (requirement.is_extra) options.insert(" --extras " + shell_word(requirement.group));
  }
  const document::Value pyproject = files.toml("pyproject.toml");
  for (const std::string& extra : python::asked_of(files, config).extras) {
    if (pyproject["project"]["optional-dependencies"].find(extra) != nullptr ||
        pyproject["tool"]["poetry"]["extras"].find(extra) != nullptr)
      options.insert(" --extras " + shell_word(extra));
  }
  Words groups{"test", "tests", "testing"};
  append(groups, config.python_groups);
  for (const std::string& group : groups) {
    if (pyproject["tool"]["poetry"]["group"][group]["optional"].is_true())
      options.insert(" --with " + shell_word(group));
  }
  made.commands.push_back(command + join(options, ""));
  if (has_a_package(files, pyproject["tool"]["poetry"]))
    made.use.install.emplace_back("poetry install --only-root --no-interaction");
  if (!made.is_pinned) made.kept = {"workspace/poetry.lock"};
  python::add_lines(made, files, config, python::unlocked_lines(files, lock));
  return made;
}

}  // namespace

extern const Ecosystem ecosystem =
    python::completed({.name = "Poetry", .inspect = inspect, .lend = lend, .recipe = recipe});

}  // namespace cordon::ecosystems::poetry
