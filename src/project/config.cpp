#include "project/config.hpp"

#include <set>

#include "ecosystems/debian.hpp"
#include "ecosystems/node/node.hpp"
#include "ecosystems/python/python.hpp"
#include "project/cells.hpp"
#include "project/config_fields.hpp"
#include "project/services.hpp"
#include "protocol/codec.hpp"

template <>
struct cordon::Names<cordon::project::TestRule> {
  static constexpr std::array all{"optional", "required", "none"};
};

namespace cordon::project {
namespace {

std::string relative_path(const Field& field) {
  std::string path = field.text();
  const auto names = split(path, '/');
  if (names.empty() || path.starts_with('/') || path.size() > 4096 || has_item(names, "..") ||
      contains(path, {"\0", 1}))
    field.fail(cat(quote(path), " is not a relative path inside the workspace"));
  return path;
}

std::vector<std::string> relative_paths(const Field& field) {
  if (field.items().size() > 100) field.fail("lists more than 100 paths");
  return mapped(field.items(), relative_path);
}

/// Empty for the workspace itself.
std::string folder_in(const Field& field) {
  return policy::normal_target("/" + relative_path(field)).substr(1);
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

Command read_command(const Field& field, const std::string& file) {
  Command command{.source = source_of(field, file)};
  const bool is_a_map = field.value().kind() == document::Value::Kind::object;
  if (is_a_map && field.value().find("run") == nullptr)
    field.fail("expected a command, or a map with 'run'; put a command with ': ' in quotes");
  command.run = (is_a_map ? field.require("run") : field).text();
  if (!is_a_map) return command;
  field.allow_keys({"run", "in", "env"});
  if (trim(command.run).empty()) field.require("run").fail("is blank");
  if (const auto folder = field.get("in")) command.in = folder_in(*folder);
  if (const auto env = field.get("env")) command.env = variables(*env);
  return command;
}

std::vector<Command> shell_commands(const Field& list, const std::string& file) {
  std::vector<Command> commands;
  for (const Field& item : list.items()) {
    Command command = item.value().is_null() ? Command() : read_command(item, file);
    if (trim(command.run).empty()) continue;
    check_executable(item, command.request());
    commands.push_back(std::move(command));
  }
  return commands;
}

std::vector<Program> program_names(const Field& field, const std::string& file) {
  std::vector<Program> programs;
  for (const Field& item : field.items()) {
    const std::string name = item.text();
    if (name.empty() || name.size() > 4096 || name.starts_with('-') || contains(name, " ") ||
        has_control_character(name))
      item.fail(cat(quote(name), " is not a program's name; give each alone, without a version"));
    programs.push_back({name, source_of(item, file)});
  }
  if (field.items().size() > 100) field.fail("lists more than 100 programs");
  return programs;
}

Profile read_profile(const Field& field, const std::vector<Service>& services,
                     const std::string& file) {
  field.allow_keys({"requires", "setup", "compile", "commands", "tests", "reports", "environment",
                    "timeout", "env", "artifacts", "services", "matrix", "cache"});
  Profile profile{.name = field.key()};
  if (const auto programs = field.get("requires"))
    profile.programs = program_names(*programs, file);
  if (const auto setup = field.get("setup")) profile.setup = shell_commands(*setup, file);
  if (const auto compile = field.get("compile")) profile.compile = shell_commands(*compile, file);
  if (const auto commands = field.get("commands"))
    profile.commands = shell_commands(*commands, file);
  if (const auto tests = field.get("tests")) profile.tests = tests->choice<TestRule>();
  if (const auto reports = field.get("reports")) profile.reports = relative_paths(*reports);
  if (const auto environment = field.get("environment"))
    profile.environment = as_fixed_word(environment->text(), {"none"});
  if (const auto timeout = field.get("timeout")) profile.timeout = timeout->duration();
  if (const auto env = field.get("env")) profile.env = variables(*env);
  if (const auto artifacts = field.get("artifacts")) profile.artifacts = relative_paths(*artifacts);
  if (const auto list = field.get("services")) profile.services = pick_services(*list, services);
  if (const auto matrix = field.get("matrix")) profile.matrix = read_matrix(*matrix, file);
  if (const auto cache = field.get("cache")) profile.cache = cache_folders(*cache);
  return profile;
}

FetchSettings read_fetch(const Field& field, const std::string& file) {
  field.allow_keys({"inputs", "commands", "install"});
  FetchSettings fetch;
  if (const auto inputs = field.get("inputs")) fetch.inputs = relative_paths(*inputs);
  if (const auto commands = field.get("commands")) fetch.commands = shell_commands(*commands, file);
  if (const auto install = field.get("install")) fetch.install = shell_commands(*install, file);
  return fetch;
}

std::vector<Tool> read_tools(const Field& map, const std::string& file) {
  std::vector<Tool> tools;
  for (const Field& field : map.settings()) {
    const std::string name = tool_name(field);
    if (has_item(mapped(tools, &Tool::name), name)) field.fail(cat(name, " is named twice"));
    tools.push_back({name, tool_version(name, field), source_of(field, file), Tool::Kind::config});
  }
  return tools;
}

Environment read_packages(const Field& list, const std::string& file) {
  if (list.items().size() > 200) list.fail("lists more than 200 packages");
  Environment packages;
  for (const Field& item : list.items()) {
    if (!ecosystems::debian::is_package_name(item.text()))
      item.fail(cat(quote(item.text()),
                    " is not the name of a Debian package; give each name alone, "
                    "in lower case and without a version"));
    packages.emplace(item.text(), source_of(item, file));
  }
  return packages;
}

std::vector<std::string> names_in(const std::optional<Field>& list,
                                  bool (*is_one)(std::string_view), const char* expected) {
  if (!list) return {};
  if (list->items().size() > 200) list->fail("lists more than 200 names");
  for (const Field& item : list->items()) {
    if (!is_one(item.text()))
      item.fail(cat(quote(item.text()), " is not ", expected, "; it takes no address or option"));
  }
  return list->texts();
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

Request Command::request() const {
  Request made = shell(contains(replace_all(trim(run), "\\\n", ""), "\n") ? "set -e; " + run : run);
  made.workdir = in;
  made.env = env;
  return made;
}

std::vector<Command> Profile::steps() const {
  std::vector<Command> all = setup;
  append(all, compile);
  append(all, commands);
  return all;
}

std::string Profile::identity() const {
  Profile plain = *this;
  for (auto* list : {&plain.setup, &plain.compile, &plain.commands}) {
    for (Command& command : *list) command.source.clear();
  }
  for (Program& program : plain.programs) program.source.clear();
  for (Service& service : plain.services) service.source.clear();
  for (Tool& tool : plain.tools) tool.source.clear();
  for (Axis& axis : plain.matrix) axis.source.clear();
  return protocol::encode(plain);
}

Config parse_config(std::string_view file_content, const std::string& file) {
  const document::Value document = document::parse_yaml(file_content);
  const Field root(document);
  root.allow_keys({"version", "image", "environment", "services", "verification", "checks"});
  if (const auto version = root.get("version")) version->integer(1, 1);
  Config config;
  if (const auto image = root.get("image")) config.image = image_name(*image);
  if (const auto environment = root.get("environment")) {
    environment->allow_keys({"base", "tools", "packages", "components", "fetch", "python", "node"});
    if (const auto tools = environment->get("tools")) config.tools = read_tools(*tools, file);
    if (const auto list = environment->get("packages"))
      config.packages = read_packages(*list, file);
    if (const auto list = environment->get("components")) {
      if (list->items().size() > 1000) list->fail("lists more than 1000 folders");
      auto& named = config.components.emplace();
      for (const Field& item : list->items()) named.emplace(folder_in(item), source_of(item, file));
    }
    if (const auto base = environment->get("base")) config.base = image_name(*base);
    if (const auto fetch = environment->get("fetch")) config.fetch = read_fetch(*fetch, file);
    if (const auto python = environment->get("python")) {
      python->allow_keys({"requirements", "packages", "groups"});
      if (const auto files = python->get("requirements"))
        config.python_requirements = relative_paths(*files);
      config.python_packages = names_in(python->get("packages"), ecosystems::python::is_package,
                                        "a package's name, or a folder such as .[test]");
      config.python_groups =
          names_in(python->get("groups"), ecosystems::python::is_group, "a group's name");
    }
    if (const auto node = environment->get("node")) {
      node->allow_keys({"packages"});
      config.node_packages =
          names_in(node->get("packages"), ecosystems::node::is_package, "a package's name");
    }
  }
  std::vector<Service> services;
  if (const auto map = root.get("services")) services = read_services(*map, file);
  if (const auto verification = root.get("verification")) {
    for (const Field& profile : verification->settings())
      config.profiles.push_back(read_profile(profile, services, file));
  }
  if (const auto checks = root.get("checks")) config.checks = read_checks(*checks);
  return config;
}

}  // namespace cordon::project
