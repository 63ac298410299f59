#include "git/caller.hpp"

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/text/strings.hpp"
#include "git/command.hpp"

namespace cordon::git {
namespace {

fs::path in_home(const fs::path& path) {
  return host::home_folder().value_or("/nonexistent") / path;
}

fs::path xdg_git_file(const char* name) {
  return host::config_folder().value_or("/nonexistent/cordon").parent_path() / "git" / name;
}

std::string text_of(const fs::path& file) {
  const auto real = file.is_absolute() ? host::real_path(file) : std::nullopt;
  return real ? read_plain(*real, 256U << 10U).value_or("") : "";
}

std::vector<Setting> settings_in_callers_files() {
  std::vector<fs::path> files;
  if (!is_true({.value = host::variable("GIT_CONFIG_NOSYSTEM").value_or("")}))
    files.emplace_back(host::variable("GIT_CONFIG_SYSTEM").value_or("/etc/gitconfig"));
  if (const auto named = host::variable("GIT_CONFIG_GLOBAL")) {
    files.emplace_back(*named);
  } else {
    append(files, {xdg_git_file("config"), in_home(".gitconfig")});
  }
  std::vector<Setting> settings;
  for (const fs::path& file : files) append(settings, parse_config(text_of(file)).settings);
  return settings;
}

/// Nothing if git cannot say, which must not stop a run that does not need git.
std::optional<std::vector<Setting>> settings_according_to_git(const Repository& repository,
                                                              const std::stop_token& stop) {
  if (!host::find_program("git")) return std::nullopt;
  const auto listed = host::capture(command(repository, {"config", "-z", "--show-scope", "--list"}),
                                    {.stop = stop});
  if (!listed.ok()) return std::nullopt;
  std::vector<Setting> settings;
  const auto records = split(listed.out, '\0');
  for (std::size_t i = 0; i + 1 < records.size(); i += 2) {
    if (!is_one_of(records[i], {"system", "global"})) continue;
    const auto name = records[i + 1].substr(0, records[i + 1].find('\n'));
    const auto first = name.find('.');
    const auto last = name.rfind('.');
    Setting& setting = settings.emplace_back();
    setting.section = name.substr(0, first);
    setting.key = name.substr(last + 1);
    if (first != last) setting.subsection = name.substr(first + 1, last - first - 1);
    if (name != records[i + 1]) setting.value = records[i + 1].substr(name.size() + 1);
  }
  return settings;
}

/// Arguments can be a key or a password, so only a command without any of its own goes inside, such
/// as "git-lfs clean -- %f". There its program may be missing, which must not make git fail.
std::optional<std::string> filter_for_inside(const std::string& command) {
  const auto words = split(command, ' ');
  if (words.empty() || words[0].find_first_of("\t\n=;&|<>()$`'\"\\#") != std::string_view::npos)
    return std::nullopt;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (!is_one_of(words[i], {"clean", "smudge", "--skip", "--", "%f"})) return std::nullopt;
  }
  return cat("command -v ", words[0], " > /dev/null || exec cat; ", command);
}

std::string patterns_in(const fs::path& file) {
  const std::string text = text_of(file);
  std::string patterns;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with('#')) patterns += cat(line, '\n');
  }
  return patterns;
}

}  // namespace

std::map<std::string, std::string> CallerSettings::home_files(const std::string& home) const {
  std::map<std::string, std::string> files;
  std::vector<Setting> all = settings;
  const auto add = [&](const char* key, const char* name, const std::string& content) {
    if (content.empty()) return;
    files[name] = content;
    all.push_back({"core", std::nullopt, key, child_path(home, name)});
  };
  add("excludesfile", ".gitignore_global", excludes);
  add("attributesfile", ".gitattributes_global", attributes);
  files[".gitconfig"] = write_config(all);
  return files;
}

CallerSettings caller_settings(const Repository& repository, const std::stop_token& stop) {
  std::vector<Setting> all = settings_in_callers_files();
  if (any_of(all, is_include)) all = settings_according_to_git(repository, stop).value_or(all);

  CallerSettings found;
  std::map<std::string, fs::path> files{{"excludesfile", xdg_git_file("ignore")},
                                        {"attributesfile", xdg_git_file("attributes")}};
  for (Setting& setting : all) {
    const std::string value = setting.value.value_or("");
    if (setting.section == "filter" && is_one_of(setting.key, {"clean", "smudge"})) {
      setting.value = filter_for_inside(value).value_or("");
      if (setting.value != "") found.settings.push_back(setting);
    } else if (setting.section != "core" || setting.subsection) {
      continue;
    } else if (files.contains(setting.key)) {
      files[setting.key] = value.starts_with("~/") ? in_home(value.substr(2)) : fs::path(value);
    } else if (is_one_of(setting.key, {"autocrlf", "eol", "filemode", "symlinks", "ignorecase"})) {
      found.settings.push_back(setting);
    }
  }
  found.excludes = patterns_in(files["excludesfile"]);
  found.attributes = patterns_in(files["attributesfile"]);
  return found;
}

}  // namespace cordon::git
