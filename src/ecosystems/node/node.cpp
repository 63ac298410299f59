// The names that npm, pnpm and Yarn share, and the caller's own Node.
#include "ecosystems/node/node.hpp"

#include "base/text/strings.hpp"

namespace cordon::ecosystems::node {
namespace {

Words members(const Files& files) {
  Words folders;
  for (const Package& package : packages(files)) {
    if (!package.folder.empty()) folders.push_back(package.folder);
  }
  return folders;
}

void find_tool(const Files& files, const std::string& tool, Candidates& candidates) {
  if (!is_one_of(tool, {"node", "npm", "npx"})) return;
  const std::filesystem::path nvm = Home{"NVM_DIR", ".nvm"}.path();
  const auto from_nvm = [&](const std::string& wanted) {
    return select_version(nvm / "versions/node", wanted, tool);
  };
  const std::string wanted = first_word(files.text(".nvmrc") + '\n' + files.text(".node-version"));
  if (!wanted.empty()) candidates.insert(candidates.begin(), {from_nvm(wanted)});
  // Outside a login shell, nvm puts nothing on PATH.
  append(candidates, {{from_nvm(first_word(text_of(nvm / "alias/default"))), SIZE_MAX},
                      {from_nvm(""), SIZE_MAX}});
}

}  // namespace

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
  own.programs = {"node",     "npm",  "npx",   "pnpm",   "pnpx", "yarn",
                  "corepack", "jest", "mocha", "vitest", "tsc"};
  own.tools = {"node", "npm", "npx", "pnpm", "yarn"};
  own.lockfiles = {"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml"};
  own.installed_in = own.package_folders = {"node_modules"};
  own.programs_of_scripts = {"node_modules/.bin/$1", ".pnp.cjs"};
  own.mirror = {"npm",
                {"npm_config_registry", "pnpm_config_registry", "YARN_NPM_REGISTRY_SERVER"},
                "YARN_UNSAFE_HTTP_WHITELIST"};
  own.fetch_env = {{"npm_config_fund", "false"}, {"npm_config_update_notifier", "false"}};
  own.manager = manager;
  own.members = members;
  if (own.borrow == nullptr) own.borrow = borrow;
  own.expand = expand;
  own.find_tool = find_tool;
  return own;
}

}  // namespace cordon::ecosystems::node
