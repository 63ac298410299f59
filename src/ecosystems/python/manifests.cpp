// The requirements in pyproject.toml, setup.cfg, setup.py and requirements files.

#include "ecosystems/python/python.hpp"
#include "ecosystems/python/task.hpp"

namespace cordon::ecosystems::python {
namespace {

constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

class RequirementReader {
 public:
  explicit RequirementReader(const Files& files) : files_(files) {}

  std::vector<Requirement> with_lists() {
    read_manifests();
    for (const std::string& path : requirement_files(files_))
      read_file(path, {.group = path == "requirements.txt" ? "" : "test"});
    return std::move(found_);
  }

  std::vector<Requirement> with_extras(std::string_view extras, const Words& groups) {
    read_manifests();
    for (const std::string& group : groups) add_once(pyproject_["dependency-groups"][group], {});
    add_extras(extras, {});
    return std::move(found_);
  }

  std::vector<LocalFolder> folders;  ///< Those that it has come across.

 private:
  void read_manifests() {
    read_pyproject();
    read_setup_cfg();
    read_setup_py();
    const document::Value pipfile = files_.toml("Pipfile");
    add_poetry_table(pipfile["packages"], {.source = "Pipfile"});
    add_poetry_table(pipfile["dev-packages"], {.source = "Pipfile", .group = "dev"});
    if (const auto task = test_task(files_)) read_task(*task);
  }

  void read_task(const Task& task) {
    const std::string source = "pyproject.toml";
    for (const std::string& extra : task.extras)
      add_once(pyproject_["project"]["optional-dependencies"][extra],
               {.source = source, .group = extra, .is_extra = true});
    for (const std::string& group : task.groups)
      add_once(pyproject_["dependency-groups"][group], {.source = source, .group = group});
    const auto seen = seen_;
    for (const std::string& line : task.requirements)
      read_line(line, "", {.source = task.source, .group = "test", .is_of_task = true});
    seen_ = seen;
  }

  void add_extras(std::string_view extras, const Requirement& kind) {
    for (const auto extra : split(extras, ','))
      add_once(pyproject_["project"]["optional-dependencies"][trim(extra)], kind);
  }

  /// `line` is as in PEP 508: "name[extra] >=1 ; marker".
  void add(std::string_view line, Requirement made) {
    line = trim(line.substr(0, line.find(" --")));
    if (const auto folder = local_folder(files_, line)) {
      if (!made.is_of_task) folders.push_back(*folder);
      if (made.is_of_task && folder->path.empty() && !folder->extras.empty())
        add_extras(folder->extras.substr(1, folder->extras.size() - 2), made);
      if (!contains(line, "@")) return;
    }
    const auto name = line.substr(0, line.find_first_not_of(name_characters));
    auto rest = trim(line.substr(name.size()));
    if (name.empty() || contains(".-", name.substr(0, 1)) ||
        contains_any(rest.substr(0, 1), {":", "/", "+"}))
      return;
    if (rest.starts_with('[') && normal_name(name) == own_name_)
      add_extras(rest.substr(1, rest.find(']') - 1), made);
    if (rest.starts_with('[')) rest.remove_prefix(std::min(rest.find(']'), rest.size() - 1) + 1);
    const auto semicolon = rest.find(';');
    if (semicolon != std::string_view::npos) made.marker = trim(rest.substr(semicolon + 1));
    made.range = trim(replace_all(replace_all(rest.substr(0, semicolon), "(", ""), ")", ""));
    made.name = normal_name(name);
    made.line = line.substr(0, line.find_last_not_of("; ") + 1);
    // The tool has other environments too, which may have other versions.
    if (made.is_of_task) made.range.clear();
    if (made.is_of_task && (is_development_tool(made.name) || contains(line, "@"))) return;
    if (made.name != own_name_) found_.push_back(std::move(made));
  }

  void add_list(const document::Value& list, const Requirement& kind) {
    for (const document::Value& item : list.items()) {
      add(item.text(), kind);
      add_once(pyproject_["dependency-groups"][item["include-group"].text()], kind);
    }
  }

  /// Lists can include each other.
  void add_once(const document::Value& list, const Requirement& kind) {
    if (included_.size() < 100 && included_.insert(&list).second) add_list(list, kind);
  }

  /// The groups with a name for tests or, where there is none, the one for development.
  static std::vector<const document::Member*> for_tests(const document::Value& groups) {
    std::vector<const document::Member*> chosen;
    for (const document::Member& group : groups.members()) {
      if (is_one_of(group.key, {"test", "tests", "testing"})) chosen.push_back(&group);
    }
    for (const document::Member& group : groups.members()) {
      if (chosen.empty() && group.key == "dev") chosen.push_back(&group);
    }
    return chosen;
  }

  void add_poetry_table(const document::Value& table, const Requirement& kind) {
    for (const document::Member& entry : table.members()) {
      const document::Value& value = entry.value;
      if (entry.key == "python" || value["optional"].is_true()) continue;
      // One that depends on the platform may rightly be absent.
      if (!value.items().empty() || value.find("python") != nullptr ||
          value.find("platform") != nullptr)
        continue;
      const std::string range = value.text() + value["version"].text();
      add(cat(entry.key, " ", range == "*" ? "" : range, ";", value["markers"].text()), kind);
    }
  }

  void read_pyproject() {
    const std::string source = "pyproject.toml";
    const document::Value& all = pyproject_ = files_.toml(source);
    const document::Value& poetry_table = all["tool"]["poetry"];
    own_name_ = normal_name(all["project"]["name"].text());
    add_list(all["project"]["dependencies"], {.source = source});
    for (const auto* extra : for_tests(all["project"]["optional-dependencies"]))
      add_once(extra->value, {.source = source, .group = extra->key, .is_extra = true});
    for (const auto* group : for_tests(all["dependency-groups"]))
      add_once(group->value, {.source = source, .group = group->key});
    add_list(all["tool"]["uv"]["dev-dependencies"], {.source = source, .group = "dev"});
    const document::Value& dynamic = all["tool"]["setuptools"]["dynamic"]["dependencies"]["file"];
    if (!dynamic.text().empty()) read_file(dynamic.text(), {});
    for (const document::Value& file : dynamic.items()) read_file(file.text(), {});
    add_poetry_table(poetry_table["dependencies"], {.source = source});
    add_poetry_table(poetry_table["dev-dependencies"], {.source = source, .group = "dev"});
    for (const auto* group : for_tests(poetry_table["group"]))
      add_poetry_table(group->value["dependencies"], {.source = source, .group = group->key});
  }

  void read_setup_cfg() {
    const std::string text = files_.text("setup.cfg");
    std::optional<Requirement> kind;
    std::string_view section;
    for (auto line : split(text, '\n')) {
      if (line[0] == '[') section = trim(line);
      if (line[0] != ' ' && line[0] != '\t') {
        const auto key = trim(line.substr(0, line.find('=')));
        kind.reset();
        if (key == "install_requires") kind = {.source = "setup.cfg"};
        if (key == "tests_require" ||
            (section == "[options.extras_require]" && is_one_of(key, {"test", "tests", "testing"})))
          kind = {.source = "setup.cfg", .group = "test"};
        line.remove_prefix(std::min(line.find('='), line.size() - 1) + 1);
      }
      if (kind) add(line.substr(0, line.find('#')), *kind);
    }
  }

  /// Only a list of plain strings can be read without running the file.
  void read_setup_py() {
    const std::string source = files_.text("setup.py");
    std::string text;
    for (const auto line : split(source, '\n'))
      text += replace_all(line.substr(0, line.find('#')), " ", "");
    for (const auto& [key, group] : {std::pair("install_requires=[", ""),
                                     {"tests_require=[", "test"},
                                     {"'test':[", "test"},
                                     {"\"test\":[", "test"},
                                     {"'tests':[", "test"},
                                     {"\"tests\":[", "test"},
                                     {"'testing':[", "test"},
                                     {"\"testing\":[", "test"}}) {
      const auto start = text.find(key);
      std::size_t at = start == std::string::npos ? start : start + std::string_view(key).size();
      while ((at = text.find_first_not_of(",\n\t", at)) != std::string::npos &&
             (text[at] == '"' || text[at] == '\'')) {
        const auto end = text.find(text[at], at + 1);
        if (end == std::string::npos) break;
        add(text.substr(at + 1, end - at - 1), {.source = "setup.py", .group = group});
        at = end + 1;
      }
    }
  }

  void read_file(const std::string& path, Requirement kind) {
    if (seen_.size() > 100 || !seen_.insert(path).second) return;
    kind.source = path;
    const std::string text = replace_all(files_.text(path), "\\\n", " ");
    for (const auto line : split(text, '\n')) read_line(line, folder_of(path), kind);
  }

  void read_line(std::string_view line, const std::string& folder, Requirement kind) {
    line = trim(line.substr(0, line.find('#')));
    const auto limits = option_value(line, "-c", "--constraint");
    const auto list = limits ? limits : option_value(line, "-r", "--requirement");
    if (!list) return add(line, kind);
    kind.is_constraint = kind.is_constraint || limits;
    read_file(path_from(folder, *list), kind);
  }

  const Files& files_;
  document::Value pyproject_;
  std::string own_name_;
  std::set<const document::Value*> included_;
  std::set<std::string> seen_;
  std::vector<Requirement> found_;
};

bool comparison_holds(std::string_view comparison, const std::string& python_version) {
  const auto sign_at = comparison.find_first_of("<>=!~");
  const auto value_at = comparison.find_first_of("'\"");
  if (sign_at > value_at || value_at == std::string_view::npos) return false;
  const auto variable = trim(comparison.substr(0, sign_at));
  const auto sign = trim(comparison.substr(sign_at, value_at - sign_at));
  const auto value = comparison.substr(value_at + 1, comparison.find_last_of("'\"") - value_at - 1);
  if (is_one_of(variable, {"python_version", "python_full_version"})) {
    const auto own = variable == "python_version"
                         ? python_version.substr(0, python_version.rfind('.'))
                         : python_version;
    return satisfies(own, cat(sign, value), Dialect::pep440).value_or(false);
  }
  return is_one_of(variable, {"sys_platform", "platform_system", "os_name", "implementation_name",
                              "platform_python_implementation"}) &&
         is_one_of(lowercase(value), {"linux", "posix", "cpython"}) == (sign == "==");
}

}  // namespace

std::string normal_name(std::string_view name) {
  return replace_all(replace_all(lowercase(name), "_", "-"), ".", "-");
}

bool is_development_tool(const std::string& name) {
  for (const char* family :
       {"sphinx", "mkdocs", "flake8", "types-", "tox", "pre-commit", "pylint", "mypy", "pip-"}) {
    if (name.starts_with(family)) return true;
  }
  return name.ends_with("-stubs") ||
         is_one_of(name, {"ruff",         "black",      "isort",    "pyright",       "basedpyright",
                          "ty",           "nox",        "twine",    "build",         "wheel",
                          "pip",          "setuptools", "coverage", "coveralls",     "codecov",
                          "ipython",      "ipdb",       "bandit",   "codespell",     "pyflakes",
                          "pycodestyle",  "pydocstyle", "furo",     "myst-parser",   "towncrier",
                          "bump2version", "invoke",     "hatch",    "flit",          "poetry",
                          "uv",           "yapf",       "autopep8", "check-manifest"});
}

Words usual_lists() {
  return {"requirements.txt",       "requirements-dev.txt",   "requirements-test.txt",
          "requirements-tests.txt", "requirements_test.txt",  "requirements_dev.txt",
          "test-requirements.txt",  "test_requirements.txt",  "dev-requirements.txt",
          "requirements/test.txt",  "requirements/tests.txt", "requirements/dev.txt",
          "tests/requirements.txt"};
}

Words requirement_files(const Files& files) {
  Words found = usual_lists();
  std::erase_if(found, [&](const std::string& name) { return !files.has(name); });
  return found;
}

std::vector<Requirement> requirements(const Files& files) {
  std::vector<Requirement> all = RequirementReader(files).with_lists();
  std::erase_if(all, [](auto& one) {
    return one.is_constraint || (!one.group.empty() && is_development_tool(one.name));
  });
  return all;
}

std::vector<Requirement> constraints(const Files& files) {
  std::vector<Requirement> all = RequirementReader(files).with_lists();
  std::erase_if(all, [](auto& one) { return !one.is_constraint; });
  return all;
}

std::vector<Requirement> declared(const Files& files, std::string_view extras,
                                  const Words& groups) {
  std::vector<Requirement> all = RequirementReader(files).with_extras(extras, groups);
  std::erase_if(all, [](auto& one) { return one.is_constraint; });
  return all;
}

std::vector<LocalFolder> local_folders(const Files& files) {
  RequirementReader reader(files);
  reader.with_lists();
  return reader.folders;
}

bool marker_holds(std::string_view marker, const std::string& python_version) {
  if (contains(marker, "(")) return false;
  const std::string text = replace_all(replace_all(marker, " or ", "|"), " and ", "&");
  const auto choices = split(text, '|');
  return text.empty() || any_of(choices, [&](std::string_view choice) {
           const auto terms = split(choice, '&');
           return all_of(terms, [&](std::string_view term) {
             return comparison_holds(term, python_version);
           });
         });
}

std::optional<std::string> option_value(std::string_view line, std::string_view letter,
                                        std::string_view name) {
  if (!line.starts_with(letter) && !line.starts_with(name)) return std::nullopt;
  line = trim(line.substr(line.starts_with(name) ? name.size() : letter.size()));
  return std::string(trim(line.starts_with('=') ? line.substr(1) : line));
}

}  // namespace cordon::ecosystems::python
