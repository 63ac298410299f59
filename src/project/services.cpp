#include "project/services.hpp"

#include "base/model/variables.hpp"
#include "policy/facts.hpp"
#include "policy/hosts.hpp"
#include "project/config_fields.hpp"

namespace cordon::project {
namespace {

constexpr std::size_t most_writable = 20;

bool is_list(const Field& field) {
  return field.value().kind() == document::Value::Kind::array;
}

std::vector<std::string> argv_in(const Field& field) {
  const Request request = is_list(field) ? Request{.argv = field.texts()} : shell(field.text());
  check_executable(field, request);
  return request.argv;
}

std::vector<std::string> writable_folders(const Field& list) {
  if (list.items().size() > most_writable)
    list.fail(cat("lists more than ", most_writable, " paths"));
  std::vector<std::string> folders;
  for (const Field& item : list.items()) {
    const std::string given = item.text();
    const std::string path = policy::normal_target(given);
    if (!given.starts_with('/') || given.size() > 1024 || has_control_character(given) ||
        contains_any(given, {":", ",", "\""}) || given != trim(given))
      item.fail(cat(quote(given), " is not an absolute path without a colon, comma or quote"));
    if (is_one_of(path, {"/tmp", policy::inside::home})) continue;
    if (!policy::may_be_writable_folder(path))
      item.fail(cat(quote(given), " would cover a part of the sandbox or the workspace"));
    folders.push_back(path);
  }
  return folders;
}

void read_readiness(const Field& field, Service& service) {
  field.allow_keys({"port", "command", "timeout"});
  if (const auto port = field.get("port")) service.ready_port = port->integer(1, 65535);
  if (const auto command = field.get("command")) service.ready_command = argv_in(*command);
  if (const auto timeout = field.get("timeout")) service.ready_timeout = timeout->duration();
}

Service read_service(const Field& field) {
  if (!is_service_name(field.key()))
    field.fail("a service's name is a host name of lower-case letters, digits, - and _");
  if (field.value().find("ports") != nullptr)
    field.fail("'ports' is not needed: the commands reach each port of a service at localhost");
  field.allow_keys({"image", "entrypoint", "command", "env", "writable", "ready", "workspace"});
  Service service{.name = field.key()};
  if (const auto image = field.get("image")) service.image = image_name(*image);
  if (const auto entrypoint = field.get("entrypoint")) {
    service.entrypoint = entrypoint->texts();
    if (!entrypoint->items().empty()) argv_in(*entrypoint);
  }
  const bool has_own_program = service.image.value_or(policy::host_image) != policy::host_image;
  if (const auto command = has_own_program ? field.get("command") : field.require("command")) {
    const auto argv = argv_in(*command);
    if (is_list(*command)) service.arguments = argv;
    if (!is_list(*command)) service.script = command->text();
  }
  if (const auto env = field.get("env")) service.env = variables(*env);
  if (const auto writable = field.get("writable")) service.writable = writable_folders(*writable);
  if (const auto ready = field.get("ready")) read_readiness(*ready, service);
  if (const auto workspace = field.get("workspace")) service.sees_workspace = workspace->boolean();
  return service;
}

/// One program with its arguments, however those are quoted or expanded.
bool is_simple_command(std::string_view script) {
  const auto first = script.substr(0, script.find(' '));
  if (contains(first, "=") && is_variable_name(first.substr(0, first.find('=')))) return false;
  char open = 0;
  for (std::size_t i = 0; i < script.size(); ++i) {
    const char c = script[i];
    if (c == '\\' && open != '\'') {
      ++i;
    } else if ((c == '\'' || c == '"') && (open == 0 || open == c)) {
      open = open == 0 ? c : '\0';
    } else if (open == 0 && contains(";&|\n", {&c, 1})) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool is_service_name(std::string_view name) {
  return name.size() <= 63 && !contains(name, ".") && policy::normal_host(name) == name &&
         !name.starts_with('-') && !name.ends_with('-') && !contains(name, ":") &&
         name != "localhost";
}

std::vector<Service> read_services(const Field& map, const std::string& file) {
  std::vector<Service> all;
  for (const Field& field : map.settings())
    all.emplace_back(read_service(field)).source = source_of(field, file);
  return all;
}

std::vector<Service> pick_services(const Field& list, const std::vector<Service>& all) {
  if (list.items().size() > 100) list.fail("lists more than 100 services");
  std::vector<Service> picked;
  for (const Field& item : list.items()) {
    const auto found = std::find_if(all.begin(), all.end(),
                                    [&](const Service& one) { return one.name == item.text(); });
    if (found == all.end())
      item.fail(cat("the file's 'services' do not define ", quote(item.text())));
    for (const Service& earlier : picked) {
      if (earlier.name == found->name) item.fail(cat(quote(earlier.name), " is listed twice"));
      if (earlier.ready_port && earlier.ready_port == found->ready_port)
        item.fail(cat(quote(earlier.name), " has port ", *earlier.ready_port,
                      " too, and they share one loopback; give one of them another"));
    }
    picked.push_back(*found);
  }
  return picked;
}

// An official image's entrypoint sets up its server only if the first argument names that server.
std::vector<std::string> argv_of(const Service& service, const std::vector<std::string>& entrypoint,
                                 const std::vector<std::string>& default_arguments) {
  std::vector<std::string> argv = entrypoint;
  std::string_view script = trim(service.script);
  if (script.starts_with("exec ") && !entrypoint.empty() && is_simple_command(script))
    script = trim(script.substr(5));
  if (script.empty()) {
    append(argv, service.arguments.empty() ? default_arguments : service.arguments);
  } else if (entrypoint.empty() || !is_simple_command(script)) {
    append(argv, shell(service.script).argv);
  } else if (script.find_first_of("\"'`\\$<>()*?[#~\t") == std::string_view::npos) {
    for (const auto word : split(script, ' ')) argv.emplace_back(word);  // It may have no shell.
  } else {
    argv = shell(cat("exec \"$@\" ", script)).argv;
    argv.emplace_back("sh");
    append(argv, entrypoint);
  }
  return argv;
}

}  // namespace cordon::project
