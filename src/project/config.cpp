#include "project/config.hpp"

#include <set>

#include "project/cells.hpp"
#include "project/config_fields.hpp"
#include "project/services.hpp"

template <>
struct cordon::Names<cordon::project::TestRule> {
  static constexpr std::array all{"optional", "required", "none"};
};

namespace cordon::project {
namespace {

using document::Field;

std::vector<std::string> relative_paths(const Field& field) {
  std::vector<std::string> paths;
  for (const Field& item : field.items()) {
    const std::string path = item.text();
    const auto names = split(path, '/');
    if (names.empty() || path.starts_with('/') || path.size() > 4096 ||
        std::find(names.begin(), names.end(), "..") != names.end()) {
      item.fail(cat(quote(path), " is not a relative path inside the workspace"));
    }
    paths.push_back(path);
  }
  if (paths.size() > 100) field.fail("lists more than 100 paths");
  return paths;
}

std::vector<std::string> cache_folders(const Field& field) {
  std::vector<std::string> folders = relative_paths(field);
  for (std::string& folder : folders) {
    folder = policy::normal_target(cat("/", folder)).substr(1);
    if (is_one_of(folder, {"", "~"}) || contains(cat('/', lowercase(folder), '/'), "/.git/") ||
        contains_any(folder, {"*", "?"}))
      field.fail(
          "each must name one folder in the workspace or in ~, with no pattern, outside .git");
  }
  return folders;
}

std::vector<std::string> shell_commands(const Field& field) {
  std::vector<std::string> commands;
  for (const Field& item : field.items()) {
    if (item.value().is_null() || trim(item.text()).empty()) continue;
    check_executable(item, shell(script_of(item.text())));
    commands.push_back(item.text());
  }
  return commands;
}

std::vector<std::string> program_names(const Field& field) {
  for (const Field& item : field.items()) {
    const std::string name = item.text();
    if (name.empty() || name.size() > 4096 || name.starts_with('-') || contains(name, " ") ||
        has_control_character(name))
      item.fail(cat(quote(name), " is not a program's name; give each alone, without a version"));
  }
  if (field.items().size() > 100) field.fail("lists more than 100 programs");
  return field.texts();
}

Profile read_profile(const Field& field, const std::vector<Service>& services) {
  field.allow_keys({"requires", "setup", "commands", "tests", "reports", "environment", "timeout",
                    "env", "artifacts", "services", "matrix", "cache"});
  Profile profile{.name = field.key()};
  if (const auto programs = field.get("requires")) profile.programs = program_names(*programs);
  if (const auto setup = field.get("setup")) profile.setup = shell_commands(*setup);
  if (const auto commands = field.get("commands")) profile.commands = shell_commands(*commands);
  if (const auto tests = field.get("tests")) profile.tests = tests->choice<TestRule>();
  if (const auto reports = field.get("reports")) profile.reports = relative_paths(*reports);
  if (const auto environment = field.get("environment"))
    profile.environment = as_fixed_word(environment->text(), {"none"});
  if (const auto timeout = field.get("timeout")) profile.timeout = timeout->duration();
  if (const auto env = field.get("env")) profile.env = variables(*env);
  if (const auto artifacts = field.get("artifacts")) profile.artifacts = relative_paths(*artifacts);
  if (const auto list = field.get("services")) profile.services = pick_services(*list, services);
  if (const auto matrix = field.get("matrix")) profile.matrix = read_matrix(*matrix);
  if (const auto cache = field.get("cache")) profile.cache = cache_folders(*cache);
  return profile;
}

FetchSettings read_fetch(const Field& field) {
  field.allow_keys({"inputs", "commands", "install"});
  FetchSettings fetch;
  if (const auto inputs = field.get("inputs")) fetch.inputs = relative_paths(*inputs);
  if (const auto commands = field.get("commands")) fetch.commands = shell_commands(*commands);
  if (const auto install = field.get("install")) fetch.install = shell_commands(*install);
  return fetch;
}

std::vector<Check> read_checks(const Field& list) {
  std::vector<Check> checks;
  std::set<std::string> names;
  for (const Field& field : list.items()) {
    field.allow_keys({"name", "command", "allow_spawn", "timeout"});
    const Field name = field.require("name");
    if (trim(name.text()).empty()) name.fail("is blank");
    if (!names.insert(name.text()).second)
      name.fail(cat("another check is named ", quote(name.text())));
    const Field command = field.require("command");
    Check check{.name = name.text(), .command = command.texts()};
    check_executable(command, {.argv = check.command});
    if (const auto allow_spawn = field.get("allow_spawn"))
      check.allow_spawn = allow_spawn->boolean();
    if (const auto timeout = field.get("timeout")) check.timeout = timeout->duration();
    checks.push_back(std::move(check));
  }
  return checks;
}

}  // namespace

std::string script_of(const std::string& command) {
  return contains(replace_all(trim(command), "\\\n", ""), "\n") ? "set -e; " + command : command;
}

Config parse_config(std::string_view file_content) {
  const document::Value document = document::parse_yaml(file_content);
  const Field root(document);
  root.allow_keys({"version", "image", "environment", "services", "verification", "checks"});
  if (const auto version = root.get("version")) version->integer(1, 1);
  Config config;
  if (const auto image = root.get("image")) config.image = image_name(*image);
  if (const auto environment = root.get("environment")) {
    environment->allow_keys({"base", "fetch", "python"});
    if (const auto base = environment->get("base")) config.base = image_name(*base);
    if (const auto fetch = environment->get("fetch")) config.fetch = read_fetch(*fetch);
    if (const auto python = environment->get("python")) {
      python->allow_keys({"requirements"});
      if (const auto files = python->get("requirements"))
        config.python_requirements = relative_paths(*files);
    }
  }
  std::vector<Service> services;
  if (const auto map = root.get("services")) services = read_services(*map);
  if (const auto verification = root.get("verification")) {
    for (const Field& profile : verification->settings())
      config.profiles.push_back(read_profile(profile, services));
  }
  if (const auto checks = root.get("checks")) config.checks = read_checks(*checks);
  return config;
}

}  // namespace cordon::project
