// devcontainer.json: its image, features, variables, services and first commands.
#include "ecosystems/tools.hpp"
#include "importers/containers.hpp"
#include "policy/facts.hpp"
#include "project/files.hpp"

namespace cordon::importers {
namespace {

/// JSON's values have no line, so this is the first that names the key.
std::string place_of(const std::string& file, std::string_view text, const std::string& key) {
  const auto before = text.substr(0, text.find(cat('"', key, '"')));
  if (before.size() == text.size()) return file;
  return cat(file, ":", std::count(before.begin(), before.end(), '\n') + 1);
}

void add_features(Run& run, const std::string& file, const std::string& text,
                  const Value& features) {
  for (const auto& [name, options] : features.members()) {
    const std::string source = place_of(file, text, name);
    const auto last = base_name(name);
    const std::string version = options.text() + options["version"].text();
    if (const auto* tool = ecosystems::installable(last.substr(0, last.find_first_of(":@"))))
      run.tools.push_back({tool->name, version, source});
    else
      run.left_out.push_back({name, source, "no feature's code is run"});
    if (run.tools.size() + run.left_out.size() > 100)
      throw document::Invalid("more than 100 features");
  }
}

}  // namespace

std::optional<Run> read_devcontainer(Reading& reading) {
  std::string file = ".devcontainer/devcontainer.json";
  std::string text = reading.text(file);
  if (text.empty()) text = reading.text(file = ".devcontainer.json");
  if (text.empty()) return std::nullopt;
  Run run;
  const bool is_read = reading.attempt(file, [&] {
    const Value settings =
        document::parse(text, document::Comments::allow, document::Duplicates::keep);
    add_features(run, file, text, settings["features"]);
    if (!settings["image"].text().empty())
      take_image(run, settings["image"].text(), place_of(file, text, "image"));
    for (const char* key : {"containerEnv", "remoteEnv"}) {
      for (const auto& [name, value] : variables_in(settings[key])) {
        run.env[name] = with_variables(
            value, {{"containerWorkspaceFolder", policy::inside::workspace}}, unknown);
        run.env_source = place_of(file, text, key);
      }
    }
    const Words files = mapped(one_or_more(settings["dockerComposeFile"]), &Value::text);
    if (!files.empty())
      add_compose_services(run, reading, folder_of(file), files,
                           mapped(settings["runServices"].items(), &Value::text), {});
    // That one is for people to work in, and is not needed.
    std::erase_if(run.services,
                  [&](const auto& one) { return one.name == settings["service"].text(); });
    for (LeftOut& one : run.left_out) one.may_matter = false;
    for (const char* key : {"onCreateCommand", "updateContentCommand", "postCreateCommand"}) {
      const std::string place = place_of(file, text, key);
      if (!settings[key].text().empty())
        run.steps.push_back({.file = file,
                             .line = to_number<int>(place.substr(place.rfind(':') + 1)).value_or(1),
                             .run = settings[key].text()});
    }
  });
  return is_read ? std::optional(std::move(run)) : std::nullopt;
}

}  // namespace cordon::importers
