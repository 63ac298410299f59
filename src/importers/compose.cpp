// Compose files, merged as `docker compose` would.
#include <set>

#include "importers/containers.hpp"
#include "project/files.hpp"

namespace cordon::importers {
namespace {

Words usual_files(Reading& reading, const std::string& folder) {
  const Words there = reading.list(folder);
  Words found;
  for (const char* part : {"", ".override"}) {
    for (const char* name :
         {"compose{}.yaml", "compose{}.yml", "docker-compose{}.yaml", "docker-compose{}.yml"}) {
      const std::string file = replace_all(name, "{}", part);
      if (!has_item(there, child_path(folder, file))) continue;
      found.push_back(file);
      break;
    }
  }
  return found;
}

/// A file of NAME=VALUE lines. One that git does not track is hidden, and then has none.
Environment variables_of_file(Reading& reading, const std::string& path) {
  if (!has_item(reading.list(folder_of(path)), path)) return {};
  const std::string text = reading.text(path);
  Value lines = document::array();
  for (const auto line : split(text, '\n')) lines.push(trim(line.substr(0, line.find(" #"))));
  Environment env = variables_in(lines);
  for (auto& [name, value] : env) {
    if (value.size() > 1 && contains("'\"", value.substr(0, 1)) && value.back() == value[0])
      value = value.substr(1, value.size() - 2);
  }
  return env;
}

struct Described {
  Container container;
  Words needs;
  bool is_built = false;
  bool needs_a_profile = false;
};

class ComposeReader {
 public:
  ComposeReader(Reading& reading, Environment env) : reading_(reading), env_(std::move(env)) {}

  void add_file(const std::string& file, int depth) {
    check(depth);
    env_.merge(variables_of_file(reading_, child_path(folder_of(file), ".env")));
    const Value& whole = reading_.yaml(file);
    for (const Value& included : whole["include"].items()) {
      for (const Value* path :
           one_or_more(included.members().empty() ? included : included["path"]))
        add_file(project::path_from(folder_of(file), path->text()), depth + 1);
    }
    for (const auto& [name, given] : whole["services"].members()) {
      if (!services.contains(name)) order.push_back(name);
      Described& one = services[name];
      one.container.name = name;
      if (one.container.source.empty()) one.container.source = source_of(file, given);
      merge(one, file, given, depth);
    }
  }

  std::map<std::string, Described> services;
  Words order;

 private:
  void check(int depth) {
    reading_.spend(1000);
    if (depth > Reading::deepest_include)
      throw document::Invalid(
          cat("files or services use each other more than ", depth - 1, " deep"));
  }

  /// One that is not set may be a password, which the service then makes up.
  Value filled(const Value& value) {
    reading_.spend(value.text().size());
    if (value.kind() == Value::Kind::array)
      return mapped(value.items(), [this](const Value& item) { return filled(item); });
    Value made = value.is_null() ? Value() : Value(with_variables(value.text(), env_, unknown));
    reading_.spend(made);
    return made;
  }

  void merge(Described& one, const std::string& file, const Value& given, int depth) {
    check(depth);
    reading_.spend(given);
    const Value& base = given["extends"];
    if (!base.is_null()) {
      const std::string other =
          base["file"].is_null() ? file : project::path_from(folder_of(file), base["file"].text());
      merge(one, other, reading_.yaml(other)["services"][base.text() + base["service"].text()],
            depth + 1);
    }
    for (const auto& [key, written] : given.members()) {
      const bool replaces =
          written.find("!reset") != nullptr || written.find("!override") != nullptr;
      if (replaces && key == "ports") one.container.ports.clear();
      if (replaces && key == "environment") one.container.env.clear();
      if (replaces && key == "depends_on") one.needs.clear();
      take(one, file, key, replaces ? written["!override"] : written);
    }
  }

  void take(Described& one, const std::string& file, const std::string& key, const Value& value) {
    Container& container = one.container;
    if (key == "image") container.image = filled(value).text();
    if (key == "build") one.is_built = !value.is_null();
    if (key == "command") container.command = filled(value);
    if (key == "entrypoint") container.entrypoint = filled(value);
    if (key == "profiles") one.needs_a_profile = !value.items().empty();
    if (key == "healthcheck") container.health_check = check_in(filled(value["test"]));
    if (key == "depends_on") {
      append(one.needs, mapped(value.items(), &Value::text));
      append(one.needs, mapped(value.members(), &document::Member::key));
    }
    if (key == "environment") {
      for (const auto& [name, text] : variables_in(value))
        container.env[name] = filled(text).text();
    }
    for (const Value* item : one_or_more(value)) {
      if (key == "env_file")
        container.env.merge(variables_of_file(
            reading_, project::path_from(folder_of(file), item->text() + (*item)["path"].text())));
      if (key == "ports")
        container.ports.push_back(item->members().empty() ? filled(*item).text()
                                                          : cat(filled((*item)["published"]).text(),
                                                                ":", (*item)["target"].text()));
      // A folder for its data would start empty anyway.
      const std::string mount = item->text() + (*item)["source"].text() + (*item)["target"].text();
      if (key == "volumes" && mount.starts_with('.') && !contains_any(mount, {"/var/lib", "data"}))
        container.has_own_files = true;
    }
  }

  static Words check_in(const Value& test) {
    const Words words = mapped(test.items(), &Value::text);
    if (words.size() < 2) return test.text().empty() ? Words() : shell(test.text()).argv;
    return words[0] == "CMD-SHELL" ? shell(words[1]).argv : Words(words.begin() + 1, words.end());
  }

  Reading& reading_;
  Environment env_;
};

}  // namespace

void add_compose_services(Run& run, Reading& reading, const std::string& folder, Words files,
                          Words wanted, const Environment& env) {
  if (files.empty()) files = usual_files(reading, folder);
  ComposeReader reader(reading, env);
  for (const std::string& file : files) reader.add_file(project::path_from(folder, file), 0);
  if (wanted.empty()) {
    wanted = reader.order;
    std::erase_if(wanted, [&](const auto& name) { return reader.services[name].needs_a_profile; });
  }
  std::set<std::string> seen;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const auto found = reader.services.find(wanted[i]);
    if (found == reader.services.end() || !seen.insert(found->first).second) continue;
    const Described& one = found->second;
    append(wanted, one.needs);
    if (one.is_built) {
      run.left_out.push_back(
          {"the service " + found->first, one.container.source, "Cordon builds no image", true});
    } else {
      add_service(run, one.container);
    }
  }
}

}  // namespace cordon::importers
