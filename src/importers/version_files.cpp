#include "importers/version_files.hpp"

#include "base/text/strings.hpp"

namespace cordon::importers {

std::vector<Tool> read_version_files(const project::Files& files) {
  std::vector<Tool> tools;
  for (const auto& [file, tool] :
       {std::pair(".nvmrc", "node"), {".node-version", "node"}, {".python-version", "python3"}}) {
    const std::string text = files.text(file);
    for (const auto line : split(text, '\n')) {
      const auto version = trim(line.substr(0, line.find('#')));
      if (version.empty()) continue;
      const auto number = std::count(text.data(), line.data(), '\n') + 1;
      tools.push_back({tool, std::string(version.substr(version.starts_with('v') ? 1 : 0, 100)),
                       cat(child_path(files.folder(), file), ":", number)});
      break;
    }
  }
  return tools;
}

}  // namespace cordon::importers
