#include "project/write.hpp"

#include "base/document/value.hpp"
#include "base/text/strings.hpp"

namespace cordon::project {
namespace {

using Words = std::vector<std::string>;

std::string in_brackets(Words items) {
  for (std::string& item : items)
    item =
        contains_any(item, {",", "[", "]", "{", "}"}) ? document::serialize(item) : yaml_text(item);
  return cat("[", join(items, ", "), "]\n");
}

std::string block(std::string_view key, const Words& items) {
  std::string text = items.empty() ? "" : cat("    ", key, ":\n");
  for (const std::string& item : items) text += cat("      - ", yaml_text(item), '\n');
  return text;
}

std::string block(std::string_view key, const std::vector<Command>& commands) {
  std::string text = commands.empty() ? "" : cat("    ", key, ":\n");
  for (const Command& command : commands) {
    text += command.in.empty() ? cat("      - ", yaml_text(command.run), '\n')
                               : cat("      - run: ", yaml_text(command.run),
                                     "\n        in: ", yaml_text(command.in), '\n');
  }
  return text;
}

std::string environment_of(const Config& config) {
  std::string text;
  Words folders;
  for (const auto& entry : config.components.value_or(Environment()))
    folders.push_back(entry.first.empty() ? "." : entry.first);
  if (config.components) text += "  components: " + in_brackets(folders);
  if (config.python_requirements)
    text += "  python:\n    requirements: " + in_brackets(*config.python_requirements);
  return text.empty() ? "" : "environment:\n" + text;
}

}  // namespace

std::string to_yaml(const Config& config, const Remarks& remarks) {
  const Profile& profile = config.profiles.at(0);

  std::string text = cat(
      "# 'cordon verify' runs these in order, in a copy of the repository and without a network.\n"
      "verification:\n  ",
      profile.name, ":\n    requires: ", in_brackets(mapped(profile.programs, &Program::name)));
  if (!remarks.services.empty()) text += "#     services: " + in_brackets(remarks.service_names);
  text += block("compile", profile.compile) + block("commands", profile.commands);
  text += profile.tests == TestRule::required
              ? "    tests: required\n"
              : cat("    # ", remarks.no_tests,
                    ". With a test command, make this 'required'.\n    tests: none\n");
  text += cat(block("reports", profile.reports), block("cache", profile.cache), "    env:\n");
  for (const auto& [name, value] : profile.env)
    text += cat("      ", name, ": ", document::serialize(value), '\n');
  text += environment_of(config);
  for (const auto line : split(remarks.services, '\n')) text += cat("# ", line, '\n');
  return text;
}

std::string yaml_text(const std::string& text) {
  const bool is_plain = !contains_any(text, {": ", " #"}) && !text.ends_with(':') &&
                        !has_control_character(text) && text == trim(text) &&
                        !is_one_of(lowercase(text), {"null", "~"}) &&
                        !contains("*&!|>'\"%@`[]{},#?-:", text.substr(0, 1));
  return is_plain ? text : document::serialize(text);
}

}  // namespace cordon::project
