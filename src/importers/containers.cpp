#include "importers/containers.hpp"

#include "base/text/utf8.hpp"
#include "base/text/version.hpp"
#include "ecosystems/purpose.hpp"
#include "ecosystems/shell.hpp"
#include "ecosystems/tools.hpp"
#include "policy/validate.hpp"
#include "project/services.hpp"

namespace cordon::importers {
namespace {

/// What stands in for a secret of a service's, which guards nothing here.
constexpr std::string_view any_password = "test";

struct Server {
  Words names;  ///< The first is that of its official image, and of its scheme.
  std::string port;
  Words writable;             ///< What that image writes to besides its volumes.
  std::string port_variable;  ///< Without one, it takes --port.
  std::string password_variable;
};

const Server* server_named(std::string_view name) {
  static const std::vector<Server> servers{
      {{"postgres", "postgis", "pgvector", "timescaledb"},
       "5432",
       {"/var/run/postgresql"},
       "PGPORT",
       "POSTGRES_PASSWORD"},
      {{"mysql"},
       "3306",
       {"/var/run/mysqld", "/var/lib/mysql-files"},
       "MYSQL_TCP_PORT",
       "MYSQL_ROOT_PASSWORD"},
      {{"mariadb"}, "3306", {"/run/mysqld"}, "MYSQL_TCP_PORT", "MARIADB_ROOT_PASSWORD"},
      {{"redis", "valkey"}, "6379", {"/data"}},
      {{"mongo"}, "27017"}};
  for (const Server& server : servers) {
    if (any_of(server.names, [&](const std::string& one) { return contains(name, one); }))
      return &server;
  }
  return nullptr;
}

std::string without_tag(const std::string& image) {
  return image.substr(0, image.find_first_of(":@", image.rfind('/') + 1));
}

/// Podman does not assume Docker Hub. A tag that is not known is left to the image's default.
std::string full_name(std::string image) {
  if (!is_known(image) || image.ends_with(':')) image = without_tag(image);
  const std::string first = image.substr(0, image.find('/'));
  if (first == image) return "docker.io/library/" + image;
  return contains_any(first, {".", ":"}) || first == "localhost" ? image : "docker.io/" + image;
}

std::string filled(const std::string& text) {
  return replace_all(replace_all(text, secret, any_password), unknown, any_password);
}

Words words_in(const Value& command) {
  Words words = mapped(command.items(), &Value::text);
  for (const ecosystems::Segment& segment : ecosystems::read_segments(command.text()))
    append(words, mapped(segment.words, &ecosystems::ShellWord::text));
  return mapped(words, filled);
}

/// All share one loopback, so a server must itself listen where its clients expect it.
void move_port(Run& run, project::Service& service, const Server* server,
               const std::string& ports) {
  const std::string plain = ports.substr(0, ports.find('/'));
  const auto numbers = split(plain, ':');
  if (numbers.size() < 2 || numbers.back() == numbers[numbers.size() - 2]) return;
  const std::string outer(numbers[numbers.size() - 2]);
  const auto port = to_number<std::uint16_t>(outer);
  if (port.value_or(0) == 0) return;
  if (server == nullptr || server->port != numbers.back())
    return run.left_out.push_back({cat("the port ", outer, " of ", service.name), service.source,
                                   cat("the service listens at ", numbers.back()), true});
  service.ready_port = port;
  if (server->port_variable.empty()) {
    append(service.arguments, {"--port", outer});
    service.ready_command.clear();
  } else {
    service.env[server->port_variable] = outer;
  }
}

}  // namespace

void Container::take_options(const std::string& options) {
  const Words words = words_in(replace_all(options, "\n", " "));
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto equals = words[i].starts_with("--") ? words[i].find('=') : std::string::npos;
    const std::string option = words[i].substr(0, equals);
    const std::string value = equals != std::string::npos ? words[i].substr(equals + 1)
                              : i + 1 < words.size()      ? words[i + 1]
                                                          : "";
    if (option == "--health-cmd") health_check = shell(value).argv;
    if (option == "--entrypoint") entrypoint = value;
    if (is_one_of(option, {"-p", "--publish"})) ports.push_back(value);
    if (is_one_of(option, {"-e", "--env"})) env.merge(variables_in(document::array({value})));
    if (is_one_of(option, {"-v", "--volume"})) has_own_files = true;
  }
}

void add_service(Run& run, const Container& container) {
  project::Service service{.name = replace_all(lowercase(container.name), ".", "-"),
                           .image = full_name(container.image),
                           .arguments = words_in(container.command),
                           .ready_command = mapped(container.health_check, filled),
                           .source = container.source};
  if (any_of(run.services, [&](const auto& other) { return other.name == service.name; })) return;
  if (!container.entrypoint.is_null()) service.entrypoint = words_in(container.entrypoint);
  for (const auto& [name, value] : container.env) {
    if (!value.empty()) service.env[name] = filled(value);
  }
  const Server* server = server_named(base_name(without_tag(*service.image)));
  if (server != nullptr) service.writable = server->writable;
  for (const std::string& ports : container.ports) move_port(run, service, server, ports);
  const auto takes_its_port = [&](const project::Service& other) {
    return without_tag(other.image.value_or("")) == without_tag(*service.image) &&
           other.ready_port == service.ready_port && other.arguments == service.arguments;
  };
  const char* obstacle = policy::image_name_problem(*service.image) ? "its image is not known"
                         : !project::is_service_name(service.name) || service.name.starts_with("x-")
                             ? "its name is no host name"
                         : any_of(run.services, takes_its_port) ? "another service has its port"
                         : run.services.size() >= Policy().max_services ? "there are too many"
                                                                        : nullptr;
  const std::string what = "the service " + container.name;
  if (obstacle != nullptr) return run.left_out.push_back({what, service.source, obstacle, true});
  if (container.has_own_files)
    run.left_out.push_back({"the mounts of " + what, service.source, "a service gets none", true});
  run.services.push_back(std::move(service));
}

bool add_server(Run& run, const std::string& action, const Value& inputs,
                const std::string& source) {
  const Server* server = server_named(base_name(action));
  if (server == nullptr) return false;
  Container made{.name = server->names[0], .image = server->names[0], .source = source};
  Environment given;
  for (const auto& [key, value] : inputs.members()) {
    const Words words = ecosystems::words_in(key);
    if (!words.empty() && is_known(value.text())) given[words.back()] = value.text();
  }
  const std::string port = given.contains("port") ? given["port"] : server->port;
  if (made.name == "redis") {
    // Such an action also installs the programs, and Debian's need no image.
    run.packages.emplace("redis-server", source);
    if (none_of(run.services, [&](const auto& other) { return other.name == made.name; }))
      run.services.push_back({.name = made.name,
                              .arguments = {"redis-server", "--dir", "/tmp", "--port", port},
                              .ready_port = to_number<std::uint16_t>(port),
                              .source = source});
    return true;
  }
  if (!given["version"].empty()) made.image += ":" + given["version"];
  made.ports = {cat(port, ":", server->port)};
  if (made.name == "postgres") {
    made.env = {{"POSTGRES_USER", given["user"] + given["username"]},
                {"POSTGRES_DB", given["db"] + given["database"]},
                {"POSTGRES_HOST_AUTH_METHOD", "trust"}};
  } else if (!server->password_variable.empty()) {
    made.env = {{server->password_variable, given["password"]},
                {"MYSQL_DATABASE", given["database"]},
                {"MYSQL_ALLOW_EMPTY_PASSWORD", "yes"}};
  }
  add_service(run, made);
  return true;
}

void take_image(Run& run, const std::string& image, const std::string& source) {
  const std::string repository = without_tag(image);
  const std::string name(base_name(repository));
  const std::string tag = image.substr(repository.size(), image.find('@') - repository.size());
  const bool is_official =
      full_name(repository) == "docker.io/library/" + name ||
      contains_any(repository, {"cimg/", "circleci/", "devcontainers/", "/library/"});
  const auto* tool = ecosystems::installable(name.substr(name.rfind('-') + 1));
  if (is_one_of(name, {"eclipse-temurin", "amazoncorretto"}))
    tool = ecosystems::installable("java");
  const bool is_a_base =
      is_one_of(name, {"debian", "ubuntu", "buildpack-deps", "base", "universal", "cpp"});
  if (is_known(repository) && !policy::image_name_problem(full_name(image)) &&
      !(is_official && (tool != nullptr || is_a_base))) {
    run.image = full_name(image);
    return;
  }
  run.left_out.push_back({"the image " + image, source, "the usual base has its tools"});
  if (tool == nullptr || tool->name == "gcc") return;
  // The numbers in "3.9-eclipse-temurin-21" are two tools', and in a devcontainer's "1-3.12" the
  // first is the image's own.
  Words numbers;
  for (const auto part : split(std::string_view(tag).substr(tag.empty() ? 0 : 1), '-')) {
    const auto number = part.starts_with("jdk") ? part.substr(3) : part;
    if (!number.empty() && number.find_first_not_of("0123456789.") == std::string_view::npos)
      numbers.emplace_back(number);
  }
  if (contains(repository, "devcontainers/") && numbers.size() > 1) numbers.erase(numbers.begin());
  if (has_item(tool->needs, "java") && numbers.size() > 1)
    run.tools.push_back({"java", numbers.back(), source});
  run.tools.push_back({tool->name, numbers.empty() ? "" : numbers[0], source});
}

Words signs_of(const project::Service& service) {
  const Server* server = server_named(base_name(without_tag(service.image.value_or(""))));
  Words signs{cat("//", service.name, ":"), cat("@", service.name, ":")};
  if (service.ready_port) signs.push_back(cat(":", *service.ready_port));
  if (server != nullptr) append(signs, {cat(":", server->port), cat("=", server->port)});
  return signs;
}

}  // namespace cordon::importers
