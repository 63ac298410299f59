#include "importers/services.hpp"

#include "base/model/variables.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "policy/validate.hpp"
#include "project/services.hpp"
#include "project/write.hpp"

namespace cordon::importers {
namespace {

using document::Value;

/// Compose's ${NAME:-default} becomes its default. Empty if something else is left to fill in.
std::optional<std::string> literal(std::string text) {
  for (auto start = text.find("${"); start != std::string::npos; start = text.find("${", start)) {
    const auto end = text.find('}', start);
    const auto dash = text.find('-', start);
    if (end == std::string::npos || dash > end || text[start + 2] == '{') return std::nullopt;
    text.replace(start, end + 1 - start, text.substr(dash + 1, end - dash - 1));
  }
  if (contains(text, "$") || text.size() > 1024 || has_control_character(text)) return std::nullopt;
  return text;
}

/// Podman does not assume Docker Hub.
std::string full_name(const std::string& image) {
  const std::string first = image.substr(0, image.find('/'));
  if (first == image) return "docker.io/library/" + image;
  return contains_any(first, {".", ":"}) || first == "localhost" ? image : "docker.io/" + image;
}

/// What the official images write to besides their volumes.
std::string_view usual_writable(std::string_view image) {
  const auto name = base_name(image);
  if (contains_any(name, {"postgres", "postgis", "pgvector", "timescaledb"}))
    return "/var/run/postgresql";
  if (name.starts_with("mysql")) return "/var/run/mysqld, /var/lib/mysql-files";
  if (name.starts_with("mariadb")) return "/run/mysqld";
  return name.starts_with("redis") || name.starts_with("valkey") ? "/data" : "";
}

/// From a map, or a list of NAME=VALUE.
Environment variables_in(const Value& value) {
  Environment env;
  for (const auto& [name, given] : value.members()) env[name] = given.text();
  for (const Value& item : value.items()) {
    const auto equals = item.text().find('=');
    if (equals != std::string::npos)
      env[item.text().substr(0, equals)] = item.text().substr(equals + 1);
  }
  return env;
}

std::string command_in(const Value& command) {
  const auto words = mapped(command.items(), [](auto& word) { return shell_word(word.text()); });
  return literal(words.empty() ? std::string(trim(command.text())) : join(words, " ")).value_or("");
}

/// `images` are those that were seen so far.
bool add_service(FoundServices& found, std::set<std::string>& images, const std::string& name,
                 const Value& service) {
  const std::string& given = service.members().empty() ? service.text() : service["image"].text();
  // A tag that a workflow's matrix fills in is left to the image's default.
  const auto tag = given.find(":$");
  const std::string image =
      literal(given).value_or(tag == std::string::npos ? "" : given.substr(0, tag));
  if (!images.insert(image.substr(0, image.find(':'))).second)
    return false;  // It would need that one's port.
  if (policy::image_name_problem(image) || service.find("build") != nullptr ||
      !project::is_service_name(name) || name.starts_with("x-") ||
      found.names.size() == Policy().max_services || has_item(found.names, name))
    return false;
  found.names.push_back(name);
  std::string& yaml = found.yaml;
  yaml += cat("  ", name, ":\n    image: ", full_name(image), '\n');
  if (const std::string command = command_in(service["command"]); !command.empty())
    yaml += cat("    command: ", project::yaml_text(command), '\n');
  std::string env;
  for (const auto& [variable, value] :
       variables_in(service[service.find("env") != nullptr ? "env" : "environment"])) {
    // What came from a secret guards nothing here.
    if (is_variable_name(variable))
      env +=
          cat("      ", variable, ": ", document::serialize(literal(value).value_or("test")), '\n');
  }
  if (!env.empty()) yaml += "    env:\n" + env;
  if (const auto folders = usual_writable(image); !folders.empty())
    yaml += cat("    writable: [", folders, "]\n");
  return true;
}

/// Null unless it is a YAML file that can be read.
Value yaml_in(const project::Files& files, const std::string& path) {
  if (!path.ends_with(".yml") && !path.ends_with(".yaml")) return {};
  try {
    return document::parse_yaml(files.read(path, document::max_document).value_or(""));
  } catch (const document::Invalid&) {
    return {};
  }
}

}  // namespace

FoundServices find_services(const project::Files& files) {
  FoundServices found;
  std::set<std::string> images;
  const auto add_all = [&](const std::string& path, const Value& services) {
    for (const auto& [key, service] : services.members()) {
      if (add_service(found, images, replace_all(lowercase(key), ".", "-"), service) &&
          !has_item(found.sources, path))
        found.sources.push_back(path);
    }
  };
  // A workflow says what the tests need. A compose file may also hold what only people use.
  for (const std::string& path : files.list()) {
    if (!path.starts_with(".github/workflows/")) continue;
    const Value workflow = yaml_in(files, path);
    for (const auto& job : workflow["jobs"].members()) add_all(path, job.value["services"]);
  }
  for (const std::string& path : files.list()) {
    if (found.names.empty() &&
        (path.starts_with("compose.") || path.starts_with("docker-compose.")))
      add_all(path, yaml_in(files, path)["services"]);
  }
  if (!found.yaml.empty()) found.yaml.insert(0, "services:\n");
  return found;
}

}  // namespace cordon::importers
