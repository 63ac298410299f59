#include "environment/ci/docker.hpp"

#include "environment/ci/shells.hpp"
#include "importers/containers.hpp"

namespace cordon::environment::ci {

bool add_services(importers::Run& run, importers::Reading& reading, const Call& call,
                  Environment env, const std::string& source) {
  Words words = without_wrappers(call.words);
  // A runner has these servers installed.
  if (words.size() == 3 && is_one_of(words[0], {"systemctl", "service"}) &&
      has_item(words, "start"))
    return importers::add_server(run, words[words[1] == "start" ? 2 : 1],
                                 document::object({{"password", "root"}}), source);
  if (words.size() > 1 && is_one_of(words[0], {"docker", "podman"}) && words[1] == "run" &&
      any_of(words, [](auto& word) {
        return is_one_of(word, {"-d", "--detach", "-dt", "-itd", "-dit"});
      })) {
    const Words rest = ecosystems::after_options(
        words, 2,
        {"-p", "--publish", "-e", "--env", "--name", "-v", "--volume", "--network", "--health-cmd",
         "--health-interval", "--health-timeout", "--health-retries", "--tmpfs", "--entrypoint"});
    if (rest.empty()) return false;
    const std::string name = Call{.words = words}.value_of("--name");
    importers::Container one{
        .name = name.empty() ? std::string(base_name(rest[0].substr(0, rest[0].find(':')))) : name,
        .image = rest[0],
        .source = source,
        .command = Words(rest.begin() + 1, rest.end())};
    one.take_options(text_of({words.begin(), words.end() - std::ssize(rest)}));
    return importers::add_service(run, one), true;
  }
  if (words.size() > 1 && words[1] == "compose") words.erase(words.begin());
  if (words.empty() || !words[0].ends_with("compose")) return false;
  const Words rest =
      ecosystems::plain_arguments(words, 1,
                                  {"-f", "--file", "-p", "--project-name", "--profile",
                                   "--env-file", "--wait-timeout", "-t", "--timeout", "--pull"});
  if (!rest.empty() && rest[0] == "up") {
    env.insert(run.env.begin(), run.env.end());
    importers::add_compose_services(run, reading, call.folder,
                                    ecosystems::values_of(words, {"-f", "--file"}),
                                    {rest.begin() + 1, rest.end()}, env);
  }
  return !rest.empty() && is_one_of(rest[0], {"up", "down", "logs", "ps", "pull", "stop"});
}

}  // namespace cordon::environment::ci
