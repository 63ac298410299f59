// What the calls of pip, uv, Poetry, tox and the usual runners are for.
#include "ecosystems/python/python.hpp"
#include "ecosystems/python/task.hpp"

namespace cordon::ecosystems::python {
namespace {

using Kind = Purpose::Kind;

/// `line` is as pip takes it. Returns whether a layer can have it.
bool add_package(Wishes& wishes, const Files& files, std::string line) {
  if (line.starts_with(as_written) && contains(line, "==") && !contains_any(line, {"$", "`"}))
    line = replace_all(replace_all(line.substr(1), "'", ""), "\"", "");
  // A wheel that the job has built is the project itself.
  if (contains_any(line, {".whl", ".tar.gz"}) && !contains(line, "://")) line = ".";
  if (is_within(line, policy::inside::workspace)) line = ".";
  const auto bracket = std::min(line.find('['), line.size());
  if (line.starts_with('.') || (contains(line, "/") && files.has_folder(line.substr(0, bracket)))) {
    const std::string folder = path_from(files.folder(), line.substr(0, bracket));
    line = cat(folder.empty() ? "." : "./", folder, line.substr(bracket));
  }
  if (is_package(line)) wishes.python_packages.push_back(line);
  return is_package(line);
}

/// From the options that choose among the project's extras and groups.
Wishes choices_in(const Files& files, const Words& words) {
  Wishes wishes{.python_groups = values_of(words, {"--group", "--only-group", "-G"})};
  Words extras = values_of(words, {"--extra", "--extras", "-E"});
  const auto keys_of = [](const document::Value& table) {
    return mapped(table.members(), &document::Member::key);
  };
  const document::Value pyproject = files.toml("pyproject.toml");
  if (has_item(words, "--all-extras")) {
    extras = keys_of(pyproject["project"]["optional-dependencies"]);
    append(extras, keys_of(pyproject["tool"]["poetry"]["extras"]));
  }
  if (has_item(words, "--all-groups"))
    wishes.python_groups = keys_of(pyproject["dependency-groups"]);
  for (const std::string& version : values_of(words, {"--python", "-p"})) {
    if (words[0] == "uv" && !contains(version, "/")) wishes.versions.push_back("python " + version);
  }
  if (words[0] == "poetry") append(wishes.python_groups, values_of(words, {"--with", "--only"}));
  for (Words* names : {&extras, &wishes.python_groups}) {
    *names = words_of(join(*names, " "), ' ');
    std::erase_if(*names,
                  [](const std::string& name) { return !is_group(name) || names_a_check(name); });
  }
  if (!extras.empty()) add_package(wishes, files, cat(".[", join(extras, ","), "]"));
  return wishes;
}

Purpose of_pip(const Files& files, const Words& words) {
  const auto verb = std::find_if(words.begin(), words.end(), [](auto& word) {
    return is_one_of(word, {"install", "sync"});
  });
  if (verb == words.end()) return {.kind = Kind::nothing};
  Purpose made{.kind = Kind::installs, .wishes = choices_in(files, words)};
  Words lists = values_of(words, {"-r", "--requirement"});
  for (const std::string& word : words) {
    if (word.size() > 2 && word.starts_with("-r")) lists.push_back(word.substr(2));
  }
  for (const std::string& line : plain_arguments({verb, words.end()}, 1,
                                                 {"-r",
                                                  "--requirement",
                                                  "-c",
                                                  "--constraint",
                                                  "-i",
                                                  "--index-url",
                                                  "--extra-index-url",
                                                  "-f",
                                                  "--find-links",
                                                  "--group",
                                                  "--extra",
                                                  "--python",
                                                  "-p",
                                                  "--only-binary",
                                                  "--no-binary",
                                                  "--upgrade-strategy",
                                                  "--with",
                                                  "--resolution",
                                                  "--progress-bar",
                                                  "--cache-dir",
                                                  "--timeout"})) {
    if (*verb == "sync") {
      lists.push_back(line);
    } else if (is_one_of(line.substr(0, line.find_first_of("<>=~")), {"meson", "ninja", "cmake"})) {
      made.wishes.programs.push_back(line.substr(0, line.find_first_of("<>=~")));
    } else if (!add_package(made.wishes, files, line) && !line.empty()) {
      made.kind = Kind::downloads;
    }
  }
  for (const std::string& list : lists) {
    const std::string path = path_from("", list);
    if (files.is_listed(path) && !path.ends_with(".toml"))
      made.wishes.python_requirements.push_back(path_from(files.folder(), path));
  }
  return made;
}

Purpose of_manager(const Files& files, const Words& words) {
  const Words rest = after_options(words, 1, {"--directory", "-C", "--project"});
  const std::string verb = rest.empty() ? "" : rest[0];
  if (words[0] == "uvx" || (verb == "tool" && has_item(rest, "run")) ||
      (words[0] == "pipx" && verb == "run")) {
    const std::size_t start = words[0] == "uvx" ? 1 : words[0] == "uv" ? 3 : 2;
    Purpose made{.inner =
                     after_options(words, start, {"--with", "--from", "--python", "-p", "--spec"})};
    if (made.inner.empty()) return {.kind = Kind::nothing};
    made.inner[0] = made.inner[0].substr(0, made.inner[0].find('@'));
    add_package(made.wishes, files, made.inner[0]);
    made.instead = made.inner;
    return made;
  }
  if (is_one_of(verb, {"pip", "tool"}) || words[0] == "pipx") return of_pip(files, words);
  if (is_one_of(verb, {"sync", "install"}))
    return {.kind = Kind::installs, .wishes = choices_in(files, words)};
  if (verb == "python" && rest.size() == 3 && rest[1] == "install")
    return {.kind = Kind::installs, .wishes = {.versions = {"python " + rest[2]}}};
  if (verb == "add") return {.kind = Kind::downloads};
  if (verb != "run")
    return {.kind = is_one_of(verb, {"build", "publish", "check"}) ? Kind::checks : Kind::nothing};
  // The layer's programs are on PATH.
  Purpose made{.inner = after_options(
                   rest, 1,
                   {"--directory", "--project", "-C", "--with", "--group", "--only-group",
                    "--no-group", "--extra", "--python", "-p", "--package", "--resolution",
                    "--env-file", "--with-requirements", "--with-editable"})};
  if (made.inner.empty()) return {.kind = Kind::nothing};
  const Words options(words.begin(), words.end() - std::ssize(made.inner));
  made.folder = join(values_of(options, {"--directory", "-C"}), "");
  made.wishes = choices_in(files.below(files.has_folder(made.folder) ? made.folder : ""), options);
  for (const std::string& list : values_of(options, {"--with-requirements"})) {
    if (files.is_listed(path_from("", list)))
      made.wishes.python_requirements.push_back(path_from(files.folder(), list));
  }
  for (const std::string& line : values_of(options, {"--with"}))
    add_package(made.wishes, files, line);
  if (has_item(options, "-m")) made.inner.insert(made.inner.begin(), "-m");
  if (made.inner[0] == "-m" || made.inner[0].ends_with(".py"))
    made.inner.insert(made.inner.begin(), "python3");
  // It may be a script that only that manager knows.
  const document::Value tool = files.toml("pyproject.toml")["tool"];
  if (!tool[words[0]]["scripts"][made.inner[0]].is_null() && words[0] != "poetry")
    return {.kind = kind_by_name(made.inner[0]) == Kind::tests ? Kind::tests : Kind::checks,
            .is_usual = true,
            .wishes = made.wishes};
  made.instead = made.inner;
  return made;
}

/// tox, nox and Hatch would make environments of their own.
Purpose of_task_runner(const Words& words) {
  Words names = values_of(words, {"-e", "-f", "-m", "-s", "--session", "-t"});
  if (words[0] == "hatch") names = plain_arguments(words, 1, {"--python", "-py", "-e"});
  const auto is_a_check = [](const std::string& name) {
    return kind_by_name(name) == Kind::checks ||
           contains_any(name, {"commit", "docset", "manifest"});
  };
  if (words[0] == "hatch" && (has_item(words, "ensurepip") || has_item(names, "env")))
    return {.kind = Kind::nothing};
  if (has_item(words, "--notest") || has_item(words, "--install-only"))
    return {.kind = Kind::nothing};
  const bool checks = words[0] == "hatch" ? any_of(names, is_a_check) || has_item(names, "build")
                                          : !names.empty() && all_of(names, is_a_check);
  return {.kind = checks ? Kind::checks : Kind::tests, .is_usual = true};
}

Purpose of_runner(const Files& files, const Words& given) {
  Words words = as_a_test(given);
  if (words.empty()) return {.kind = Kind::checks};
  const std::string module = Call{.words = words}.value_of("-m");
  const bool is_a_runner =
      is_one_of(module, {"pytest", "unittest", "nose2", "twisted.trial", "stestr", "green"}) ||
      (has_item(words, "test") &&
       (module == "django" || contains_any(join(words, " "), {"manage.py", "django-admin"})));
  Purpose made{.kind = is_a_runner ? Kind::tests : Kind::unknown, .instead = words};
  const Words scripts = after_options(words, 1, {"-W", "-X"});
  if (!is_a_runner && !has_item(words, "-c") && !scripts.empty())
    made.name = name_of_script(scripts[0]);
  if (const std::string folder = folder_of_packages(files); is_a_runner && !folder.empty())
    made.env["PYTHONPATH"] = folder;
  if (module != "pytest") return made;
  if (has_item(words, "--collect-only") || has_item(words, "--co") ||
      has_item(words, "--codspeed") || has_item(words, "--benchmark-only"))
    return {.kind = Kind::checks};
  return made;
}

}  // namespace

Purpose purpose(const Files& files, const Call& call) {
  Words words = call.words;
  if (contains(words[0], "env/bin/")) words[0] = call.name();
  for (const std::string plain : {"python", "pip"}) {
    if (words[0].starts_with(plain) &&
        words[0].find_first_not_of("0123456789.", plain.size()) == std::string::npos)
      words[0] = plain;
  }
  if (words[0] == "python") {
    const auto module = std::find_if(words.begin(), words.end(), [](auto& word) {
      return is_one_of(word, {"-m", "-Im", "-um"});
    });
    if (words.end() - module > 1 &&
        (is_development_tool(module[1]) ||
         is_one_of(module[1], {"pipx", "venv", "virtualenv", "ensurepip"})) &&
        module[1] != "coverage")
      words.erase(words.begin(), module + 1);
    else if (module != words.end())
      *module = "-m";
  }
  const std::string& name = words[0];
  if (name == "pip") return of_pip(files, words);
  if (is_one_of(name, {"venv", "virtualenv", "ensurepip", "pyenv"})) return {.kind = Kind::nothing};
  if (is_one_of(name, {"uv", "uvx", "poetry", "pdm", "pipenv", "pipx", "rye"}))
    return of_manager(files, words);
  if (name == "hatch" && has_item(words, "pip")) return of_pip(files, words);
  if (is_one_of(name, {"tox", "nox", "hatch"})) return of_task_runner(words);
  if (is_one_of(name, {"invoke", "inv", "poe"})) return {.name = join(call.operands(), " ")};
  if (is_one_of(name, {"conda", "mamba", "micromamba", "pixi"}))
    return {.kind = contains(join(words, " "), "test") && has_item(words, "run") ? Kind::tests
                                                                                 : Kind::downloads,
            .is_usual = true};
  if (name == "maturin" || (name == "python" && has_item(words, "setup.py"))) {
    if (has_item(words, "test")) return {.kind = Kind::tests, .is_usual = true};
    Purpose made{.kind = Kind::installs};
    if (has_item(words, "sdist") || !add_package(made.wishes, files, "."))
      return {.kind = Kind::checks};
    return made;
  }
  if (is_one_of(name, {"python", "pytest", "py.test", "coverage", "django-admin", "./manage.py"}))
    return of_runner(files, words);
  return {.kind = is_development_tool(name) ? Kind::checks : Kind::unknown};
}

}  // namespace cordon::ecosystems::python
