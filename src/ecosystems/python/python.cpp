// What pip, uv and Poetry share: a project's layout and tests, their names, and the caller's own
// Pythons.
#include "ecosystems/python/python.hpp"

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "ecosystems/python/task.hpp"

namespace cordon::ecosystems::python {
namespace {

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

/// uv's way, as in "cpython@3.12".
std::string respell(const std::string& version) {
  return version.starts_with("cpython") || version.starts_with("python") ? find_version(version)
                                                                         : version;
}

/// The bin folders of the caller's installations.
std::vector<fs::path> installations(const CallersTools& tools) {
  std::vector<fs::path> known = tools.path();
  const fs::path data = Home{"XDG_DATA_HOME", ".local/share"}.path();
  for (const fs::path& versions :
       {Home{"PYENV_ROOT", ".pyenv"}.path() / "versions",
        fs::path(host::variable("UV_PYTHON_INSTALL_DIR").value_or(data / "uv/python"))}) {
    for (const auto& entry : entries_of(versions)) known.push_back(entry.path() / "bin");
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
  for (const auto& entry : entries_of(base / "lib")) {
    if (!host::status_of(entry.path() / "site-packages")) continue;
    loan.folders.push_back(entry.path() / "site-packages");
    loan.env["PYTHONUSERBASE"] = base;
  }
}

/// unittest runs only the methods of a TestCase, and passes when it finds none.
bool unittest_runs_all_of(const std::string& source) {
  bool has_class = false;
  for (const auto line : split(source, '\n')) {
    if (line.starts_with("def test") || line.starts_with("async def test") ||
        line.starts_with("import pytest") || line.starts_with("from pytest"))
      return false;
    if (!line.starts_with("class ")) continue;
    const bool has_base = contains(line, "(") && !contains_any(line, {"()", "(object)"});
    if (line.starts_with("class Test") && !has_base) return false;
    has_class = has_class || has_base;
  }
  return (has_class && contains(source, "TestCase")) || !contains(source, "def test");
}

/// The folder from which unittest finds all of them, if there is one. It enters only packages.
std::optional<std::string> unittest_start(const Files& files, const Words& tests) {
  if (!all_of(tests, [&](const std::string& path) {
        return base_name(path).starts_with("test") && unittest_runs_all_of(files.text(path));
      }))
    return std::nullopt;
  for (const char* start : {"", "test", "tests", "src"}) {
    const auto is_found = [&](const fs::path& test) {
      for (auto folder = test.parent_path(); folder != start; folder = folder.parent_path()) {
        if (folder.empty() || !files.has(folder / "__init__.py")) return false;
      }
      return true;
    };
    if (all_of(tests, is_found)) return start;
  }
  return std::nullopt;
}

bool asks_for_pytest(const Files& files) {
  const auto needed = requirements(files);
  return any_of(needed, [](const auto& r) { return r.name == "pytest"; }) ||
         files.has_any({"pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py"}) ||
         contains(files.text("pyproject.toml") + files.text("setup.cfg") + files.text("tox.ini"),
                  "pytest");
}

Words test_files(const Files& files) {
  Words tests;
  for (const std::string& path : files.list()) {
    const auto name = base_name(path);
    const auto top = std::string_view(path).substr(0, path.find('/'));
    const bool is_in_tests = is_one_of(top, {"test", "tests"});
    const bool is_named = name.starts_with("test_") || name.ends_with("_test.py") ||
                          is_one_of(name, {"tests.py", "test.py"}) ||
                          (is_in_tests && name.starts_with("test"));
    if (is_named && name.ends_with(".py") && !top.starts_with('.') &&
        !is_one_of(top, {"docs", "doc", "examples", "vendor", "third_party", "build", "scripts"}) &&
        contains_any(files.text(path), {"def test", "TestCase", "load_tests"}))
      tests.push_back(path);
  }
  return tests;
}

std::string settings_of_pytest(const Files& files) {
  return files.text("pyproject.toml") + files.text("setup.cfg") + files.text("tox.ini") +
         files.text("pytest.ini");
}

/// A project may have a marker for those tests. Its own choice by markers would be overridden.
Environment without_network_tests(const Files& files) {
  const std::string settings = settings_of_pytest(files);
  const auto list = settings.find("\nmarkers");
  if (list == std::string::npos || contains_any(settings, {"-m 'not", "-m \"not", "\"-m\", \"not"}))
    return {};
  const std::string markers =
      replace_all(replace_all(settings.substr(list, 3000), "\"", " "), "'", " ");
  for (const char* name :
       {"network", "online", "internet", "requires_internet", "requires_network"}) {
    if (contains(markers, cat(" ", name, ":")))
      return {{"PYTEST_ADDOPTS", cat("-m 'not ", name, "'")}};
  }
  return {};
}

Words usual_command(const Files& files, const Words& tests) {
  const bool wants_pytest = asks_for_pytest(files);
  // Only Django's own runner sets up its settings and its database.
  if (!wants_pytest && contains(files.text("manage.py"), "django"))
    return {"python3", "manage.py", "test"};
  if (const auto start = wants_pytest ? std::nullopt : unittest_start(files, tests))
    return words_of(cat("python3 -m unittest discover", start->empty() ? "" : " -s ", *start), ' ');
  Words words{"python3", "-m", "pytest"};
  // pytest passes over these names unless it is given them.
  const auto is_overlooked = [](const std::string& path) {
    return !base_name(path).starts_with("test_") && !path.ends_with("_test.py");
  };
  if (any_of(tests, is_overlooked) && !contains(settings_of_pytest(files), "python_files"))
    append(words, {"-o", "python_files=test*.py *_test.py"});
  return words;
}

std::vector<FetchFailure> failures() {
  return {
      {{"requires a different Python", "is not supported by the project",
        "incompatible with the project's Python", "not compatible with the locked Python"},
       "Name a version of python that suits it in environment.tools"},
      {{"changed significantly since poetry.lock", "Failed to parse `uv.lock`",
        "Unsupported `uv.lock`"},
       "Lock the project again on your machine, and commit the lockfile"},
      {{"DO NOT MATCH THE HASHES", "Hash mismatch", "not found in known hashes"},
       "The registry has other content than is pinned: check the mirror, and the hashes"},
      {{"urllib.error."}, "Check the address of the constraints"},
      {{"401 Client Error", "401 Unauthorized", "Authorization error"},
       "Give the index's token with --secret NAME@HOST, or its password in --mirror pip=URL"},
      {{"No matching distribution", "--no-build", "Unable to find installation candidates"},
       "If that package has no wheel, pass --allow-source",
       true},
      {{"No matching distribution", "Unable to find installation candidates", ") not found.",
        "doesn't match any versions"},
       "Check that name and version; for a private index, pass --mirror pip=URL"},
      {{"ResolutionImpossible", "No solution found", "version solving failed"},
       "Its requirements contradict each other; environment.python.requirements chooses the files"},
      {{".h: No such file", "executable not found", "Can not find valid pkg-config"},
       "Name the system package that has that in environment.packages"},
      {{"No such file or directory", "does not exist"},
       "If the install needs that file of the repository's, name it in environment.fetch.inputs"}};
}

/// "uv", "Poetry" or, for pip, "Python". Empty if the project is not Python's.
std::string manager(const Files& files) {
  if (files.has("uv.lock")) return "uv";
  if (files.has("poetry.lock") || contains(files.text("pyproject.toml"), "[tool.poetry"))
    return "Poetry";
  const bool has_manifest = !named("Python")->manifest_in(files).empty();
  return has_manifest || !test_files(files).empty() ? "Python" : "";
}

}  // namespace

std::vector<Tool> versions(const Files& files) {
  const document::Value pyproject = files.toml("pyproject.toml");
  return {
      {"python", pyproject["project"]["requires-python"].text(), "pyproject.toml"},
      {"python", pyproject["tool"]["poetry"]["dependencies"]["python"].text(), "pyproject.toml"},
      {"python", setting(files.text("setup.cfg"), "python_requires"), "setup.cfg"},
      {"python", setup_argument(files, "python_requires"), "setup.py"},
      {"python", setting(files.text("uv.lock").substr(0, 200), "requires-python"), "uv.lock"},
      {"python", setting(files.text("Pipfile"), "python_full_version"), "Pipfile", Tool::Kind::pin},
      {"python", setting(files.text("Pipfile"), "python_version"), "Pipfile", Tool::Kind::pin}};
}

std::string folder_of_packages(const Files& files) {
  const document::Value pyproject = files.toml("pyproject.toml");
  const document::Value& tool = pyproject["tool"];
  Words named{tool["setuptools"]["package-dir"][""].text(),
              tool["maturin"]["python-source"].text()};
  for (const document::Value& folder : tool["setuptools"]["packages"]["find"]["where"].items())
    named.push_back(folder.text());
  for (const document::Value& package : tool["poetry"]["packages"].items())
    named.push_back(package["from"].text());
  const std::string setup = replace_all(replace_all(files.text("setup.py"), " ", ""), "\"", "'");
  constexpr std::string_view opening = "package_dir={'':'";
  if (const auto at = setup.find(opening); at != std::string::npos) {
    const auto start = at + opening.size();
    named.push_back(setup.substr(start, setup.find('\'', start) - start));
  }
  named.emplace_back("src");
  for (const std::string& name : named) {
    std::string folder = path_from("", name);
    const auto is_in_it = [&](const std::string& path) {
      return is_within(path, folder) && contains(base_name(path), ".py");
    };
    if (!folder.empty() && files.has_folder(folder) && any_of(files.below("").list(), is_in_it))
      return folder;
  }
  return "";
}

Suggestion suggest(const Files& files) {
  const Words tests = test_files(files);
  const Task task = test_task(files).value_or(Task());
  Suggestion made{.programs = {"python3"},
                  .source = task.source,

                  .has_runner = true};
  made.offline_env = without_network_tests(files);
  made.is_a_guess = task.commands.empty() &&
                    !files.has_any({"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini",
                                    "requirements.txt", "requirements-dev.txt", "Pipfile"});
  for (Words words :
       task.commands.empty() ? std::vector<Words>{usual_command(files, tests)} : task.commands) {
    const bool is_pytest = Call{.words = words}.value_of("-m") == "pytest";
    for (const std::string& folder : is_pytest ? files.left_out() : Words())
      words.push_back("--ignore=" + folder);
    made.commands.push_back(task_command(task, command_of(words), folder_of_packages(files)));
  }
  if (tests.empty() && task.commands.empty() &&
      !files.has_any({"pytest.ini", "conftest.py", "tests/conftest.py"}))
    made.no_tests = "no Python test was found";
  return made;
}

bool has_packages(const fs::path& interpreter, std::vector<Requirement> wanted) {
  for (const auto& version : entries_of(interpreter.parent_path() / "../lib")) {
    for (const auto& entry : entries_of(version.path() / "site-packages")) {
      const Words parts = words_of(entry.path().stem().native(), '-');
      std::erase_if(wanted, [&](const Requirement& one) {
        return !parts.empty() && normal_name(parts[0]) == one.name &&
               (one.range.empty() ||
                (parts.size() > 1 && !violates(parts[1], one.range, Dialect::pep440)));
      });
    }
  }
  return wanted.empty();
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
  own.own_variables = {"PIP_", "UV_", "POETRY_", "PDM_", "HATCH_", "CIBW_", "TOX", "VIRTUAL_ENV"};
  own.fetch_env = {{"PIP_DISABLE_PIP_VERSION_CHECK", "1"}, {"PIP_NO_INPUT", "1"}};
  own.without_source = {{"PIP_ONLY_BINARY", ":all:"},
                        {"POETRY_INSTALLER_ONLY_BINARY", ":all:"},
                        {"UV_NO_BUILD", "1"}};
  own.failures = failures();
  own.installs = {{.name = "python",
                   .other_names = {"python3"},
                   .programs = {"python3", "python", "pip", "pip3"},
                   .version_files = {".python-version"},
                   // Debian has a Python that cannot make an environment.
                   .probe = "python3 -c 'import ensurepip, venv' && python3 --version",
                   .packages = {"python {}", "pip"},
                   // It could not keep what it compiles later.
                   .finish = "bin/python -m compileall -qq -j 0 lib/python?.*/ || true",
                   .usual = "3.12",
                   .minors_differ = true,
                   .dialect = Dialect::pep440,
                   .respell = respell}};
  own.versions = versions;
  own.manager = manager;
  own.members = members;
  if (own.suggest == nullptr) own.suggest = suggest;
  own.borrow = borrow;
  own.purpose = purpose;
  own.find_tool = find_tool;
  own.lend_tools = lend_tools;
  return own;
}

}  // namespace cordon::ecosystems::python
