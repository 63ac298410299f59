// The environment in which Hatch tests, from hatch.toml or pyproject.toml.
#include "ecosystems/python/task.hpp"

namespace cordon::ecosystems::python {
namespace {

std::string substitution(const std::string& name, const std::string& rest) {
  if (name == "args") return rest;
  return name == "root" && rest != "uri" ? std::string(Task::root) : usual_substitution(name, rest);
}

/// One text, or a list of them.
Words texts_of(const document::Value& value) {
  if (value.items().empty()) return value.text().empty() ? Words() : Words{value.text()};
  return mapped(value.items(), &document::Value::text);
}

class HatchEnvironment {
 public:
  HatchEnvironment(const document::Value& all, const std::string& name) {
    // Each has what its template has, but Hatch's own for tests starts from nothing.
    for (std::string next = name; all.find(next) != nullptr && chain_.size() < 10;) {
      const document::Value& one = *chain_.emplace_back(all.find(next));
      if (is_one_of(next, {"default", "hatch-test"}) || one["detached"].is_true()) break;
      const std::string parent = one["template"].is_null() ? "default" : one["template"].text();
      if (parent == next) break;
      next = parent;
    }
  }

  Words list(const char* key) const {
    for (const document::Value* one : chain_) {
      if (one->find(key) == nullptr) continue;
      return mapped(texts_of((*one)[key]),
                    [](const std::string& text) { return substituted(text, substitution); });
    }
    return {};
  }

  Environment variables() const {
    Environment env;
    for (const document::Value* one : chain_) {
      for (const auto& [name, value] : (*one)["env-vars"].members())
        env.emplace(name, substituted(value.text(), substitution));
    }
    return env;
  }

  /// A line that starts with the name of another script stands for that.
  std::vector<Words> commands_of(const std::string& script, const std::string& arguments = {}) {
    const auto own = std::find_if(chain_.begin(), chain_.end(), [&](const document::Value* one) {
      return (*one)["scripts"].find(script) != nullptr;
    });
    if (own == chain_.end() || has_item(open_, script) || ++expansions_ > 100) return {};
    open_.push_back(script);
    const auto lookup = [&](const std::string& name, const std::string& rest) {
      return name == "args" && !arguments.empty() ? arguments : substitution(name, rest);
    };
    std::vector<Words> commands;
    for (const std::string& text : texts_of((**own)["scripts"][script])) {
      for (const std::string& part :
           words_of(replace_all(substituted(text, lookup), "&&", "\n"), '\n')) {
        const std::string_view line = trim(part);
        const std::string first(line.substr(0, line.find(' ')));
        std::vector<Words> inner = commands_of(first, std::string(trim(line.substr(first.size()))));
        if (inner.empty()) inner = {split_command(line)};
        // A shell would do more with these than pass them on.
        if (contains_any(line, {"|", ";", ">", "$", "`", "*"}) || contains(first, "="))
          inner.back().emplace_back(Task::unknown);
        append(commands, inner);
      }
    }
    open_.pop_back();
    return commands;
  }

 private:
  std::vector<const document::Value*> chain_;
  Words open_;
  int expansions_ = 0;
};

}  // namespace

std::optional<Task> hatch_task(const Files& files) {
  const document::Value own_file = files.toml("hatch.toml");
  const document::Value all =
      (own_file["envs"].is_null() ? files.toml("pyproject.toml")["tool"]["hatch"]
                                  : own_file)["envs"];
  for (const std::string name : {"hatch-test", "test", "tests", "default"}) {
    if (all.find(name) == nullptr) continue;
    HatchEnvironment environment(all, name);
    Task made{.source = own_file["envs"].is_null() ? "pyproject.toml" : "hatch.toml",
              .env = environment.variables(),
              .requirements = environment.list("dependencies"),
              .extras = environment.list("features"),
              .groups = environment.list("dependency-groups")};
    append(made.requirements, environment.list("extra-dependencies"));
    for (const char* script : {"test", "tests", name == "default" ? "test" : "run", "cov"}) {
      if (made.commands.empty()) made.commands = environment.commands_of(script);
    }
    if (name == "hatch-test" && made.commands.empty()) {
      Words& words = made.commands.emplace_back(Words{"pytest"});
      append(words, environment.list("extra-args"));
      append(words, environment.list("default-args"));
    }
    // Of what Hatch installs by itself, tests can count on these.
    if (name == "hatch-test" && all[name].find("dependencies") == nullptr)
      append(made.requirements, {"pytest", "pytest-mock", "pytest-rerunfailures", "pytest-xdist"});
    if (!made.commands.empty()) return made;
  }
  return std::nullopt;
}

}  // namespace cordon::ecosystems::python
