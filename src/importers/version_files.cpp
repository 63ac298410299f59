#include "importers/version_files.hpp"

#include "base/text/strings.hpp"
#include "ecosystems/calls.hpp"
#include "ecosystems/tools.hpp"

namespace cordon::importers {
namespace {

using project::Tool;

/// Each line is a tool's name and its versions, of which the first counts. A file that is for one
/// tool leaves out the name.
void add_lines(const project::Files& files, const std::string& file, const std::string& only_tool,
               std::vector<Tool>& tools) {
  const std::string text = files.text(file);
  std::size_t number = 1;
  const char* counted_to = text.data();
  for (const auto line : split(text, '\n')) {
    number += std::count(std::exchange(counted_to, line.data()), line.data(), '\n');
    const std::string plain = replace_all(line.substr(0, line.find('#')), "\t", " ");
    auto words =
        ecosystems::words_of(file == ".sdkmanrc" ? replace_all(plain, "=", " ") : plain, ' ');
    if (!only_tool.empty()) words.insert(words.begin(), only_tool);
    if (words.size() < 2) continue;
    tools.push_back({words[0].substr(0, 100), words[1].substr(0, 200), cat(file, ":", number),
                     Tool::Kind::pin});
    if (!only_tool.empty() || tools.size() >= 200) return;
  }
}

void add_from_mise(const project::Files& files, const std::string& file, std::vector<Tool>& tools) {
  const document::Value settings = files.toml(file);
  for (const auto& [name, given] : settings["tools"].members()) {
    const document::Value& first = given.items().empty() ? given : given.items()[0];
    const std::string& version = first.members().empty() ? first.text() : first["version"].text();
    if (tools.size() < 200)
      tools.push_back({replace_all(name, "core:", ""), replace_all(version, "prefix:", ""), file,
                       Tool::Kind::pin});
  }
}

}  // namespace

std::vector<Tool> read_version_files(const project::Files& files) {
  std::vector<Tool> tools;
  for (const char* file :
       {"mise.toml", ".mise.toml", ".config/mise.toml", ".config/mise/config.toml"})
    add_from_mise(files, file, tools);
  for (const char* file : {".tool-versions", ".sdkmanrc"}) add_lines(files, file, "", tools);
  for (const ecosystems::Installable* tool : ecosystems::installables()) {
    for (const std::string& file : tool->version_files) add_lines(files, file, tool->name, tools);
  }
  return tools;
}

}  // namespace cordon::importers
