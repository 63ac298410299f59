#include "services/readiness.hpp"

#include <cctype>

#include "base/text/strings.hpp"

namespace cordon::services {
namespace {

/// Their images also expose a lower port, which is for the cluster or stays closed: RabbitMQ,
/// Cassandra, Kafka, Neo4j, Consul, LocalStack and CockroachDB.
constexpr std::uint16_t ports_for_clients[] = {5672, 9042, 9092, 7687, 8500, 4566, 26257};

bool names_port(const std::string& text, const std::string& service, std::uint16_t port) {
  std::string spaced = text;
  for (char& c : spaced) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && !contains("._-:", {&c, 1})) c = ' ';
  }
  const auto words = split(spaced, ' ');
  if (words.size() == 2 && text.ends_with(cat("PORT=", port))) return true;
  return any_of(words, [&](std::string_view word) {
    return is_one_of(word,
                     {cat(service, ':', port), cat("localhost:", port), cat("127.0.0.1:", port)});
  });
}

/// Of those that the image exposes.
std::vector<std::uint16_t> ports_in_use(const std::string& service,
                                        const std::vector<std::uint16_t>& exposed,
                                        const std::vector<std::string>& texts) {
  std::vector<std::uint16_t> named = exposed;
  std::erase_if(named, [&](std::uint16_t port) {
    return none_of(texts, [&](const std::string& text) { return names_port(text, service, port); });
  });
  if (!named.empty() || exposed.empty()) return named;
  for (const std::uint16_t port : ports_for_clients) {
    if (has_item(exposed, port)) return {port};
  }
  return {exposed.front()};
}

}  // namespace

std::vector<std::string> texts_of(const project::Profile& profile, const Environment& env) {
  std::vector<std::string> texts = mapped(profile.steps(), &project::Command::run);
  const auto add = [&](const Environment& variables) {
    for (const auto& [name, value] : variables) texts.push_back(cat(name, '=', value));
  };
  add(env);
  for (const project::Command& step : profile.steps()) add(step.request().env);
  return texts;
}

Readiness readiness_of(const project::Service& service, const policy::ImageFacts& image,
                       const std::vector<std::string>& texts) {
  constexpr std::chrono::milliseconds usual_timeout = std::chrono::minutes(1);
  Readiness made{.command = service.ready_command,
                 .command_name = "ready command",
                 .timeout = service.ready_timeout.value_or(usual_timeout)};
  made.each_try = made.timeout;
  if (service.ready_port) {
    made.ports = {*service.ready_port};
    return made;
  }
  if (made.command.empty() && image.health_check) {
    made.command = image.health_check->argv;
    made.command_name = "image's HEALTHCHECK";
    made.each_try = image.health_check->timeout;
    made.timeout =
        service.ready_timeout.value_or(std::max(usual_timeout, image.health_check->patience));
  }
  (made.command.empty() ? made.ports : made.likely_ports) =
      ports_in_use(service.name, image.ports, texts);
  return made;
}

}  // namespace cordon::services
