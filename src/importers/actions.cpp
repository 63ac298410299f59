#include "importers/actions.hpp"

#include "ecosystems/purpose.hpp"
#include "ecosystems/tools.hpp"
#include "importers/containers.hpp"
#include "importers/matrix.hpp"

namespace cordon::importers {
namespace {

/// Null if it has none of them.
const Value& first_input(const Action& action, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (!action.inputs[name].text().empty()) return action.inputs[name];
  }
  return action.inputs[""];
}

/// As for "actions/setup-node" and "dtolnay/rust-toolchain", but not "mozilla/rust-cache".
const ecosystems::Installable* tool_set_up_by(const Action& action) {
  const Words words = ecosystems::words_in(action.name().substr(action.name().find('/') + 1));
  if (has_item(words, "rustup") || words == Words{"toolchain"})
    return ecosystems::installable("rust");
  const ecosystems::Installable* found = nullptr;
  for (const std::string& word : words) {
    if (is_one_of(word, {"setup", "install", "get", "gha", "action", "actions", "toolchain"}))
      continue;
    if (found != nullptr || ecosystems::installable(word) == nullptr) return nullptr;
    found = ecosystems::installable(word);
  }
  // The base's own compiler suits its libraries.
  return found != nullptr && is_one_of(found->name, {"gcc", "clang"}) ? nullptr : found;
}

/// Of several, the last one is on PATH.
std::string last_line(const std::string& text) {
  const auto lines = split(text, '\n');
  return lines.empty() ? "" : std::string(trim(lines.back()));
}

/// Returns whether the action is only for that.
bool add_tools(Run& run, const Action& action, Reading& reading) {
  const ecosystems::Installable* own = tool_set_up_by(action);
  const std::size_t before = run.tools.size();
  const auto add = [&](const std::string& name, const std::string& version, const Value& place) {
    run.tools.push_back({name, is_known(version) ? version : "",
                         cat(action.file, ":", place.line > 0 ? place.line : action.line)});
  };
  for (const auto& [key, value] : action.inputs.members()) {
    const Words words = ecosystems::words_in(key);
    const auto* tool = words.size() > 1 && words[1] == "version" ? ecosystems::installable(words[0])
                       : is_one_of(key, {"version", "toolchain"}) ? own
                                                                  : nullptr;
    if (tool == nullptr || value.text().empty()) continue;
    if (words.size() < 3) add(tool->name, last_line(value.text()), value);
    // A manifest, or a file for several tools, is read in any case.
    const std::string file = words.back() == "file" ? reading.text(value.text()) : "";
    if (!file.empty() && !contains_any(trim(file), {" ", "\n"}))
      add(tool->name, last_line(file), value);
  }
  if (own != nullptr && run.tools.size() == before) {
    const std::string ref = action.uses.substr(action.uses.find('@') + 1);
    const bool is_a_version =
        own->name == "rust" &&
        (ref.starts_with("1.") || is_one_of(ref, {"stable", "beta", "nightly"}));
    add(own->name, is_a_version ? ref : "", {});
  }
  return own != nullptr;
}

/// As for a retry, or a virtual display.
std::string script_of(const Action& action, const Value& given) {
  if (base_name(action.name()) == "cargo")
    return cat("cargo ", given.text(), " ", action.inputs["args"].text());
  const bool is_one_word = !contains(trim(given.text()), " ") && !contains(given.text(), "/");
  return is_one_word ? "" : given.text();
}

const char* why_left_out(const Action& action) {
  const std::string name = action.name();
  if (action.is_the_checkout()) return "the sandbox has a copy of the repository";
  if (contains(name, "cache")) return "Cordon keeps its own caches";
  if (contains_any(name, {"upload", "codecov", "coveralls", "release", "publish", "deploy"}))
    return "it sends something away";
  if (!is_known(join(mapped(values_of(action.inputs), &Values::value_type::second), "")))
    return "it needs a secret, or a value that only the service has";
  return "no action's code is run";
}

}  // namespace

std::string Action::name() const {
  return lowercase(uses.substr(0, uses.find('@')));
}

bool Action::is_the_checkout() const {
  const std::string& repository = inputs["repository"].text();
  return base_name(name()) == "checkout" && (repository.empty() || !is_known(repository));
}

std::string Action::folder() const {
  return first_input(*this, {"working-directory", "working_directory", "workdir", "dir"}).text();
}

void add_action(Run& run, const Action& action, Step step, Reading& reading) {
  const std::string name = action.name();
  const std::string source = cat(action.file, ":", action.line);
  if (add_tools(run, action, reading) || add_server(run, name, action.inputs, source)) return;
  const Value& packages = action.inputs["packages"];
  if (contains(name, "apt") && !packages.text().empty()) {
    step.run = "apt-get install " + replace_all(packages.text(), "\n", " ");
    return run.add_script(action.file, packages, std::move(step));
  }
  const Value& script = first_input(action, {"run", "command", "commands"});
  if (step.run = script_of(action, script); !step.run.empty()) {
    run.is_foreign = run.is_foreign || contains_any(name, {"vm", "arch", "docker", "platform"});
    return run.add_script(action.file, script, std::move(step));
  }
  if (action.is_the_checkout() && !is_one_of(action.inputs["submodules"].text(), {"", "false"}))
    run.submodules_source = source;
  const bool brings_a_build = contains(name, "download-artifact");
  run.lacks_a_build = run.lacks_a_build || brings_a_build;
  const bool brings_files = brings_a_build || contains_any(name, {"vcpkg", "conan"}) ||
                            (base_name(name) == "checkout" && !action.is_the_checkout());
  step.left_out = {name, source, brings_files ? "it needs the network" : why_left_out(action),
                   brings_files};
  step.inputs = first_input(action, {"tool", "tools", "crate", "repo", "bins"}).text();
  run.add_script(action.file, {}, std::move(step));
}

}  // namespace cordon::importers
