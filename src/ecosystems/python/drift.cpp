// Whether what Python would import from the borrowed files is what the tree declares.
#include <algorithm>

#include "base/host/files.hpp"
#include "base/model/refusal.hpp"
#include "base/os/file_times.hpp"
#include "ecosystems/python/python.hpp"

namespace cordon::ecosystems::python {
namespace {

using Records = std::map<std::string, std::string>;

/// All that could be a package's name, outside comments.
std::set<std::string> words_in(std::string_view text) {
  std::set<std::string> words;
  for (const auto whole : split(text, '\n')) {
    std::string line =
        normal_name(whole.substr(0, trim(whole).starts_with('#') ? 0 : whole.find(" #")));
    std::replace_if(
        line.begin(), line.end(), [](unsigned char c) { return c != '-' && std::isalnum(c) == 0; },
        ' ');
    for (const auto word : split(line, ' ')) words.emplace(word);
  }
  return words;
}

/// With a lockfile that alone decides. Otherwise any mention in a manifest is enough.
std::set<std::string> declared_names(const Files& files, const std::string& lockfile) {
  std::set<std::string> names;
  const document::Value lock = lockfile.empty() ? document::Value() : files.toml(lockfile);
  for (const document::Value& package : lock["package"].items())
    names.insert(normal_name(package["name"].text()));
  const document::Value pyproject = files.toml("pyproject.toml");
  if (!lock.is_null()) {
    names.insert(normal_name(pyproject["project"]["name"].text() +
                             pyproject["tool"]["poetry"]["name"].text()));
    return names;
  }
  for (const Requirement& requirement : requirements(files)) names.insert(requirement.name);
  for (const LocalFolder& folder : local_folders(files))
    succeeds([&] { names.insert(project_name(files.below(folder.path))); });
  names.erase("");
  bool lists_packages = !names.empty();
  for (const std::string& path : files.list()) {
    const bool is_a_list =
        contains_any(path, {"req", "dep"}) && (path.ends_with(".txt") || path.ends_with(".in"));
    if (!is_a_list && !is_one_of(base_name(path),
                                 {"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile",
                                  "noxfile.py", "environment.yml", "environment.yaml"}))
      continue;
    const std::string text = files.text(path);
    names.merge(words_in(cat(path, "\n", text)));
    // Many such files hold only the settings of tools.
    lists_packages = lists_packages || is_a_list ||
                     contains_any(text, {"[project]", "dependenc", "_require", "packages]"});
  }
  if (!lists_packages) names.clear();
  return names;
}

std::map<std::string, std::string> read_each(const Inspection& inspection, const Records& records,
                                             const char* name) {
  const Words paths = mapped(records, [&](auto& one) { return child_path(one.second, name); });
  auto by_path = inspection.read(paths);
  std::map<std::string, std::string> by_package;
  for (const auto& entry : records)
    by_package[entry.first] = by_path[child_path(entry.second, name)];
  return by_package;
}

/// Adds what those need in turn. An extra counts if its name is among `names`.
void add_needed(const Inspection& inspection, const Records& records,
                std::set<std::string>& names) {
  auto metadata = read_each(inspection, records, "METADATA");
  for (Words waiting(names.begin(), names.end()); !waiting.empty();) {
    const auto text = metadata.extract(waiting.back());
    waiting.pop_back();
    if (!text) continue;
    for (auto line : split(text.mapped(), '\n')) {
      if (!line.starts_with("Requires-Dist: ")) continue;
      line = trim(line.substr(15));
      const auto extra = line.substr(std::min(line.find("extra =="), line.size()));
      const auto words = words_in(extra.substr(std::min<std::size_t>(extra.size(), 8)));
      if (!words.empty() && !names.contains(*words.begin())) continue;
      waiting.push_back(normal_name(line.substr(0, line.find_first_of(" ([<>=!~;"))));
      names.insert(waiting.back());
    }
  }
}

/// Its files that came from its source, relative to site-packages.
Words files_in(std::string_view record) {
  Words paths;
  for (const auto line : split(record, '\n')) {
    const auto path = line.substr(0, line.find(','));
    if (!path.starts_with('.') && !path.starts_with('/') &&
        !contains_any(path, {"..", ".dist-info/", "__pycache__/"}))
      paths.emplace_back(path);
  }
  return paths;
}

Words modules_in(std::string_view record) {
  Words paths = files_in(record);
  std::erase_if(paths, [](auto& path) { return !path.ends_with(".py") && !path.ends_with(".so"); });
  return paths;
}

std::string top_of(const std::string& path) {
  return path.substr(0, path.find_first_of("/."));
}

std::set<std::string> imported_by(const Files& files) {
  std::set<std::string> modules;
  for (const std::string& path : files.list()) {
    const std::string text = path.ends_with(".py") ? files.text(path) : "";
    for (auto line : split(text, '\n')) {
      line = trim(line);
      for (const std::string_view call : {"import_module(", "__import__(", "importorskip("}) {
        const auto at = line.find(call);
        if (at == std::string_view::npos) continue;
        const auto name = line.substr(std::min(at + call.size() + 1, line.size()));
        modules.emplace(name.substr(0, name.find_first_of(".'\"")));
      }
      if (!line.starts_with("import ") && !line.starts_with("from ")) continue;
      for (auto name : split(line.substr(line.find(' ')), ',')) {
        name = trim(name);
        modules.emplace(name.substr(0, name.find_first_of(" .;")));
        if (line[0] == 'f') break;
      }
    }
  }
  return modules;
}

/// A folder without its files would still be imported, so that goes too unless it is shared.
void leave_out_package(Inspection& inspection, const fs::path& record, const Words& modules,
                       Finding finding) {
  std::set<std::string> paths;
  Words names;
  for (const std::string& module : modules) {
    std::string top = module;
    for (fs::path folder = fs::path(module).parent_path(); !folder.empty();
         folder = folder.parent_path()) {
      if (has_item(modules, folder / "__init__.py")) top = folder;
    }
    if (paths.insert(record.parent_path() / top).second) names.push_back(top_of(top));
  }
  finding.is_named_in = complains_of(names);
  // pytest loads the plugins that the records name, and does not say whose fixture it lacks.
  if (record.filename().native().starts_with("pytest_")) {
    paths.insert(record);
    finding.is_named_in = [named = finding.is_named_in](std::string_view output) {
      return named(output) || contains_any(output, {"available fixtures:", "unrecognized argu"});
    };
  }
  inspection.leave_out({paths.begin(), paths.end()}, std::move(finding));
}

/// Pairs of an installed file and its source in the project in `folder`.
Words sources_of(const Files& files, const std::string& folder, const fs::path& site,
                 const Words& installed) {
  std::set<std::string> layouts{"", "src", "lib"};
  succeeds([&] { layouts.insert(folder_of_packages(files.below(folder))); });
  Words pairs;
  for (const std::string& path : installed) {
    for (const std::string& layout : layouts) {
      const std::string source = path_from(folder, child_path(layout, path));
      const bool was_deleted = path.ends_with(".py") && !contains(path, "version") &&
                               contains(path, "/") && !files.has(source) &&
                               files.has(folder_of(source));
      if (was_deleted || files.is_listed(source)) append(pairs, {site / path, source});
    }
  }
  return pairs;
}

/// `pip install ./folder`, without -e, copies the files. So does uv, for a path among its sources.
void leave_out_old_copies(Inspection& inspection, const Records& records, bool is_uvs) {
  const std::string up = join(Words(split(inspection.folder, '/').size(), ".."), "/");
  for (const auto& [name, text] : read_each(inspection, records, "direct_url.json")) {
    if (!contains(text, "dir_info")) continue;
    const document::Value origin = document::parse(text);
    if (origin["dir_info"]["editable"].is_true()) continue;
    const Answer place = inspection.ask_shell(
        R"(top=$(cd "./$2" && pwd -P) && cd "${1#file://}" && here=$(pwd -P)/ && printf %s "${here#"$top"/}")",
        {replace_all(origin["url"].text(), "%20", " "), up});
    if (!place.ok || place.out.starts_with('/')) continue;
    const std::string folder = path_from(
        "", fs::path("/" + place.out).lexically_relative("/" + inspection.folder).native());
    const fs::path record = records.at(name);
    const std::string listed = read_each(inspection, {{name, record}}, "RECORD")[name];
    if (inspection
            .differing(sources_of(inspection.files, folder, record.parent_path(), files_in(listed)))
            .empty())
      continue;
    const std::string install = is_uvs ? "uv sync --reinstall-package " + shell_word(name)
                                       : ".venv/bin/pip install -e " + shell_word("./" + folder);
    leave_out_package(
        inspection, record, modules_in(listed),
        {.problem = cat("the installed copy of ", quote(name), " is older than its source"),
         .remedy = inspection.advice(install) + ", which runs its code"});
  }
}

bool is_native_source(const std::string& path) {
  const std::string extension = fs::path(path).extension();
  return is_one_of(extension, {".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".pyx", ".pxd",
                               ".pxi", ".rs", ".f", ".f90", ".i", ".cu"}) &&
         !is_one_of(top_of(path), {"test", "tests", "doc", "docs", "examples", "benchmarks"});
}

}  // namespace

void leave_out_undeclared(Inspection& inspection, const Records& records,
                          const std::string& lockfile) {
  if (records.empty() || (inspection.borrowed && inspection.borrowed->empty())) return;
  leave_out_old_copies(inspection, records, lockfile == "uv.lock");
  std::set<std::string> declared = declared_names(inspection.files, lockfile);
  if (declared.empty()) return;
  // Whoever installs pytest by hand does so with its plugins.
  const bool declares_plugins = declared.contains("pytest");
  for (const Call& call : inspection.calls) declared.merge(words_in(join(call.words, " ")));
  Records others = records;
  for (const auto& entry : records) {
    const std::string& name = entry.first;
    if ((name.starts_with("pytest") && !declares_plugins) || is_one_of(name, {"pip", "setuptools"}))
      declared.insert(name);
  }
  const auto is_declared = [&](const auto& entry) { return declared.contains(entry.first); };
  std::erase_if(others, is_declared);
  if (!others.empty()) add_needed(inspection, records, declared);
  std::erase_if(others, is_declared);
  if (others.empty()) return;
  const std::set<std::string> imported = imported_by(inspection.files);
  for (const auto& [name, record] : read_each(inspection, others, "RECORD")) {
    const Words modules = modules_in(record);
    if (!name.starts_with("pytest-") && none_of(modules, [&](const std::string& module) {
          return imported.contains(top_of(module));
        }))
      continue;
    leave_out_package(inspection, records.at(name), modules,
                      {.problem = cat("what is installed as ", quote(name), " is not declared"),
                       .remedy = "declare it if the code needs it"});
  }
}

void leave_out_old_extensions(Inspection& inspection) {
  std::vector<policy::Borrowed> built =
      inspection.borrowed.value_or(std::vector<policy::Borrowed>());
  std::erase_if(built, [](const policy::Borrowed& one) { return !one.path.ends_with(".so"); });
  if (!inspection.folder.empty() || built.empty()) return;
  const auto stem_of = [](const std::string& path) { return top_of(std::string(base_name(path))); };
  std::set<std::string> stems;
  for (const policy::Borrowed& one : built) stems.insert(stem_of(one.path));
  for (const policy::Borrowed& one : built) {
    const Files beside(one.project);
    const auto time_of = [&](const std::string& path) {
      const auto status = host::status_of(beside.root() / path);
      return status ? os::file_time(os::modified(*status)) : os::FileTime::max();
    };
    const Words& listed = inspection.files.list();
    const auto newer = std::find_if(listed.begin(), listed.end(), [&](const std::string& path) {
      const bool is_anothers = stem_of(path) != stem_of(one.path) && stems.contains(stem_of(path));
      return is_native_source(path) && !is_anothers &&
             (time_of(path) > time_of(one.path) ||
              (beside.root() != inspection.files.root() &&
               beside.text(path) != inspection.files.text(path)));
    });
    if (newer == listed.end()) continue;
    inspection.leave_out(
        {one.path},
        {.problem = cat(quote(one.path), " is older than ", quote(*newer)),
         .remedy = "delete it and build it again, or have the profile's setup build it",
         .is_named_in = [named = complains_of({one.path, stem_of(one.path)}),
                         module = cat(".", stem_of(one.path), "'")](std::string_view output) {
           return named(output) || contains(output, module);
         }});
  }
}

}  // namespace cordon::ecosystems::python
