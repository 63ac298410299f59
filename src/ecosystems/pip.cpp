// pyproject.toml, setup.py and requirements files, without uv or Poetry.
#include <set>

#include "ecosystems/python.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::ecosystems {
namespace for_pip {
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

bool detect(const Files& files) {
  return python::manager(files) == "pip";
}

Suggestion suggest(const Files& files) {
  Suggestion made = python::suggest(files);
  const Words lists = python::requirement_files(files);
  if (std::any_of(lists.begin(), lists.end(), [](const std::string& name) {
        return !is_one_of(name, {"requirements.txt", "requirements-dev.txt"});
      }))
    made.requirements = lists;
  const auto needed = python::requirements(files);
  if (!lists.empty() && contains(made.commands[0], "pytest") &&
      std::none_of(needed.begin(), needed.end(), [](const python::Requirement& requirement) {
        return requirement.name.starts_with("pytest") && requirement.source.ends_with(".txt");
      }))
    made.notes.emplace_back(
        "no requirements file names pytest, so a dependency image will lack it");
  return made;
}

void inspect(Inspection& inspection) {
  python::inspect(inspection, "", install_command);
}

}  // namespace
}  // namespace for_pip

const Ecosystem pip{.name = "Python",
                    .programs = python::programs(),
                    .detect = for_pip::detect,
                    .suggest = for_pip::suggest,
                    .inspect = for_pip::inspect,
                    .borrow = python::borrow};

}  // namespace cordon::ecosystems
