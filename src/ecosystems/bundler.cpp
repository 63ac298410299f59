// Ruby's Bundler. A Gemfile is a program, so only what it plainly says is read here.
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::bundler {
namespace {

Words quoted_in(std::string_view line) {
  Words found;
  for (auto start = line.find_first_of("\"'#");
       start != std::string_view::npos && line[start] != '#'; start = line.find_first_of("\"'#")) {
    const auto end = line.find(line[start], start + 1);
    if (end == std::string_view::npos) break;
    found.emplace_back(line.substr(start + 1, end - start - 1));
    line.remove_prefix(end + 1);
  }
  return found;
}

/// The strings of each line whose first word ends with `method`.
std::vector<Words> arguments_of(std::string_view text, std::string_view method) {
  std::vector<Words> all;
  for (const auto whole : split(text, '\n')) {
    const auto line = trim(whole);
    const auto word = line.substr(0, line.find_first_of(" (="));
    const bool is_it = word == method || (contains(word, ".") && word.ends_with(method));
    if (is_it && !quoted_in(line).empty()) all.push_back(quoted_in(line));
  }
  return all;
}

Words gemspecs(const Files& files) {
  Words paths = files.list();
  std::erase_if(paths, [](const std::string& path) { return !path.ends_with(".gemspec"); });
  return paths;
}

/// Its versions by each gem's name. Without a lockfile, what is declared, with no versions.
std::map<std::string, Words> wanted_gems(const Files& files) {
  std::map<std::string, Words> gems;
  const std::string lock = files.text("Gemfile.lock");
  bool is_from_a_registry = false;
  for (const auto line : split(lock, '\n')) {
    if (!line.starts_with(' ')) is_from_a_registry = line == "GEM";
    const auto words = split(line, ' ');
    if (is_from_a_registry && line.find_first_not_of(' ') == 4 && words.size() == 2)
      gems[std::string(words[0])].push_back(find_version(words[1]));
  }
  if (!lock.empty()) return gems;
  for (const Words& arguments : arguments_of(files.text("Gemfile"), "gem")) gems[arguments[0]];
  for (const std::string& path : gemspecs(files)) {
    for (const Words& arguments :
         arguments_of(contains(path, "/") ? "" : files.text(path), "_dependency"))
      gems[arguments[0]];
  }
  return gems;
}

/// As in "ruby-3.3.1" and "3.1.4p223". Its "~>" is Python's "~=".
std::string respell(const std::string& written) {
  const std::string version = written.starts_with("ruby-") ? written.substr(5) : written;
  const bool has_patch_level = version.starts_with(find_version(version) + 'p') ||
                               version.starts_with(find_version(version) + "-p");
  return has_patch_level ? find_version(version) : replace_all(version, "~>", "~=");
}

std::vector<Tool> versions(const Files& files) {
  std::vector<Tool> found;
  const auto add = [&](const std::string& path, const char* method) {
    for (Words ranges : arguments_of(files.text(path), method)) {
      // The others are options, as in `file: ".ruby-version"`.
      std::erase_if(ranges, [](const std::string& one) {
        return !satisfies("1", respell(one), Dialect::semver).has_value();
      });
      found.push_back({"ruby", respell(join(ranges, ", ")), path});
    }
  };
  add("Gemfile", "ruby");
  for (const std::string& path : gemspecs(files)) {
    if (!contains(path, "/")) add(path, "required_ruby_version");
  }
  return found;
}

Suggestion suggest(const Files& files) {
  const auto has_tests = [&](const char* folder, auto is_one) {
    return any_of(files.list(), [&](const std::string& path) {
      return is_within(path, folder) && path.ends_with(".rb") && is_one(base_name(path));
    });
  };
  const bool has_specs = has_tests("spec", [](auto name) { return name.ends_with("_spec.rb"); });
  const bool has_units = has_tests("test", [](auto name) {
    return name != "test_helper.rb" &&
           (name.starts_with("test_") || name.starts_with("spec_") || name.ends_with("_test.rb"));
  });
  const std::string tasks = files.text("Rakefile");
  Suggestion made{.programs = {"ruby", "bundle"}};
  if (contains(tasks, "ExtensionTask")) made.compile = {"bundle exec rake compile"};
  if (has_units && files.has("bin/rails")) {
    made.commands = {"bundle exec ruby bin/rails test"};
  } else if (has_units &&
             contains_any(tasks, {"TestTask", "task :test", "task test:", "task(:test"})) {
    made.commands = {"bundle exec rake test"};
  } else if (has_units) {
    made.commands = {
        R"(bundle exec ruby -Ilib -Itest -e 'Dir["test/**/{test_*,spec_*,*_test}.rb"].sort.each { |f| require "./#{f}" }')"};
  }
  if (has_specs) {
    const bool is_minitest = !wanted_gems(files).contains("rspec-core") && !files.has(".rspec") &&
                             contains(files.text("spec/spec_helper.rb"), "minitest");
    made.commands.emplace_back(
        is_minitest
            ? R"(bundle exec ruby -Ilib -Ispec -e 'Dir["spec/**/*_spec.rb"].sort.each { |f| require "./#{f}" }')"
            : "bundle exec rspec");
  }
  if (made.commands.empty()) made.no_tests = "no Ruby test was found in 'test' or 'spec'";
  return made;
}

// Bundler itself refuses another version than the locked one, so drift is a lack too.
void inspect(Inspection& inspection) {
  for (const Tool& tool : versions(inspection.files))
    inspection.check_version(Finding::Kind::missing, "ruby", tool.version, tool.source);
  if (!inspection.is_offline) return;
  const std::string remedy = inspection.advice("bundle install") + ", and pass --toolchain auto";
  inspection.expect_complaints(
      {"Bundler::GemNotFound", "in locally installed gems", "Bundler::GitError",
       "is not yet checked out", "Could not find 'bundler'",
       "Install missing gems with `bundle install`"},
      "Gemfile", remedy);
  if (inspection.is_fetched) return;
  // Each line is as "rake (13.1.0, default: 13.0.6)". `bundle check` would run the Gemfile.
  std::map<std::string, std::string> installed;
  for (const std::string& line : inspection.lines_of("cd / && gem list --local", {}))
    installed[line.substr(0, line.find(' '))] = line;
  Words absent;
  for (const auto& [name, locked] : wanted_gems(inspection.files)) {
    const std::string& line = installed[name];
    if (line.empty()) {
      absent.push_back(name);
    } else if (!locked.empty() && !contains(line, locked[0])) {
      absent.push_back(cat("version ", locked[0], " of ", name));
    }
  }
  inspection.report_missing(absent, "Gemfile", remedy);
}

/// rbenv keeps its versions as pyenv does.
void find_tool(const Files& files, const std::string& /*tool*/, Candidates& candidates) {
  for (Candidate& one : candidates)
    one.path = behind_shim(one.path, {respell(first_word(files.text(".ruby-version")))});
}

/// With the files that it may read, and those that they may: each that one of its strings names.
void add_with_what_it_reads(Recipe& recipe, const Files& files, const std::string& path,
                            int depth) {
  if (recipe.inputs.contains(path) || !files.is_listed(path)) return;
  recipe.add_input(files, path);
  const std::string text = files.text(path);
  for (const auto line : split(text, '\n')) {
    // A gemspec also lists the gem's sources, which must not change the layer.
    if (depth == 0 ||
        !contains_any(line, {"require", "load", "read", "eval", "file:", "open", "expand_path"}))
      continue;
    for (const std::string& name : quoted_in(line)) {
      const std::string plain = name.substr(std::min(name.find_first_not_of("./"), name.size()));
      for (const std::string& place : {name, plain, "lib/" + plain}) {
        for (const char* ending : {"", ".rb"})
          add_with_what_it_reads(recipe, files, path_from(folder_of(path), place + ending),
                                 depth - 1);
      }
    }
  }
}

constexpr const char* use_mirror = R"sh([ -z "$CORDON_MIRROR_GEM" ] || { mkdir -p ~/.bundle &&
printf -- '---\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: "%s"\n' "$CORDON_MIRROR_GEM" > ~/.bundle/config; })sh";

// The fetch only downloads, since installing a gem runs the build of its native code.
Recipe recipe(const Files& files, const project::Config& /*config*/) {
  Recipe made{.programs = {"ruby", "bundle"},
              .commands = {use_mirror, "bundle cache --no-install"},
              .use = {.env = {{"GEM_HOME", "/cordon-deps/gems"},
                              {"BUNDLE_CACHE_PATH", "/cordon-deps/gem-files"},
                              {"BUNDLE_CACHE_ALL", "false"},
                              {"BUNDLE_VERSION", "system"}},
                      .path = {"/cordon-deps/gems/bin"},
                      .install = {"bundle install --local"},
                      .apart = {.warning = "only --mode scratch has Bundler's gems"}},
              .scripts = {.are_needed = "true", .commands = {"bundle install --local"}}};
  add_with_what_it_reads(made, files, "Gemfile", 2);
  for (const std::string& path : gemspecs(files)) add_with_what_it_reads(made, files, path, 2);
  for (const std::string& path : files.list()) {
    if (is_one_of(base_name(path), {"version.rb", "VERSION", ".ruby-version"}))
      made.add_input(files, path);
  }
  made.is_pinned = made.add_manifest(files, "Gemfile.lock");
  if (!made.is_pinned) made.kept = {"workspace/Gemfile.lock"};
  return made;
}

bool only_builds(const Files& /*files*/, const Call& call) {
  return call.words.back() == "compile" || (call.name() == "bundle" && call.has("install"));
}

Purpose purpose(const Files& /*files*/, const Call& call) {
  using Kind = Purpose::Kind;
  if (call.name() == "gem") return {.kind = call.has("install") ? Kind::downloads : Kind::nothing};
  if (call.name() == "rspec") return {.kind = Kind::tests};
  // Rake's first task is the tests by custom.
  if (is_one_of(call.name(), {"rake", "rails"}))
    return {.name = call.operands().empty() ? "test" : join(call.operands(), " ")};
  if (!is_one_of(call.name(), {"bundle", "bundler"})) return {};
  if (call.has("exec")) return {.inner = after_options(call.words, 2, {})};
  return {.kind = call.has("config") ? Kind::nothing : Kind::installs};
}

}  // namespace

extern const Ecosystem ecosystem{
    .name = "Bundler",
    .family = "Ruby",
    .manifests = {"Gemfile"},
    .programs = {"bundle", "bundler", "ruby", "rake", "rspec", "rails"},
    .keeps_to_itself = true,
    .tools = {"ruby", "bundle"},
    .installs = {{.name = "ruby",
                  .programs = {"ruby", "bundle", "gem", "rake"},
                  .version_files = {".ruby-version"},
                  .probe = "bundle --version > /dev/null && ruby --version",
                  .packages = {"ruby {}"},
                  .finish = use_systems_compilers,
                  .usual = "3.3",
                  .minors_differ = true,
                  .respell = respell}},
    .mirror = {.kind = "gem", .setup = use_mirror},
    .own_variables = {"BUNDLE_", "GEM_"},
    .versions = versions,
    .suggest = suggest,
    .inspect = inspect,
    .find_tool = find_tool,
    .recipe = recipe,
    .only_builds = only_builds,
    .purpose = purpose};

}  // namespace cordon::ecosystems::bundler
