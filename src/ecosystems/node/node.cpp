// What npm, pnpm, Yarn and bun share: package.json with its workspace and its scripts, their names,
// and the caller's own Node.
#include "ecosystems/node/node.hpp"

#include "ecosystems/components.hpp"

namespace cordon::ecosystems::node {
namespace {

Words workspace_patterns(const Files& files, const document::Value& manifest) {
  document::Value list = manifest["workspaces"];
  if (list.kind() == document::Value::Kind::object) list = document::Value(list["packages"]);
  if (const auto yaml = files.read("pnpm-workspace.yaml"); yaml && manager(files) == "pnpm")
    list = document::parse_yaml(*yaml)["packages"];
  return mapped(list.items(), &document::Value::text);
}

bool has_script(const Package& package, const std::string& script) {
  const document::Value& text = package.manifest["scripts"][script];
  return !trim(text.text()).empty() && !contains(lowercase(text.text()), "no test specified");
}

Words members(const Files& files) {
  Words folders;
  for (const Package& package : packages(files)) {
    if (!package.folder.empty()) folders.push_back(package.folder);
  }
  return folders;
}

void find_tool(const Files& files, const std::string& tool, Candidates& candidates) {
  if (!is_one_of(tool, {"node", "npm", "npx"})) return;
  const fs::path nvm = Home{"NVM_DIR", ".nvm"}.path();
  const auto from_nvm = [&](const std::string& wanted) {
    return select_version(nvm / "versions/node", wanted, tool);
  };
  const std::string wanted = first_word(files.text(".nvmrc") + '\n' + files.text(".node-version"));
  if (!wanted.empty()) candidates.insert(candidates.begin(), {from_nvm(wanted)});
  // Outside a login shell, nvm puts nothing on PATH.
  append(candidates, {{from_nvm(first_word(text_of(nvm / "alias/default"))), SIZE_MAX},
                      {from_nvm(""), SIZE_MAX}});
}

/// nvm's names.
std::string respell(const std::string& version) {
  if (is_one_of(version, {"node", "stable", "current"})) return "*";
  if (is_one_of(version, {"lts", "lts/*"})) return ">=24";
  int major = 4;
  for (const char* name : {"argon", "boron", "carbon", "dubnium", "erbium", "fermium", "gallium",
                           "hydrogen", "iron", "jod", "krypton"}) {
    if (version == cat("lts/", name) || version == cat("lts-", name)) return cat(major);
    major += 2;
  }
  return version;
}

std::vector<Call> expand(const Files& files, const Call& call) {
  Words words = call.operands();
  if (!is_one_of(call.name(), {"npm", "pnpm", "yarn", "bun"}) || words.empty() ||
      (call.name() == "bun" && is_one_of(words[0], {"test", "build", "install"})) ||
      std::any_of(
          call.words.begin(), std::find(call.words.begin(), call.words.end(), "--"),
          [](const std::string& word) {
            return word.starts_with('-') && !is_one_of(word, {"-s", "--silent", "--if-present"});
          }))
    return {};
  if (is_one_of(words[0], {"run", "run-script"})) words.erase(words.begin());
  if (words.empty()) return {};
  const document::Value scripts = files.below(call.folder).json("package.json")["scripts"];
  std::vector<Call> calls;
  for (const char* prefix : {"pre", "", "post"})
    append(calls, find_calls(scripts[prefix + words[0]].text(), call.folder));
  return calls;
}

std::vector<FetchFailure> failures() {
  return {
      {{"ERR_PNPM_OUTDATED_LOCKFILE", "ERR_PNPM_LOCKFILE_CONFIG_MISMATCH", "are in sync",
        "lockfile is frozen"},
       "The lockfile does not match package.json: install on your machine, and commit the "
       "lockfile"},
      {{"code EBADENGINE", "ERR_PNPM_UNSUPPORTED_ENGINE", "requires at least Node",
        "ERR_UNKNOWN_BUILTIN_MODULE", "EBADDEVENGINES"},
       "Name a version of node that suits it in environment.tools"},
      {{"ERR_PNPM_LOCKFILE_BREAKING_CHANGE", "Unknown lockfile version"},
       "Name the version that wrote the lockfile in the packageManager of package.json"},
      {{"code E401", "code E403", "ERR_PNPM_FETCH_401", "ERR_PNPM_FETCH_403", "401 Unauthorized",
        " - 401", "YN0041"},
       "Give the registry's token with --secret NAME@HOST, or its password in --mirror npm=URL"},
      {{"404 Not Found", "ERR_PNPM_FETCH_404", " - 404", "404 (Not Found)", ": Not found"},
       "Check that package's name; if it is private, name its registry with --mirror npm=URL"},
      {{"No matching version", "No version matching", "Couldn't find any versions",
        "No candidates found"},
       "Ask for a version that the registry has"},
      {{"integrity checksum failed", "ERR_PNPM_TARBALL_INTEGRITY", "Integrity check failed",
        "YN0018"},
       "The registry has other content than the lockfile says: check the mirror, and the lockfile"},
      {{"no such file or directory", "ERR_PNPM_LINKED_PKG_DIR_NOT_FOUND", "Cannot find module"},
       "If the install needs that file of the repository's, name it in environment.fetch.inputs"}};
}

}  // namespace

std::string manager(const Files& files) {
  const bool has_deno = files.has_any({"deno.json", "deno.jsonc"});
  if (!files.has_any({"package.json", "pnpm-workspace.yaml"})) return has_deno ? "Deno" : "";
  try {
    std::string name = named_manager(files.json("package.json"));
    if (is_one_of(name, {"npm", "pnpm", "yarn", "bun"})) return name;
  } catch (const document::Invalid&) {
    // The lockfiles still tell, and whatever reads the manifest next names the mistake.
  }
  if (files.has_any({"pnpm-lock.yaml", "pnpm-workspace.yaml"})) return "pnpm";
  if (files.has("package-lock.json")) return "npm";
  if (files.has("yarn.lock") && !files.has_any({"bun.lock", "bun.lockb"})) return "yarn";
  if (files.has_any({"bun.lock", "bun.lockb", "bunfig.toml", ".bun-version"})) return "bun";
  // Many of npm's packages have a deno.json only to be published on JSR too.
  return has_deno && files.has("deno.lock") ? "Deno" : "npm";
}

std::vector<document::Member> declared_in(const document::Value& manifest) {
  std::vector<document::Member> all;
  for (const char* key : {"dependencies", "devDependencies", "optionalDependencies"})
    append(all, manifest[key].members());
  return all;
}

std::vector<Package> in_build_order(std::vector<Package> members) {
  return in_dependency_order(
      std::move(members), [](const Package& one) { return one.manifest["name"].text(); },
      [](const Package& one) { return mapped(declared_in(one.manifest), &document::Member::key); });
}

std::vector<Package> packages(const Files& files) {
  std::vector<Package> found{{"", files.json("package.json")}};
  std::vector<Glob> wanted;
  std::vector<Glob> unwanted;
  for (const std::string& pattern : workspace_patterns(files, found[0].manifest)) {
    const bool is_negated = pattern.starts_with('!');
    (is_negated ? unwanted : wanted)
        .push_back(Glob::anchored(path_from(pattern.substr(is_negated ? 1 : 0), "package.json")));
  }
  if (wanted.empty()) return found;
  for (const std::string& path : files.named("package.json")) {
    if (contains(path, "/") && any_covers(wanted, path) && !any_covers(unwanted, path))
      found.push_back({folder_of(path), files.json(path)});
  }
  return found;
}

Suggestion suggest(const Files& files, const std::string& program, const InPackages& in_packages) {
  const std::vector<Package> all = packages(files);
  Suggestion made{.programs = {"node", program}};
  const auto add_root = [&](const std::string& script) {
    // `bun test` is its own runner.
    const bool is_a_command = script == "test" && program != "bun";
    if (has_script(all[0], script))
      made.commands.push_back(cat(program, is_a_command ? " " : " run ", script));
    return has_script(all[0], script);
  };
  const std::vector<Package> members = in_build_order({all.begin() + 1, all.end()});
  const auto add_members = [&](const std::string& script, std::vector<Package>& left) {
    const auto others = std::stable_partition(
        left.begin(), left.end(), [&](const Package& one) { return has_script(one, script); });
    if (others != left.begin())
      made.commands.push_back(in_packages(script, {left.begin(), others}));
    left.erase(left.begin(), others);
  };
  if (std::vector<Package> left = members; !add_root("build")) add_members("build", left);
  made.compile = std::exchange(made.commands, {});
  // A suite for a browser counts only where there is no other.
  const bool has_units = has_script(all[0], "test:unit");
  const bool is_for_a_browser = drives_a_browser(files, "test");
  made.needs_browser = !has_units && is_for_a_browser;
  if (has_units && is_for_a_browser ? add_root("test:unit") : add_root("test")) return made;
  std::vector<Package> untested = members;
  bool is_root_tested = false;
  for (const char* script : {"test", "test:unit", "test:ci", "tests"}) {
    is_root_tested = is_root_tested || add_root(script);
    add_members(script, untested);
  }
  if (!made.commands.empty()) return made;
  made.no_tests = "package.json has no test script";
  made.has_runner = made.compile.empty();
  if (made.has_runner) made.commands.emplace_back("node --test");
  return made;
}

std::optional<Installed> borrow(const Files& files, const std::string& path) {
  if (base_name(path) != "node_modules" || !files.has_folder(path)) return std::nullopt;
  // pnpm would take the copy for another project than the one that it installed, and start again.
  if (files.has_folder(path + "/.pnpm"))
    return {{.env = {{"pnpm_config_verify_deps_before_run", "false"}}}};
  return Installed();
}

Ecosystem completed(Ecosystem own) {
  own.family = "Node";
  own.manifests = {"package.json", "pnpm-workspace.yaml"};
  own.programs = {"node", "npm",   "npx",    "pnpm", "pnpx", "yarn", "corepack",
                  "jest", "mocha", "vitest", "tsc",  "bun",  "bunx"};
  own.tools = {"node", "npm", "npx", "pnpm", "yarn", "bun"};
  own.lockfiles = {"package-lock.json", "npm-shrinkwrap.json",
                   "yarn.lock",         "pnpm-lock.yaml",
                   "bun.lock",          "bun.lockb"};
  own.installed_in = own.package_folders = {"node_modules"};
  own.programs_of_scripts = {"node_modules/.bin/$1", ".pnp.cjs"};
  own.mirror = {"npm",
                {"npm_config_registry", "pnpm_config_registry", "YARN_NPM_REGISTRY_SERVER"},
                "YARN_UNSAFE_HTTP_WHITELIST"};
  own.own_variables = {"NPM_CONFIG_", "YARN_", "PNPM_", "COREPACK_", "NODE_AUTH_TOKEN"};
  own.fetch_env = {{"npm_config_fund", "false"}, {"npm_config_update_notifier", "false"}};
  own.installs.push_back(
      {.name = "node",
       .other_names = {"nodejs"},
       .programs = {"node", "npm", "npx", "corepack"},
       .version_files = {".nvmrc", ".node-version"},
       .probe = "command -v npm > /dev/null && node --version",
       .packages = {"nodejs {}"},
       // node-gyp looks only there, and these libraries are shared in this build of Node.
       .finish = R"(for name in uv uv.h openssl zlib.h zconf.h; do
  [ -e "include/node/$name" ] || [ ! -e "include/$name" ] || ln -s "../$name" include/node/; done)",
       .usual = "22",
       .respell = respell});
  own.failures = failures();
  own.versions = versions;
  own.manager = manager;
  own.members = members;
  if (own.borrow == nullptr) own.borrow = borrow;
  own.expand = expand;
  own.purpose = purpose;
  own.find_tool = find_tool;
  return own;
}

}  // namespace cordon::ecosystems::node
