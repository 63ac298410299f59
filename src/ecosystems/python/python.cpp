// The names that pip, uv and Poetry share, and the caller's own Pythons.
#include "ecosystems/python/python.hpp"

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/text/strings.hpp"
#include "policy/facts.hpp"

namespace cordon::ecosystems::python {
namespace {

namespace fs = std::filesystem;

/// A uv workspace, or else the project's own packages, which may each have a setup.py, and the
/// folders whose lists add to its own.
Words members(const Files& files) {
  if (files.toml("pyproject.toml")["tool"]["uv"].find("workspace") != nullptr) return {""};
  Words folders{"doc", "docs", "test", "tests", "requirements"};
  for (const std::string& path : files.named("__init__.py")) {
    if (contains(path, "/")) folders.push_back(folder_of(path));
  }
  return folders;
}

std::optional<Installed> borrow(const Files& files, const std::string& path) {
  const std::string_view name = base_name(path);
  if (is_one_of(name, {".venv", "venv", "env"}) && files.has_folder(path) &&
      files.has(path + "/pyvenv.cfg")) {
    const std::string inside = child_path(policy::inside::workspace, path);
    return {{.env = {{"VIRTUAL_ENV", inside}}, .path = {inside + "/bin"}}};
  }
  // An install writes one of these among a package's own files.
  const bool is_generated =
      is_one_of(name, {"_version.py", "version.py", "__version__.py"}) || name.ends_with(".so");
  if (is_generated && files.has(child_path(folder_of(path), "__init__.py")))
    return {{.has_packages = false}};
  return std::nullopt;
}

void find_tool(const Files& files, const std::string& /*tool*/, Candidates& candidates) {
  for (Candidate& one : candidates)
    one.path = behind_shim(one.path, {first_word(host::variable("PYENV_VERSION").value_or("")),
                                      first_word(files.text(".python-version"))});
}

/// The bin folders of the caller's installations.
std::vector<fs::path> installations(const CallersTools& tools) {
  std::vector<fs::path> known = tools.path();
  const fs::path data = Home{"XDG_DATA_HOME", ".local/share"}.path();
  for (const fs::path& versions :
       {Home{"PYENV_ROOT", ".pyenv"}.path() / "versions",
        fs::path(host::variable("UV_PYTHON_INSTALL_DIR").value_or(data / "uv/python"))}) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(versions, absent))
      known.push_back(entry.path() / "bin");
  }
  const std::string conda =
      cat(host::variable("CONDA_PREFIX").value_or(""), '\n',
          text_of(host::home_folder().value_or("/") / ".conda/environments.txt"));
  for (const auto prefix : split(conda, '\n')) known.push_back(fs::path(prefix) / "bin");
  return known;
}

void lend_tools(const CallersTools& tools, Loan& loan) {
  std::set<fs::path> homes;
  std::vector<fs::path> environments = loan.environments;
  append(environments, {tools.files().root() / ".venv", tools.files().root() / "venv"});
  for (const fs::path& environment : environments) {
    const std::string settings =
        Files(environment.parent_path()).text(environment.filename() / "pyvenv.cfg");
    if (const auto home = host::real_path(setting(settings, "home"))) homes.insert(*home);
  }
  for (const fs::path& folder : homes.empty() ? std::vector<fs::path>() : installations(tools)) {
    if (homes.contains(host::real_path(folder).value_or("")) &&
        !tools.links_of(folder / "python3").empty())
      loan.interpreters.push_back(folder / "python3");
  }
  // Where `pip install --user` puts packages. The rest of ~/.local is not a toolchain.
  const fs::path base = Home{"PYTHONUSERBASE", ".local"}.path();
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(base / "lib", absent)) {
    if (!host::status_of(entry.path() / "site-packages")) continue;
    loan.folders.push_back(entry.path() / "site-packages");
    loan.env["PYTHONUSERBASE"] = base;
  }
}

}  // namespace

bool has_packages(const fs::path& interpreter, Words names) {
  std::error_code absent;
  for (const auto& version : fs::directory_iterator(interpreter.parent_path() / "../lib", absent)) {
    for (const auto& entry : fs::directory_iterator(version.path() / "site-packages", absent)) {
      const std::string name = entry.path().stem();
      std::erase(names, normal_name(name.substr(0, name.find('-'))));
    }
  }
  return names.empty();
}

Ecosystem completed(Ecosystem own) {
  own.family = "Python";
  own.manifests = {"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "Pipfile"};
  append(own.manifests, usual_lists());
  own.programs = {"python", "pytest", "py.test", "pip",      "uv",
                  "poetry", "tox",    "nox",     "coverage", "mypy"};
  own.tools = {"python3", "python", "pytest", "uv", "poetry"};
  own.dialect = Dialect::pep440;
  own.parts_of_installation = {"pyvenv.cfg"};
  own.installed_in = {".venv", "venv"};
  own.package_folders = {".venv", "site-packages", ".tox"};
  own.mirror = {"pip", {"PIP_INDEX_URL", "UV_INDEX_URL"}, "PIP_TRUSTED_HOST"};
  own.fetch_env = {{"PIP_DISABLE_PIP_VERSION_CHECK", "1"}, {"PIP_NO_INPUT", "1"}};
  own.without_source = {{"PIP_ONLY_BINARY", ":all:"},
                        {"POETRY_INSTALLER_ONLY_BINARY", ":all:"},
                        {"UV_NO_BUILD", "1"}};
  own.manager = manager;
  own.members = members;
  if (own.suggest == nullptr) own.suggest = suggest;
  own.borrow = borrow;
  own.find_tool = find_tool;
  own.lend_tools = lend_tools;
  return own;
}

}  // namespace cordon::ecosystems::python
