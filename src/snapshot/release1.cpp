#include "snapshot/release1.hpp"

#include <set>

#include "backend/images.hpp"
#include "host/environment.hpp"
#include "host/files.hpp"
#include "snapshot/inventory.hpp"
#include "snapshot/store.hpp"
#include "text/embedded.hpp"
#include "text/hash.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::snapshot {
namespace {

using project::Files;
using Hashed = std::map<std::string, std::string>;

std::string normal_path(const std::filesystem::path& path) {
  return path.lexically_normal();
}

Hashed for_rust(const Files& files) {
  const auto lock = files.read("Cargo.lock");
  if (!lock) return {};
  std::string manifest =
      "[package]\nname = \"cordon-dependencies\"\nversion = \"0.0.0\"\n\n[lib]\npath = "
      "\"lib.rs\"\n\n[dependencies]\n";
  int count = 0;
  const document::Value packages = files.toml("Cargo.lock")["package"];
  for (const document::Value& package : packages.items()) {
    const std::string& version = package["version"].text();
    const std::string source =
        package["source"].text().substr(0, package["source"].text().find('#'));
    if (source.empty()) continue;
    manifest += cat("d", ++count, " = { package = \"", package["name"].text(),
                    "\", version = \"=", version.substr(0, version.find('+')),
                    "\", default-features = false");
    if (source.starts_with("git+")) {
      const auto query = std::min(source.find('?'), source.size());
      manifest += cat(", git = \"", source.substr(4, query - 4), '"');
      if (const auto equals = source.find('=', query); equals != std::string::npos)
        manifest += cat(", ", source.substr(query + 1, equals - query - 1), " = \"",
                        replace_all(source.substr(equals + 1), "%2F", "/"), '"');
    }
    manifest += " }\n";
  }
  return {{"Cargo.lock", *lock}, {"Cargo.toml", manifest}, {"lib.rs", ""}};
}

void add_list(const Files& files, const std::string& path, const std::string& into, Hashed& hashed,
              std::set<std::string>& seen) {
  if (!seen.insert(into + path).second || seen.size() > 100) return;
  const std::string text = files.text(path) + "\n#";
  std::string pending;
  for (std::string_view piece : split(text, '\n')) {
    piece = trim(piece.substr(0, std::min(piece.find(" #"), piece.find("\t#"))));
    if (!piece.starts_with('#')) pending += piece;
    if (pending.ends_with('\\') && !piece.starts_with('#')) {
      pending.back() = ' ';
      continue;
    }
    const std::string line = std::exchange(pending, {});
    const auto option_end = line.starts_with("--") ? line.find_first_of(" =") : 2;
    const std::string option = line.substr(0, option_end);
    const std::string value =
        line.substr(std::min(line.find_first_not_of(" =", option_end), line.size()));
    const std::string named = normal_path(std::filesystem::path(path).parent_path() / value);
    if (is_one_of(option, {"-r", "--requirement"})) {
      add_list(files, named, into, hashed, seen);
    } else if (is_one_of(option, {"-c", "--constraint"})) {
      add_list(files, named, "constraints.txt", hashed, seen);
    } else if (!line.empty() &&
               !(is_one_of(option, {"-e", "--editable"}) ? value : line).starts_with('.')) {
      hashed[into] += line + '\n';
    }
  }
}

Hashed for_python(const Files& files, const project::Config& config) {
  std::vector<std::string> paths{"requirements.txt", "requirements-dev.txt"};
  std::erase_if(paths, [&](const std::string& path) { return !files.has(path); });
  paths = config.python_requirements.value_or(paths);
  if (paths.empty()) return {};
  Hashed hashed{{"requirements.txt", ""}, {"constraints.txt", ""}};
  std::set<std::string> seen;
  for (const std::string& path : paths) add_list(files, path, "requirements.txt", hashed, seen);
  return hashed;
}

Hashed for_go(const Files& files) {
  const auto module = files.read("go.mod");
  if (!module) return {};
  Hashed hashed{{"go.mod", *module}};
  if (const auto sums = files.read("go.sum")) hashed["go.sum"] = *sums;
  for (auto line : split(*module, '\n')) {
    line = line.substr(0, line.find("//"));
    if (!contains(line, "=>")) continue;
    const std::string target = replace_all(trim(line.substr(line.find("=>") + 2)), "\"", "");
    const std::string manifest = normal_path(target + "/go.mod");
    if (target.starts_with('.')) hashed[manifest] = files.require(manifest);
  }
  return hashed;
}

Hashed for_node(const Files& files) {
  const std::string lockfile =
      files.has("npm-shrinkwrap.json") ? "npm-shrinkwrap.json" : "package-lock.json";
  if (!files.has(lockfile)) return {};
  const document::Value lock = files.json(lockfile);
  Hashed hashed{{lockfile, document::serialize(lock)}};
  const auto add_manifest = [&](const std::string& path) {
    const document::Value manifest = files.json(path);
    document::Value kept = document::object();
    for (const document::Member& member : manifest.members()) {
      if (member.key != "scripts") kept.add(member.key, member.value);
    }
    if (files.has(path)) hashed[path] = document::serialize(kept);
  };
  add_manifest("package.json");
  for (const document::Member& entry : lock["packages"].members()) {
    if (!entry.key.empty() && !contains(entry.key, "node_modules/"))
      add_manifest(normal_path(entry.key + "/package.json"));
  }
  return hashed;
}

}  // namespace

Release1Images::Release1Images(const Files& files, const project::Config& config) {
  std::string all;
  try {
    for (const auto& [name, hashed] : {std::pair("rust", for_rust(files)),
                                       {"python", for_python(files, config)},
                                       {"go", for_go(files)},
                                       {"node", for_node(files)}}) {
      has_node_modules_ = !hashed.empty();
      if (hashed.empty()) continue;
      all += cat(embedded_text(cat("images/release1/", name)), protocol::encode(hashed));
      ++layers_;
    }
  } catch (const document::Invalid&) {
    return;  // Release 1 refused to build from such a file.
  }
  if (layers_ > 0) prefix_ = cat(repository, ":", content_hash(all), "-");
}

std::optional<std::string> Release1Images::find(const backend::EngineFacts& engine,
                                                const std::string& base,
                                                const std::stop_token& stop) const {
  if (prefix_.empty()) return std::nullopt;
  // Listing takes a tenth of a short verification, and there is rarely anything to find.
  const auto last_listing =
      host::cache_folder() / ("images-" + content_hash(backend::engine_key(engine.program)));
  const std::string stamp = backend::facts_stamp() + '\n';
  const std::string known = host::read_file_if_readable(last_listing, 1U << 20U).value_or("");
  if (known.starts_with(stamp) && !contains(known, prefix_)) return std::nullopt;
  std::string start = prefix_;
  if (!base.empty()) {
    const auto found = backend::inspect_image(engine, base, stop);
    if (!found) return std::nullopt;
    start += content_hash(join(std::vector(layers_, found->id), " ")).substr(0, 16);
  }
  std::optional<std::string> oldest;
  std::string names;
  for (const OwnImage& image : list_images(engine, stop)) {
    if (image.name.starts_with(start)) oldest = image.name;
    names += image.name + '\n';
  }
  host::replace_file(last_listing, stamp + names, 0600);
  return oldest;
}

}  // namespace cordon::snapshot
