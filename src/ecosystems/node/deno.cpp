#include "ecosystems/node/node.hpp"

namespace cordon::ecosystems::deno {
namespace {

/// Both may have comments.
document::Value read_settings(const Files& files, const std::string& path) {
  const std::string text = files.text(path);
  if (trim(text).empty()) return {};
  try {
    return document::parse(text, document::Comments::allow, document::Duplicates::keep);
  } catch (const document::Invalid& error) {
    throw document::Invalid(cat(path, ": ", error.what()));
  }
}

std::string settings_file(const Files& files) {
  return files.has("deno.json") ? "deno.json" : "deno.jsonc";
}

bool is_source(const std::string& path) {
  return is_one_of(fs::path(path).extension().native(),
                   {".ts", ".tsx", ".mts", ".js", ".jsx", ".mjs"});
}

bool is_remote(std::string_view specifier) {
  return is_one_of(specifier.substr(0, specifier.find(':') + 1),
                   {"npm:", "jsr:", "https:", "http:"});
}

Words members(const Files& files) {
  const document::Value given = read_settings(files, settings_file(files))["workspace"];
  const auto& patterns = (given.items().empty() ? given["members"] : given).items();
  const auto globs = mapped(patterns, [](const document::Value& pattern) {
    return Glob::anchored(path_from("", pattern.text()));
  });
  std::set<std::string> folders;
  for (const std::string& path : files.list()) {
    if (is_one_of(base_name(path), {"deno.json", "deno.jsonc", "package.json"}) &&
        contains(path, "/") && any_covers(globs, path))
      folders.insert(folder_of(path));
  }
  return {folders.begin(), folders.end()};
}

/// What the sources import from elsewhere, by its address or through the import map.
std::set<std::string> remote_imports(const Files& files) {
  const document::Value settings = read_settings(files, settings_file(files));
  const std::string map = path_from("", settings["importMap"].text());
  const document::Value imports = (map.empty() ? settings : read_settings(files, map))["imports"];
  std::set<std::string> found;
  for (const std::string& path : files.list()) {
    const std::string text = is_source(path) ? files.text(path) : "";
    for (const auto line : split(text, '\n')) {
      const auto start = line.find_first_of("\"'");
      const auto before = trim(line.substr(0, start));
      const bool is_an_import = before == "import" || (before.ends_with("from") &&
                                                       is_one_of(line.substr(0, line.find(' ')),
                                                                 {"import", "export", "}"}));
      if (!is_an_import || start == std::string_view::npos) continue;
      const auto name = line.substr(start + 1, line.find(line[start], start + 1) - start - 1);
      const auto leads_out = [&](const document::Member& entry) {
        return is_within(name, entry.key) && is_remote(entry.value.text());
      };
      if (is_remote(name) || any_of(imports.members(), leads_out)) found.emplace(name);
    }
  }
  return found;
}

bool has_packages(const Files& files) {
  const document::Value settings = read_settings(files, settings_file(files));
  const auto leads_out = [](const document::Member& entry) {
    return is_remote(entry.value.text());
  };
  if (settings["vendor"].is_true() && files.has_folder("vendor")) return false;
  return any_of(settings["imports"].members(), leads_out) || !members(files).empty() ||
         !node::declared_in(files.json("package.json")).empty() || !remote_imports(files).empty();
}

std::string task_named(const Files& files, const std::string& name) {
  const document::Value task = read_settings(files, settings_file(files))["tasks"][name];
  return task.is_null() ? files.json("package.json")["scripts"][name].text()
                        : task.text() + task["command"].text();
}

Suggestion suggest(const Files& files) {
  Suggestion made{.programs = {"deno"}, .commands = {"deno task test"}, .has_runner = true};
  if (!task_named(files, "test").empty()) return made;
  made.commands = {"deno test --allow-all"};
  const auto is_a_test = [](const std::string& path) {
    const std::string stem = "." + replace_all(fs::path(path).stem().native(), "_", ".");
    return is_source(path) && (stem.ends_with(".test") || contains(path, "__tests__/"));
  };
  if (none_of(files.list(), is_a_test)) made.no_tests = "no Deno test was found";
  return made;
}

std::vector<Call> expand(const Files& files, const Call& call) {
  if (call.words.size() < 3 || call.words[1] != "task") return {};
  return find_calls(task_named(files.below(call.folder), call.words[2]), call.folder);
}

/// Deno downloads what it lacks when it meets the import.
void inspect(Inspection& inspection) {
  inspection.env.emplace("DENO_NO_UPDATE_CHECK", "1");
  if (inspection.is_offline && has_packages(inspection.files))
    inspection.expect_complaints(
        {"Failed caching npm package", "Failed loading http", "Error getting response at http",
         "JSR package manifest for", "' failed: error sending request",
         "' failed.\n    0: error sending"},
        settings_file(inspection.files), "pass --build");
}

// Its cache has a folder for each registry, so later commands must be given the same one.
constexpr const char* use_mirror = R"sh([ -z "$CORDON_MIRROR_NPM" ] ||
  echo "registry=$CORDON_MIRROR_NPM" | tee /cordon-deps/npmrc > ~/.npmrc)sh";

// Deno 1 means something else by `install`.
constexpr const char* fetch_modules = R"sh(export DENO_CERT="$SSL_CERT_FILE"
case $(deno --version) in 'deno 1.'*) ;; *) deno install || exit;; esac
deno cache .cordon-imports.js)sh";

Recipe recipe(const Files& files, const project::Config& /*config*/) {
  if (!has_packages(files)) return {};
  Recipe made{.programs = {"deno"},
              .commands = {use_mirror, fetch_modules},
              .kept = {"workspace/**/node_modules"},
              .use = {.env = {{"DENO_DIR", "/cordon-deps/deno"}, {"DENO_NO_UPDATE_CHECK", "1"}},
                      .install = {"[ ! -f /cordon-deps/npmrc ] || cp /cordon-deps/npmrc ~/.npmrc"},
                      .replaced = {"node_modules"}}};
  made.use.apart.install = made.use.install;
  Words folders = members(files);
  folders.emplace_back();
  for (const std::string& folder : folders) {
    for (const char* name : {"deno.json", "deno.jsonc", "package.json", ".npmrc"})
      made.add_input(files, child_path(folder, name));
  }
  made.add_input(files,
                 path_from("", read_settings(files, settings_file(files))["importMap"].text()));
  made.is_pinned = made.add_manifest(files, "deno.lock");
  if (!made.is_pinned) made.kept.emplace_back("workspace/deno.lock");
  std::string& imports = made.inputs[".cordon-imports.js"];
  for (const std::string& name : remote_imports(files))
    imports += cat("import ", document::serialize(name), ";\n");
  return made;
}

Purpose purpose(const Files& /*files*/, const Call& call) {
  using Kind = Purpose::Kind;
  const Words words = call.operands();
  if (call.name() != "deno" || words.empty() || words[0] == "run") return {};
  if (words[0] == "task") return {.name = words.back()};
  return {.kind = words[0] == "test"                          ? Kind::tests
                  : is_one_of(words[0], {"install", "cache"}) ? Kind::installs
                                                              : Kind::checks};
}

}  // namespace

extern const Ecosystem ecosystem{
    .name = "Deno",
    .family = "Node",
    .manifests = {"deno.json", "deno.jsonc"},
    .programs = {"deno"},
    .tools = {"deno"},
    .installs = {{.name = "deno",
                  .programs = {"deno"},
                  .version_files = {".dvmrc"},
                  .packages = {"deno {}"}}},
    .lockfiles = {"deno.lock"},
    .failures = {{{"does not exist", "Could not find", "not found"},
                  "Check that name and version; for a private registry, pass --mirror npm=URL"},
                 {{"Unsupported lockfile version"},
                  "Name a newer Deno in .dvmrc, or in environment.tools"},
                 {{"The lockfile is out of date", "Integrity check failed"},
                  "Run 'deno install', and commit deno.lock"}},
    .manager = node::manager,
    .members = members,
    .suggest = suggest,
    .inspect = inspect,
    .expand = expand,
    .recipe = recipe,
    .purpose = purpose};

}  // namespace cordon::ecosystems::deno
