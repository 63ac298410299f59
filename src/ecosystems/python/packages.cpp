// What a sandbox's Python has installed, against what the project declares.

#include "ecosystems/python/python.hpp"

namespace cordon::ecosystems::python {
namespace {

struct Distribution {
  std::string version;  ///< Empty if its folder's name does not say.
  bool is_in_virtualenv = false;
  std::string record;  ///< The path of its *.dist-info.
};

struct Interpreter {
  std::string version;
  std::map<std::string, Distribution> distributions;
  std::set<std::string> modules;
};

std::string interpreter_name(const Inspection& inspection) {
  for (const Call& call : inspection.calls) {
    if (call.name().starts_with("python")) return call.program();
  }
  return "python3";
}

/// With -E, nothing on the project's PYTHONPATH is imported.
std::optional<Interpreter> ask_interpreter(const Inspection& inspection,
                                           const std::string& program) {
  const Answer answer = inspection.ask(
      {program, "-E", "-c",
       R"(import sys; print(sys.version, sys.prefix, sys.base_prefix, *sys.path[1:], sep="\0"))"});
  const auto fields = split(trim(answer.out), '\0');
  if (!answer.ok || fields.size() < 3) return std::nullopt;
  Words folders(fields.begin() + 3, fields.end());
  if (inspection.env.contains("PYTHONPATH"))
    append(folders, words_of(inspection.env.at("PYTHONPATH"), ':'));
  Interpreter found{.version = find_version(fields[0])};
  for (const std::string& path :
       inspection.lines_of(R"(for folder; do printf '%s\n' "$folder"/*; done)", folders)) {
    const auto name = base_name(path);
    found.modules.emplace(name.substr(0, name.find('.')));
    if (!name.ends_with("-info") && !name.ends_with(".egg-link")) continue;
    const auto parts = split(name.substr(0, name.rfind('.')), '-');
    if (parts.empty()) continue;
    found.distributions.emplace(
        normal_name(parts[0]),
        Distribution{parts.size() > 1 ? std::string(parts[1].substr(0, parts[1].find('+'))) : "",
                     fields[1] != fields[2] && is_within(path, fields[1]), path});
  }
  return found;
}

bool is_projects_own(const Files& files, const std::string& module) {
  return any_of(files.list(), [&](const std::string& path) {
    return base_name(path) == module + ".py" || contains("/" + path, cat("/", module, "/"));
  });
}

/// The modules that are run with -m and are not there, and whether each is sure to be run.
std::map<std::string, bool> absent_modules(const Inspection& inspection, const Interpreter& found) {
  std::map<std::string, bool> absent;
  for (const Call& call : inspection.calls) {
    const auto operands = call.operands();
    std::string module = call.value_of("-m");
    if (!call.name().starts_with("python") || module.empty() || operands.empty() ||
        operands[0] != module)
      continue;
    module = module.substr(0, module.find('.'));
    if (found.modules.contains(module) || found.distributions.contains(normal_name(module)))
      continue;
    // No earlier command makes one of these, and no project has one of its own.
    const bool is_runner = is_one_of(module, {"pytest", "nose2", "tox", "nox", "coverage", "mypy"});
    if (is_runner || !is_projects_own(inspection.files, module))
      absent[module] = absent[module] || (is_runner && call.is_vital && !call.is_conditional);
  }
  return absent;
}

std::map<std::string, std::set<std::string>> locked_versions(
    const Files& files, const std::string& lockfile, const std::vector<Requirement>& needed) {
  std::map<std::string, std::set<std::string>> locked;
  const document::Value lock = lockfile.empty() ? document::Value() : files.toml(lockfile);
  for (const document::Value& package : lock["package"].items()) {
    const document::Value& source = package["source"];
    const bool is_own = source.find("editable") != nullptr || source.find("virtual") != nullptr ||
                        source.find("directory") != nullptr || source["type"].text() == "directory";
    if (!is_own) locked[normal_name(package["name"].text())].insert(package["version"].text());
  }
  for (const Requirement& pinned : needed) {
    if (lock.is_null() && pinned.source.ends_with(".txt") && pinned.range.starts_with("==") &&
        !contains_any(pinned.range, {"*", ","}))
      locked[pinned.name].emplace(trim(std::string_view(pinned.range).substr(2)));
  }
  return locked;
}

/// Only a virtual environment is meant to follow the lockfile. The system's packages never do.
void compare_with_lock(Inspection& inspection, const Interpreter& found,
                       const std::string& lockfile, const std::vector<Requirement>& needed,
                       const std::string& remedy) {
  Words drifted;
  Words others;
  for (const auto& [name, versions] : locked_versions(inspection.files, lockfile, needed)) {
    const auto installed = found.distributions.find(name);
    if (installed == found.distributions.end() || installed->second.version.empty()) continue;
    const std::string& version = installed->second.version;
    if (any_of(versions,
               [&](const std::string& locked) { return is_same_version(locked, version); }))
      continue;
    const bool counts =
        installed->second.is_in_virtualenv && !is_one_of(name, {"pip", "setuptools"});
    (counts ? drifted : others).push_back(difference(name, version, join(versions, ", ")));
  }
  inspection.report_drift(drifted, lockfile.empty() ? "the pinned requirements" : lockfile, remedy);
  if (!others.empty())
    inspection.findings.push_back({.problem = "the sandbox's Python has " + some_of(others)});
}

/// A pin or a range may have moved without the lockfile.
void compare_with_ranges(Inspection& inspection, const Interpreter& found,
                         std::vector<Requirement> needed, const std::string& remedy) {
  append(needed, constraints(inspection.files));
  const std::string overrides = normal_name(document::serialize(
      inspection.files.toml("pyproject.toml")["tool"]["uv"]["override-dependencies"]));
  for (const Requirement& wanted : needed) {
    const auto installed = found.distributions.find(wanted.name);
    if (installed == found.distributions.end() || !installed->second.is_in_virtualenv ||
        is_one_of(wanted.name, {"pip", "setuptools"}) || contains(overrides, wanted.name) ||
        !marker_holds(wanted.marker, found.version) ||
        !violates(installed->second.version, wanted.range, Dialect::pep440))
      continue;
    return inspection.report_drift(
        {cat(wanted.name, " ", installed->second.version, " (declared: ", wanted.range, ")")},
        wanted.source, remedy);
  }
}

/// A package's modules may have any names, so any that is not found and is not the project's
/// counts. So does a fixture, for a plugin of pytest.
std::function<bool(std::string_view)> complains_of_imports(const Files& files, const Words& names) {
  return [files, named = complains_of(names),
          lacks_a_plugin = contains(join(names, " "), "pytest-")](std::string_view output) {
    constexpr std::string_view sign = "No module named '";
    for (const auto line : split(output, '\n')) {
      if (lacks_a_plugin && contains(line, "fixture '") && contains(line, "' not found"))
        return true;
      const auto at = line.find(sign);
      if (at == std::string_view::npos) continue;
      const auto module = line.substr(at + sign.size());
      if (!is_projects_own(files, std::string(module.substr(0, module.find_first_of(".'")))))
        return true;
    }
    return named(output);
  };
}

/// A package that is compiled, or reads its version from what an install writes, cannot be imported
/// without that.
bool needs_own_install(const Files& files, const Interpreter& found) {
  const document::Value pyproject = files.toml("pyproject.toml");
  const document::Value& tool = pyproject["tool"];
  for (const std::string& written :
       {tool["setuptools_scm"]["write_to"].text(), tool["setuptools_scm"]["version_file"].text(),
        tool["hatch"]["build"]["hooks"]["vcs"]["version-file"].text()}) {
    if (!written.empty() && !files.has(written)) return true;
  }
  const std::string name = pyproject["project"]["name"].text() + tool["poetry"]["name"].text();
  if (name.empty() || found.distributions.contains(normal_name(name))) return false;
  if (contains_any(pyproject["build-system"]["build-backend"].text(),
                   {"maturin", "mesonpy", "scikit_build"}))
    return true;
  const std::string package = replace_all(normal_name(name), "-", "_") + "/__init__.py";
  const std::string source = files.text(package) + files.text("src/" + package);
  const auto lines = split(source, '\n');
  return contains(source, "importlib") && any_of(lines, [](auto line) {
           return line.starts_with("__version__") && contains(line, "version(");
         });
}

/// pytest fails after its last test if it cannot write its report.
void check_report_folder(Inspection& inspection) {
  const auto writes_a_report = [](const Call& call) {
    return any_of(call.words, [](const std::string& word) {
      return word.starts_with("--junit") && !contains(word, "=/");
    });
  };
  if (inspection.borrowed || none_of(inspection.calls, writes_a_report) ||
      inspection.ask({"test", "-w", "."}).ok)
    return;
  inspection.findings.push_back(
      {.kind = Finding::Kind::missing,
       .problem = "pytest cannot write its report into a read-only workspace",
       .remedy = "pass --mode scratch, or take --junitxml out of the command",
       .affects = writes_a_report,
       .is_named_in =
           [](std::string_view output) {
             return contains(output, "junitxml.py") && contains(output, "Read-only file system");
           },
       .is_unseen = true});
}

/// As in "lacks a, and has b 2 instead of ==1".
std::string what_is_absent(const std::vector<Requirement>& absent, const Interpreter& found) {
  Words lacked;
  Words others;
  for (const Requirement& one : absent) {
    const auto installed = found.distributions.find(one.name);
    const bool is_there = installed != found.distributions.end();
    const std::string text =
        is_there ? cat(one.name, " ", installed->second.version, " instead of ", one.range)
                 : one.name;
    if (Words& kind = is_there ? others : lacked; !has_item(kind, text)) kind.push_back(text);
  }
  return cat(lacked.empty() ? "" : "lacks " + some_of(lacked),
             lacked.empty() || others.empty() ? "" : ", and ",
             others.empty() ? "" : "has " + some_of(others));
}

bool installs_packages(const Inspection& inspection) {
  return any_of(inspection.calls, [&](const Call& call) {
    const bool has_source =
        !inspection.is_offline || call.has("--no-index") || call.has("--offline");
    return has_source && (call.has("install") || is_one_of(call.name(), {"uv", "tox", "nox"}));
  });
}

}  // namespace

void inspect(Inspection& inspection, const std::string& lockfile,
             const std::function<std::string(const std::vector<Requirement>&)>& install) {
  using Kind = Finding::Kind;
  const Files& files = inspection.files;
  const std::string program = interpreter_name(inspection);
  // A test's own words and the runner's summary then come in their true order.
  inspection.env.emplace("PYTHONUNBUFFERED", "1");
  leave_out_old_extensions(inspection);
  check_report_folder(inspection);
  const auto found = ask_interpreter(inspection, program);
  if (!found || installs_packages(inspection)) return;
  const document::Value pyproject = files.toml("pyproject.toml");
  for (const std::string& range : {pyproject["project"]["requires-python"].text(),
                                   pyproject["tool"]["poetry"]["dependencies"]["python"].text()})
    inspection.check_version(Kind::tool, program, range, "pyproject.toml");
  for (const Tool& tool : versions(files)) {
    if (tool.source.starts_with("setup."))
      inspection.check_version(Kind::missing, program, tool.version, tool.source);
  }
  std::vector<Requirement> needed = requirements(files);
  std::erase_if(needed, [&](auto& r) { return !marker_holds(r.marker, found->version); });
  std::vector<Requirement> absent;
  std::copy_if(needed.begin(), needed.end(), std::back_inserter(absent), [&](const Requirement& r) {
    const auto installed = found->distributions.find(r.name);
    if (installed == found->distributions.end()) return true;
    return r.group.empty() && violates(installed->second.version, r.range, Dialect::pep440);
  });
  const bool has_other_version =
      any_of(absent, [&](const auto& r) { return found->distributions.contains(r.name); });
  bool stops = false;
  for (const auto& [module, is_sure] : absent_modules(inspection, *found)) {
    stops = stops || is_sure;
    if (none_of(absent, [&, &name = module](auto& r) { return r.name == name; }))
      absent.push_back({.name = module, .group = "test"});
  }
  const std::string remedy = inspection.advice(install(needed));
  // A fetch has other versions only where a build's tools or the config ask for them.
  if (!inspection.is_fetched) compare_with_lock(inspection, *found, lockfile, needed, remedy);
  if (!inspection.is_fetched) compare_with_ranges(inspection, *found, needed, remedy);
  std::map<std::string, std::string> records;
  for (const auto& [name, installed] : found->distributions) {
    if (installed.is_in_virtualenv && !inspection.is_fetched) records[name] = installed.record;
  }
  leave_out_undeclared(inspection, records, lockfile);
  if (!absent.empty()) {
    Words names;
    for (const Requirement& requirement : absent) {
      if (!has_item(names, requirement.name)) names.push_back(requirement.name);
    }
    // A new virtual environment needs the others too.
    std::vector<Requirement> wanted = needed;
    std::copy_if(absent.begin(), absent.end(), std::back_inserter(wanted),
                 [](const Requirement& r) { return r.source.empty(); });
    inspection.findings.push_back(
        {.kind = stops ? Kind::tool : Kind::missing,
         .problem = cat("the sandbox's ", printable(program), " ", what_is_absent(absent, *found),
                        absent[0].source.empty() ? "" : ", declared in " + absent[0].source),
         .remedy = inspection.is_fetched ? "if that has no wheel, pass --build --allow-source"
                                         : inspection.advice(install(wanted)),
         .program = "python3",
         .is_had_by =
             [absent](const auto& interpreter) { return has_packages(interpreter, absent); },
         .is_named_in = has_other_version ? nullptr : complains_of_imports(files, names)});
  }
  if (needs_own_install(files, *found)) {
    inspection.findings.push_back(
        {.kind = Kind::missing,
         .problem = "the project cannot be imported before it is installed",
         .remedy = inspection.advice("python3 -m venv .venv && .venv/bin/pip install -e .") +
                   ", which runs its code",
         .is_named_in = [](std::string_view output) {
           return contains_any(output,
                               {"ImportError", "ModuleNotFoundError", "PackageNotFoundError"});
         }});
  }
}

}  // namespace cordon::ecosystems::python
