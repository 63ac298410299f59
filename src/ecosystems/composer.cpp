// PHP's Composer.
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::composer {
namespace {

std::string vendor_folder(const document::Value& manifest) {
  const std::string given = path_from("", manifest["config"]["vendor-dir"].text());
  return given.empty() || given.starts_with('/') || given.starts_with('.') ? "vendor" : given;
}

/// By each package's name.
Environment versions_in(const document::Value& list) {
  Environment all;
  for (const char* key : {"packages", "packages-dev"}) {
    for (const document::Value& package : list[key].items())
      all[package["name"].text()] = package["version"].text();
  }
  return all;
}

/// Its "~" is Python's "~=".
std::vector<Tool> versions(const Files& files) {
  std::vector<Tool> found;
  const auto add = [&](const document::Value& package, const char* source) {
    found.push_back({"php", replace_all(package["require"]["php"].text(), "~", "~="), source});
  };
  add(files.json("composer.json"), "composer.json");
  const document::Value lock = files.json("composer.lock");
  for (const char* key : {"packages", "packages-dev"}) {
    for (const document::Value& package : lock[key].items()) add(package, "composer.lock");
  }
  return found;
}

/// The folders of its repositories of the type "path".
Words members(const Files& files) {
  const document::Value manifest = files.json("composer.json");
  Words folders;
  for (const document::Value& repository : manifest["repositories"].items()) {
    if (repository["type"].text() != "path") continue;
    const std::string place = path_from("", repository["url"].text());
    if (place.starts_with("..")) {
      folders.push_back(place);
      continue;
    }
    for (const std::string& path : files.named("composer.json")) {
      if (contains(path, "/") && !place.empty() && Glob::anchored(place).covers(path))
        folders.push_back(folder_of(path));
    }
  }
  return folders;
}

Suggestion suggest(const Files& files) {
  const document::Value manifest = files.json("composer.json");
  const std::string bin = shell_word(vendor_folder(manifest) + "/bin/");
  const auto needs = [&](const char* name) {
    return !manifest["require-dev"][name].is_null() || !manifest["require"][name].is_null();
  };
  const bool has_settings = files.has_any({"phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"});
  Suggestion made{.programs = {"php"}};
  if (needs("pestphp/pest")) {
    made.commands = {bin + "pest"};
  } else if (needs("phpunit/phpunit") && (has_settings || files.has_folder("tests"))) {
    made.commands = {cat(bin, "phpunit", has_settings ? "" : " tests")};
  } else if (!manifest["scripts"]["test"].is_null()) {
    made.commands = {"composer run-script --timeout=0 test"};
  } else if (has_settings) {
    made.commands = {bin + "phpunit"};
  } else {
    made.no_tests = "composer.json has no PHPUnit with tests, and no script 'test'";
  }
  return made;
}

void inspect(Inspection& inspection) {
  const Files& files = inspection.files;
  const document::Value manifest = files.json("composer.json");
  inspection.check_version(Finding::Kind::missing, "php", versions(files).at(0).version,
                           "composer.json");
  if (inspection.is_fetched) return;
  const std::string list = vendor_folder(manifest) + "/composer/installed.json";
  const std::string text = inspection.read({list})[list];
  const Environment installed = text.empty()
                                    ? Environment()
                                    : versions_in(document::parse(text, document::Comments::refuse,
                                                                  document::Duplicates::keep));
  const Environment locked = versions_in(files.json("composer.lock"));
  Words absent;
  Words moved;
  for (const auto& [name, version] : locked) {
    if (!installed.contains(name)) {
      absent.push_back(name);
    } else if (installed.at(name) != version) {
      moved.push_back(difference(name, installed.at(name), version));
    }
  }
  for (const char* key : {"require", "require-dev"}) {
    // The names without a slash are PHP and its extensions.
    for (const document::Member& need : manifest[key].members()) {
      if (contains(need.key, "/") && !installed.contains(need.key) && !locked.contains(need.key))
        absent.push_back(need.key);
    }
  }
  if (absent.empty() && text.empty() && !manifest["autoload"].is_null())
    absent.push_back(vendor_folder(manifest) + "/autoload.php");
  inspection.report_drift(moved, "composer.lock", inspection.advice("composer install"));
  inspection.report_missing(absent, "composer.json", inspection.advice("composer install"));
}

std::optional<Installed> borrow(const Files& files, const std::string& path) {
  const bool is_its = files.has(path + "/composer/installed.json") &&
                      files.has(child_path(folder_of(path), "composer.json"));
  return is_its ? std::optional(Installed{}) : std::nullopt;
}

constexpr const char* use_mirror =
    R"sh([ -z "$CORDON_MIRROR_COMPOSER" ] || { mkdir -p ~/.composer &&
printf '{"repositories": {"packagist.org": {"type": "composer", "url": "%s"}}}' \
  "$CORDON_MIRROR_COMPOSER" > ~/.composer/config.json; })sh";

// Debian's Composer would run on Debian's PHP, and choose the packages for that.
constexpr const char* use_projects_php =
    R"sh(real=$(command -v composer) && mkdir -p /cordon-deps/bin
[ "$(head -n 1 "$real")" = '#!/usr/bin/php' ] || exit 0
printf '#!/bin/sh\nexec php -d include_path=.:/usr/share/php %s "$@"\n' "$real" > /cordon-deps/bin/composer
chmod +x /cordon-deps/bin/composer)sh";

// The autoloader is made from the sources, and so in each run. A plugin may then move a package,
// and finds it in the cache.
Recipe recipe(const Files& files, const project::Config& /*config*/) {
  const std::string vendor = vendor_folder(files.json("composer.json"));
  Recipe made{
      .programs = {"php", "composer", "unzip"},
      .commands = {use_mirror, use_projects_php,
                   "composer install --no-interaction --no-scripts --no-plugins --no-autoloader"},
      .kept = {"workspace/" + Glob::literal(vendor)},
      .use = {.env = {{"COMPOSER_CACHE_DIR", "/cordon-deps/composer"}},
              .install = {"COMPOSER_DISABLE_NETWORK=1 composer install --no-interaction"},
              .replaced = {vendor},
              .apart = {.warning = "only --mode scratch has Composer's packages"}}};
  made.add_manifest(files, "composer.json");
  for (const std::string& folder : members(files)) made.add_input(files, folder + "/composer.json");
  made.is_pinned = made.add_manifest(files, "composer.lock");
  if (!made.is_pinned) made.kept.emplace_back("workspace/composer.lock");
  return made;
}

bool only_builds(const Files& /*files*/, const Call& call) {
  return call.name() == "composer" && (call.has("install") || call.has("dump-autoload"));
}

Purpose purpose(const Files& /*files*/, const Call& call) {
  using Kind = Purpose::Kind;
  if (is_one_of(call.name(), {"phpunit", "pest", "simple-phpunit", "paratest"}))
    return {.kind = Kind::tests,
            .instead = without_options(call.words, {"--coverage", "--coverage-text"},
                                       {"--coverage-clover", "--coverage-html", "--coverage-xml"})};
  const Words words = call.operands();
  if (!call.name().starts_with("composer") || words.empty()) return {};
  if (is_one_of(words[0], {"install", "update"})) return {.kind = Kind::installs};
  if (is_one_of(words[0], {"require", "remove", "global"})) return {.kind = Kind::downloads};
  if (is_one_of(words[0], {"config", "validate", "show", "self-update"}))
    return {.kind = Kind::nothing};
  return {.name = words[words[0].starts_with("run") && words.size() > 1 ? 1 : 0]};
}

}  // namespace

extern const Ecosystem ecosystem{.name = "Composer",
                                 .family = "PHP",
                                 .manifests = {"composer.json"},
                                 .programs = {"composer", "php", "phpunit", "vendor/bin/"},
                                 .keeps_to_itself = true,
                                 .tools = {"php", "composer"},
                                 .installs = {{.name = "php",
                                               .programs = {"php"},
                                               .version_files = {".php-version"},
                                               // Some builds link it without depending on it.
                                               .packages = {"php {}", "libcurl"},
                                               .usual = "8.3",
                                               .minors_differ = true}},
                                 .lockfiles = {"composer.lock"},
                                 .mirror = {.kind = "composer", .setup = use_mirror},
                                 .own_variables = {"COMPOSER_"},
                                 .members = members,
                                 .versions = versions,
                                 .suggest = suggest,
                                 .inspect = inspect,
                                 .borrow = borrow,
                                 .recipe = recipe,
                                 .only_builds = only_builds,
                                 .purpose = purpose};

}  // namespace cordon::ecosystems::composer
