// What the calls of npm, pnpm, Yarn, bun and the usual runners are for.
#include "ecosystems/node/node.hpp"

namespace cordon::ecosystems::node {
namespace {

using Kind = Purpose::Kind;

bool is_a_browser_runner(const Call& call) {
  return (call.name() == "playwright" && call.has("test")) ||
         (call.name() == "cypress" && call.has("run")) ||
         is_one_of(call.name(), {"karma", "wdio", "testcafe", "nightwatch", "web-test-runner",
                                 "wtr", "protractor", "testem"}) ||
         (call.name() == "ng" && (call.has("test") || call.has("e2e"))) ||
         any_of(call.words, [](const std::string& word) {
           return word.starts_with("--browser") && !word.ends_with("false");
         });
}

/// For a program of a package's.
Purpose of_program(const Call& call) {
  const std::string_view name = call.name().substr(0, call.name().find('@', 1));
  if (is_one_of(name, {"nyc", "c8"}) && !call.has("report") && !call.has("check-coverage")) {
    const Words inner =
        after_options(call.words, 1, {"-r", "--reporter", "--exclude", "--include"});
    if (!inner.empty()) return {.inner = inner};
  }
  if (name == "cross-env") {
    Words inner = call.words;
    std::erase_if(inner,
                  [&](const std::string& word) { return contains(word, "=") || word == name; });
    return {.inner = inner};
  }
  if (is_one_of(name, {"playwright", "cypress", "puppeteer"}) &&
      (call.has("install") || call.has("install-deps")))
    return {.kind = Kind::downloads};
  const bool is_a_runner =
      is_one_of(name, {"jest", "mocha", "_mocha", "vitest", "ava", "tap", "tape", "uvu", "jasmine",
                       "borp", "lab", "qunit", "brittle", "poku"}) ||
      (is_one_of(name, {"node", "tsx"}) && call.has("--test"));
  if (is_a_runner && (call.has("bench") || call.has("--typecheck.only")))
    return {.kind = Kind::checks};
  if (is_a_runner || is_a_browser_runner(call))
    return {.kind = Kind::tests, .needs_browser = is_a_browser_runner(call)};
  if (name == "tsc") return {.kind = call.has("--noEmit") ? Kind::checks : Kind::builds};
  if (is_one_of(name, {"xo", "standard", "dprint", "nyc", "c8", "changeset", "pkg-pr-new"}))
    return {.kind = Kind::checks};
  if (is_one_of(name,
                {"turbo", "lerna", "nx", "grunt", "gulp", "run-s", "run-p", "npm-run-all", "vp"}))
    return {.name = join(call.operands(), " ") +
                    join(values_of(call.words, {"--target", "--targets"}), " ")};
  return {};
}

Purpose of_install(const Call& call, Words names) {
  if (!call.has("-g") && !call.has("--global") && !call.has("global"))
    return {.kind = names.empty() ? Kind::installs : Kind::downloads};
  // A fetch brings the project's own version of these.
  std::erase_if(names, [](const std::string& name) {
    return is_one_of(name.substr(0, name.find('@')),
                     {"add", "npm", "pnpm", "yarn", "corepack", "bun"});
  });
  if (!all_of(names, is_package)) return {.kind = Kind::downloads};
  return {.kind = Kind::installs, .wishes = {.node_packages = names}};
}

}  // namespace

bool is_package(std::string_view name) {
  const auto at = std::min(name.find('@', 1), name.size());
  const auto parts =
      split(name.substr(name.starts_with('@') ? 1 : 0, at - (name.starts_with('@') ? 1 : 0)), '/');
  const auto is_plain = [](std::string_view part) {
    return !contains("-._", part.substr(0, 1)) &&
           part.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._") ==
               std::string_view::npos;
  };
  const auto range = name.substr(std::min(at + 1, name.size()));
  return name.size() <= 214 && parts.size() == (name.starts_with('@') ? 2U : 1U) &&
         std::count(name.begin(), name.end(), '/') + 1 == std::ssize(parts) &&
         all_of(parts, is_plain) && !range.starts_with('.') &&
         !contains_any(name, {".tgz", ".tar"}) &&
         range.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.^~<>=*| ") ==
             std::string_view::npos;
}

Purpose purpose(const Files& files, const Call& call) {
  if (call.name() == "nvm" && call.has("install"))
    return {.kind = Kind::installs, .wishes = {.versions = {"node " + call.words.back()}}};
  if (is_one_of(call.name(), {"corepack", "nvm"})) return {.kind = Kind::nothing};
  if (is_one_of(call.name(), {"npx", "pnpx", "bunx"}))
    return {.inner = after_options(call.words, 1, {"-p", "--package"})};
  if (!is_one_of(call.name(), {"npm", "pnpm", "yarn", "bun"})) return of_program(call);
  Words words = plain_arguments(
      call.words, 1,
      {call.name() == "npm" ? "-w" : "-F", "--prefix", "-C", "--dir", "--cwd", "--filter", "-F",
       "--workspace", "--cache", "--cache-folder", "--network-timeout", "--loglevel", "--include",
       "--omit", "--registry", "--store-dir", "--mode", "--reporter"});
  if (words.size() > 2 && words[0] == "workspace") words.erase(words.begin(), words.begin() + 2);
  if (words.size() > 2 && words[0] == "workspaces") return {.name = words.back()};
  if (words.empty()) return {.kind = call.name() == "yarn" ? Kind::installs : Kind::nothing};
  const std::string& verb = words[0];
  if (is_one_of(verb, {"ci", "install", "i", "add", "clean-install", "global"}))
    return of_install(call, {words.begin() + 1, words.end()});
  if (is_one_of(verb, {"cit", "it", "install-test", "install-ci-test"}))
    return {.kind = Kind::tests, .instead = {"npm", "test"}};
  if (is_one_of(verb, {"update", "up", "upgrade", "remove", "uninstall", "rm", "prune", "dlx"}))
    return {.kind = Kind::downloads};
  if (is_one_of(verb, {"config", "cache", "set", "ls", "list", "store", "rebuild", "policies",
                       "why", "info"}))
    return {.kind = Kind::nothing};
  if (is_one_of(verb, {"publish", "pack", "audit", "outdated", "dedupe", "version", "constraints",
                       "npm"}))
    return {.kind = Kind::checks};
  if (verb == "test" && call.name() == "bun") return {.kind = Kind::tests};
  const auto rest = std::find(call.words.begin(), call.words.end(), verb);
  if (verb == "exec") return {.inner = after_options({rest, call.words.end()}, 1, {})};
  const auto script = [&](const std::string& name) {
    return Purpose{
        .name = name,
        .needs_browser = kind_by_name(name) == Kind::tests && drives_a_browser(files, name)};
  };
  if (is_one_of(verb, {"run", "run-script"}) && words.size() > 1) return script(words[1]);
  if (is_one_of(verb, {"t", "test"})) return script("test");
  const Call inner{{rest, call.words.end()}};
  if (of_program(inner).says_nothing() || !files.json("package.json")["scripts"][verb].is_null())
    return script(verb);
  return {.inner = inner.words};
}

bool drives_a_browser(const Files& files, const std::string& script) {
  const document::Value manifest = files.json("package.json");
  const std::string& text = manifest["scripts"][script].text();
  const auto calls_one = [](const std::string& script_text) {
    return any_of(find_calls(replace_all(replace_all(script_text, "npx ", ""), "bunx ", "")),
                  is_a_browser_runner);
  };
  if (calls_one(text)) return true;
  if (contains_any(text, {"--filter", "--workspace", " -r ", "turbo ", "lerna "})) {
    Words of_members;
    for (const Package& package : packages(files)) {
      if (!package.folder.empty()) of_members.push_back(package.manifest["scripts"][script].text());
    }
    std::erase(of_members, "");
    return !of_members.empty() && all_of(of_members, calls_one);
  }
  if (manifest["devDependencies"]["puppeteer"].is_null() &&
      manifest["devDependencies"]["selenium-webdriver"].is_null())
    return false;
  // Such a library is used from the tests of any runner.
  int lead = 0;
  for (const std::string& path : files.list()) {
    if (contains_any(base_name(path), {".test.", ".spec."}))
      lead += contains_any(files.text(path), {"puppeteer", "selenium"}) ? 1 : -1;
  }
  return lead > 0;
}

}  // namespace cordon::ecosystems::node
