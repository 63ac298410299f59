// What package.json says of the versions of Node and of its package manager.
#include "ecosystems/node/node.hpp"

namespace cordon::ecosystems::node {
namespace {

/// A key of `devEngines` holds one entry, or a list of them.
std::string development_engine(const document::Value& manifest, const char* key,
                               std::string_view name) {
  const document::Value& given = manifest["devEngines"][key];
  for (const document::Value& entry : given.items().empty() ? std::vector{given} : given.items()) {
    if (entry["name"].text() == name) return entry["version"].text();
  }
  return "";
}

/// Volta's settings may extend those of another file.
Tool pinned_by_volta(const Files& files, std::string path, const std::string& name) {
  for (int step = 0; step < 10 && files.is_inside(path); ++step) {
    const document::Value volta = files.json(path)["volta"];
    if (!volta[name].text().empty() || volta["extends"].text().empty())
      return {name, volta[name].text(), path, Tool::Kind::pin};
    path = path_from(folder_of(path), volta["extends"].text());
  }
  return {name};
}

/// From their own `engines`.
std::string node_for(const std::string& program, const std::string& version) {
  const int major = to_number<int>(major_version(find_version(version))).value_or(0);
  if (program == "npm")
    return major >= 12   ? "^22.22.2 || ^24.15.0 || >=26"
           : major == 11 ? "^20.17.0 || >=22.9.0"
           : major == 10 ? "^18.17.0 || >=20.5.0"
                         : "";
  if (program == "pnpm")
    return major == 11 ? ">=22.13" : major >= 9 ? ">=18.12" : major == 8 ? ">=16.14" : "";
  return program == "yarn" && major >= 4 ? ">=18.12" : "";
}

}  // namespace

std::string named_manager(const document::Value& manifest) {
  const std::string& pin = manifest["packageManager"].text();
  const document::Value& given = manifest["devEngines"]["packageManager"];
  return pin.empty() ? (given.items().empty() ? given : given.items()[0])["name"].text()
                     : pin.substr(0, pin.find('@'));
}

std::string pinned_version(const Files& files) {
  const std::string pin = files.json("package.json")["packageManager"].text();
  const std::string start = manager(files) + '@';
  if (!pin.starts_with(start)) return "";
  const std::string version = pin.substr(start.size(), pin.find('+') - start.size());
  const bool is_plain =
      !version.starts_with('.') &&
      version.find_first_not_of("0123456789.-abcdefghijklmnopqrstuvwxyz") == std::string::npos;
  return is_plain ? version : "";
}

std::string wanted_version(const Files& files, const std::string& usual) {
  if (std::string pinned = pinned_version(files); !pinned.empty()) return pinned;
  const std::string name = manager(files);
  const document::Value manifest = files.json("package.json");
  for (const std::string& range : {development_engine(manifest, "packageManager", name),
                                   pinned_by_volta(files, "package.json", name).version}) {
    if (!range.empty() && satisfies("1", range, Dialect::semver).has_value())
      return range.substr(0, range.find('+'));
  }
  const std::string& range = manifest["engines"][name].text();
  if (usual.empty() || range.empty()) return usual;
  if (rules_out_major(range, usual, Dialect::semver)) return range;
  return violates(usual + ".99999.0", range, Dialect::semver) ? range : usual;
}

std::vector<Tool> versions(const Files& files) {
  std::vector<Tool> found;
  for (const Package& package : packages(files)) {
    const std::string path = child_path(package.folder, "package.json");
    append(found, {pinned_by_volta(files, path, "node"),
                   {"node", development_engine(package.manifest, "runtime", "node"), path},
                   {"node", package.manifest["engines"]["node"].text(), path}});
  }
  found.push_back({"node", node_for(manager(files), wanted_version(files, "")), "package.json"});
  return found;
}

}  // namespace cordon::ecosystems::node
