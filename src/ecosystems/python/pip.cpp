// pyproject.toml, setup.py and requirements files, without uv or Poetry.

#include "ecosystems/python/python.hpp"

namespace cordon::ecosystems::pip {
namespace {

/// Wheels only, since a source package would run its code on the host.
std::string install_command(const std::vector<python::Requirement>& wanted) {
  std::set<std::string> arguments;
  for (const python::Requirement& requirement : wanted) {
    const std::string marker = replace_all(requirement.marker, "\"", "'");
    const std::string line =
        cat(requirement.name, requirement.range, marker.empty() ? "" : ";", marker);
    const bool is_plain =
        !contains_any(line, {"\"", "$", "`", "\\", "@"}) && !has_control_character(line);
    arguments.insert(requirement.source.ends_with(".txt")   ? "-r " + shell_word(requirement.source)
                     : is_plain && line != requirement.name ? cat('"', line, '"')
                                                            : shell_word(requirement.name));
  }
  return "python3 -m venv .venv && .venv/bin/pip install --only-binary=:all: " +
         join(arguments, " ");
}

Suggestion suggest(const Files& files) {
  Suggestion made = python::suggest(files);
  const Words lists = python::requirement_files(files);
  if (files.folder().empty() && any_of(lists, [](const std::string& name) {
        return !is_one_of(name, {"requirements.txt", "requirements-dev.txt"});
      }))
    made.requirements = lists;
  return made;
}

void inspect(Inspection& inspection) {
  python::inspect(inspection, "", install_command);
}

// Only the versions, since an option or an address there could make pip run a package's code.
constexpr const char* download_pins = R"py(import re, sys, urllib.request
for line in urllib.request.urlopen(sys.argv[1]).read().decode("utf-8-sig").splitlines():
    pin = re.split(r"#|\s-|\\", line)[0].strip()
    if re.fullmatch(r"\w[^@/]*", pin): print(pin))py";

/// pip reads the lists as they are, less the lines that name the repository's own code.
class Lists {
 public:
  Lists(const Files& files, Recipe& recipe) : files_(files), recipe_(recipe) {}

  void add(const std::string& path) {
    if (!files_.is_inside(path))
      throw document::Invalid(cat(quote(path), " is outside the repository"));
    if (!recipe_.inputs.emplace(path, "").second) return;
    if (recipe_.inputs.size() > 100)
      throw document::Invalid(cat(path, ": more than 100 requirements files"));
    const std::string text =
        replace_all(with_unix_line_ends(decode_text_file(files_.require(path))), "\\\n", " ");
    for (auto line : split(text, '\n')) {
      line = trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
      if (!line.empty() && line[0] != '#' && is_for_pip(line, path))
        recipe_.inputs[path] += cat(line, '\n');
    }
  }

  std::map<std::string, std::string> own;  ///< The extras, as "[a,b]", by folder.

 private:
  bool is_for_pip(std::string_view line, const std::string& path) {
    const auto limits = python::option_value(line, "-c", "--constraint");
    const auto list = limits ? limits : python::option_value(line, "-r", "--requirement");
    if (list && !contains(*list, "://")) {
      add(path_from(fs::path(path).parent_path(), *list));
      return true;
    }
    if (limits && limits->starts_with("http")) {
      const std::string copy = cat("/tmp/constraints-", recipe_.commands.size(), ".txt");
      recipe_.commands.push_back(
          cat("python3 -c ", shell_word(download_pins), " ", shell_word(*limits), " > ", copy));
      recipe_.inputs[path] += cat("-c ", copy, '\n');
      recipe_.runs_no_code = false;
      return false;
    }
    if (const auto folder = python::local_folder(files_, line)) {
      own[folder->path] = folder->extras;
      return false;
    }
    if (python::is_an_archive(line)) recipe_.add_input(files_, path_from("", line));
    if (const auto folder = python::option_value(line, "-f", "--find-links"))
      add_archives(path_from(fs::path(path).parent_path(), *folder));
    const bool is_index =
        contains_any(line, {"index", "-i ", "-f ", "--find-links"}) && line[0] == '-';
    const bool is_elsewhere = contains_any(line, {"/", "@", ".tar.gz", ".zip"});
    if (contains(line, "--no-b") || (is_elsewhere && !is_index && !contains(line, ".whl")))
      recipe_.needs_source = cat(path, ": ", quote(line));
    // pip takes other line ends and blanks than ASCII's too.
    const std::string plain = replace_all(line, "--hash=", "");
    if (is_elsewhere || plain[0] == '-' || contains_any(plain, {" -", "$"}) ||
        any_of(line, [](char c) { return c < ' ' || c > '~'; }))
      recipe_.runs_no_code = false;
    if (line[0] != '-' && !is_elsewhere && !contains(line, "==")) recipe_.is_pinned = false;
    return true;
  }

  void add_archives(const std::string& folder) {
    for (const std::string& path : files_.list()) {
      if (folder_of(path) == folder && python::is_an_archive(path)) recipe_.add_input(files_, path);
    }
  }

  const Files& files_;
  Recipe& recipe_;
};

/// What these projects, and the root, declare. Those that they name by a folder join them, and none
/// of them is asked of the index, where a stranger may have its name.
std::string lines_for(const Files& files, std::map<std::string, std::string>& own, bool with_root,
                      const Words& groups, bool& names_a_folder) {
  auto waiting = mapped(own, [](auto& one) { return python::LocalFolder{one.first, one.second}; });
  if (with_root && !own.contains("")) waiting.emplace_back();
  std::vector<python::Requirement> wanted;
  for (std::size_t i = 0; i < waiting.size(); ++i) {
    const auto [folder, extras] = waiting[i];
    const Files there = files.below(folder);
    for (const python::Requirement& one :
         python::declared(there, replace_all(replace_all(extras, "[", ""), "]", ""), groups)) {
      const auto other = python::local_folder(there, one.line);
      if (!other && (folder.empty() || !one.is_of_task)) wanted.push_back(one);
      if (!other) continue;
      names_a_folder = true;
      const std::string path = path_from(folder, other->path);
      if (own.emplace(path, other->extras).second) waiting.push_back({path, other->extras});
    }
  }
  const Words names =
      mapped(own, [&](const auto& one) { return python::project_name(files.below(one.first)); });
  std::string lines;
  for (const python::Requirement& one : wanted) {
    if (!has_item(names, one.name)) lines += one.line + '\n';
  }
  return lines;
}

Recipe recipe(const Files& files, const project::Config& config) {
  Words paths{"requirements.txt", "requirements-dev.txt"};
  std::erase_if(paths, [&](const std::string& path) { return !files.has(path); });
  if (paths.empty() || !files.folder().empty()) paths = python::requirement_files(files);
  // The config's lists are installed for the root.
  if (config.python_requirements && files.folder().empty()) paths = *config.python_requirements;
  const auto is_here = [&](const std::string& list) { return is_within(list, files.folder()); };
  if (!files.folder().empty() && any_of(config.python_requirements.value_or(Words()), is_here))
    return {};
  Recipe made = python::recipe();
  made.runs_no_code = true;
  made.date_variable = "PIP_UPLOADED_PRIOR_TO";
  made.commands.at(0) +=
      R"sh( && { [ -z "$PIP_UPLOADED_PRIOR_TO" ] || env -u PIP_UPLOADED_PRIOR_TO python3 -m pip install 'pip>=26'; })sh";
  Lists lists(files, made);
  std::string options;
  for (const std::string& path : paths) {
    lists.add(path_from("", path));
    options += " -r " + shell_word("./" + path);
  }
  if (!paths.empty()) made.commands.push_back(python::pip_install(options));
  const bool is_switched_off = config.python_requirements && paths.empty();
  // Only an install makes its own programs and plugins, which its tests may start.
  const document::Value manifest = files.toml("pyproject.toml");
  const bool has_entry_points =
      !manifest["project"]["scripts"].is_null() || !manifest["project"]["entry-points"].is_null();
  const bool has_them_in_setup =
      files.has("setup.py") &&
      contains(files.text("setup.py") + files.text("setup.cfg"), "console_scripts");
  if (!is_switched_off && (has_them_in_setup || ((paths.empty() || has_entry_points) &&
                                                 manifest.find("build-system") != nullptr)))
    lists.own.emplace("", "");
  for (const auto& [folder, extras] : python::asked_of(files, config).folders) {
    if (files.below(folder).has_any({"pyproject.toml", "setup.py"})) lists.own[folder] = extras;
  }
  bool names_a_folder = false;
  const std::string lines =
      lines_for(files, lists.own, !is_switched_off, config.python_groups, names_a_folder);
  for (const auto& [folder, extras] : lists.own)
    python::add_own_package(made, files, folder, extras);
  // pip would build such a dependency a second time, and find that the two conflict.
  if (names_a_folder) made.use.install.at(0) += " --no-deps";
  const std::size_t before = made.commands.size();
  python::add_lines(made, files, config, lines);
  if (paths.empty() && made.commands.size() > before) made.is_pinned = false;
  return made.commands.size() > 1 ? made : Recipe();
}

}  // namespace

extern const Ecosystem ecosystem = python::completed({.name = "Python",
                                                      .needs_no_manifest = true,
                                                      .suggest = suggest,
                                                      .inspect = inspect,
                                                      .recipe = recipe});

}  // namespace cordon::ecosystems::pip
