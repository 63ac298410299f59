// Projects of the repository's own that a requirement names by their folder.
#include "ecosystems/python/python.hpp"

namespace cordon::ecosystems::python {

std::optional<LocalFolder> local_folder(const Files& files, std::string_view line) {
  const auto editable = option_value(line, "-e", "--editable");
  std::string named(trim(editable.value_or(std::string(line.substr(0, line.find(';'))))));
  std::string extras;
  if (const auto start = named.find('['); start != std::string::npos) {
    extras = named.substr(start, named.find(']', start) - start + 1);
    named.erase(start, extras.size());
  }
  if (const auto at = named.find('@'); at < named.find('/')) named = trim(named.substr(at + 1));
  named = named.substr(0, named.find('#'));
  bool is_a_path = editable || contains(named, "/");
  // As pip, PDM and Hatch write the project's own folder.
  for (const std::string_view start : {"file://${PWD}", "file:///${PROJECT_ROOT}",
                                       "file://${PROJECT_ROOT}", "{root:uri}", "file:"}) {
    if (!named.starts_with(start)) continue;
    named.replace(0, start.size(), start == "file:" ? "" : ".");
    is_a_path = true;
  }
  const std::string folder = path_from("", named);
  const bool is_there = is_a_path && files.is_inside(folder) &&
                        files.below(folder).has_any({"pyproject.toml", "setup.py"});
  if (is_there || (named.starts_with('.') && !is_an_archive(named)))
    return LocalFolder{folder, extras};
  return std::nullopt;
}

bool is_an_archive(std::string_view path) {
  return path.ends_with(".whl") || path.ends_with(".tar.gz") || path.ends_with(".zip");
}

std::string setup_argument(const Files& files, const std::string& name) {
  const std::string text = replace_all(replace_all(files.text("setup.py"), " ", ""), "\"", "'");
  for (const char* before : {"(", ",", "\n", "\t"}) {
    const std::string opening = cat(before, name, "='");
    const auto at = text.find(opening, text.rfind("setup("));
    if (at == std::string::npos) continue;
    const auto start = at + opening.size();
    return text.substr(start, text.find('\'', start) - start);
  }
  return "";
}

std::string project_name(const Files& files) {
  const document::Value pyproject = files.toml("pyproject.toml");
  for (const std::string& name :
       {pyproject["project"]["name"].text(), pyproject["tool"]["poetry"]["name"].text(),
        setting(files.text("setup.cfg"), "name"), setup_argument(files, "name")}) {
    if (!name.empty()) return normal_name(name);
  }
  return "";
}

}  // namespace cordon::ecosystems::python
