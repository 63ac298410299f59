#include "ecosystems/components.hpp"

namespace cordon::ecosystems {
namespace {

using Folders = std::set<std::string>;

/// What people call the folders whose projects are not the product, or need more than a sandbox.
bool is_a_side_folder(std::string_view name) {
  static const std::set<std::string_view> words{
      "example",    "examples",    "sample",    "samples",     "demo",         "demos",
      "playground", "playgrounds", "template",  "templates",   "fixture",      "fixtures",
      "testdata",   "test",        "tests",     "spec",        "e2e",          "fuzz",
      "bench",      "benches",     "benchmark", "benchmarks",  "vendor",       "vendored",
      "thirdparty", "testapp",     "testapps",  "testproject", "testprojects", "bowercomponents",
      "3rdparty",   "external",    "extern",    "deps",        "subprojects",  "contrib",
      "doc",        "docs",        "website",   "android",     "ios"};
  // As in "__fixtures__", "integration-tests" and "example-app". "email-templates" may be a
  // product.
  const std::string plain = replace_all(lowercase(name), "_", "-");
  const auto parts = split(plain, '-');
  return name.starts_with('.') || parts.empty() || contains(name, "{{") ||
         words.contains(join(parts, "")) || parts[0] == "example" ||
         is_one_of(parts.back(), {"tests", "fixtures", "examples", "e2e"});
}

/// The outermost such folder on the way, or empty.
std::string side_folder_of(const std::string& folder) {
  std::string path;
  for (const auto name : split(folder, '/')) {
    path = child_path(path, name);
    if (is_a_side_folder(name)) return path;
  }
  return "";
}

/// Every manifest declares another project by a relative path, as in "file:../lib", "=> ./lib",
/// "-e ../lib" and "path = 'lib'".
Words paths_named_in(std::string_view text) {
  Words paths;
  for (const std::string_view sign : {"\"file:", "\"link:", "\"portal:", "path = \"", "path=\"",
                                      "path = '", "=> ", "-e ", "\n./"}) {
    for (auto at = text.find(sign); at != std::string_view::npos; at = text.find(sign, at + 1)) {
      const auto rest = text.substr(at + (sign[0] == '\n' ? 1 : sign.size()));
      paths.emplace_back(trim(rest.substr(0, rest.find_first_of("\"'[#\n"))));
    }
  }
  // Any path that leads upwards counts, as in "make -C ../lib".
  for (auto at = text.find("../"); at != std::string_view::npos;
       at = text.find("../", at + paths.back().size()))
    paths.emplace_back(text.substr(at, text.find_first_of(" \t\n\"'[#)<;", at) - at));
  return paths;
}

bool embeds(const Files& its_files, const Found& one, const std::string& other) {
  const std::string& folder = one.component.folder;
  return one.ecosystem->embeds != nullptr && other != folder && is_in(other, folder) &&
         one.ecosystem->embeds(its_files, other.substr(folder.empty() ? 0 : folder.size() + 1));
}

Words needs_of(const Files& root, const Found& one, const Folders& all) {
  const std::string& folder = one.component.folder;
  const Files files = root.below(folder);
  Folders needs;
  for (const std::string& manifest : one.ecosystem->manifests_in(files)) {
    for (const std::string& path : paths_named_in('\n' + files.text(manifest))) {
      const std::string whole = path_from(folder, path);
      const auto other = path.empty() ? std::nullopt : project::holder_of(whole, all);
      // A path such as "../README.md" is no need of the project around it.
      if (other && (other == whole || !is_in(folder, *other))) needs.insert(*other);
    }
  }
  for (const std::string& other : all) {
    if (embeds(files, one, other)) needs.insert(other);
  }
  needs.erase(folder);
  return {needs.begin(), needs.end()};
}

Words members_of(const Ecosystem& ecosystem, const Files& files) {
  try {
    if (ecosystem.members != nullptr) return ecosystem.members(files);
    return ecosystem.builds_subfolders ? Words{""} : Words();
  } catch (const document::Invalid&) {
    return {};  // Whatever reads that manifest next names the mistake.
  }
}

/// By folder.
std::map<std::string, Words> find_manifests(const Files& files) {
  std::map<std::string, Words> found{{"", {}}};
  // Few files get past this, which in a large repository is quicker than asking each ecosystem.
  std::set<std::string_view> endings;
  const auto ending_of = [](std::string_view name) { return name.substr(name.rfind('.') + 1); };
  for (const Ecosystem* one : all()) {
    for (const std::string& manifest : one->manifests) endings.insert(ending_of(manifest));
  }
  for (const std::string& path : files.list()) {
    const auto name = base_name(path);
    if (endings.contains(ending_of(name)) &&
        any_of(all(), [&](const Ecosystem* one) { return one->is_manifest(name); }))
      found[folder_of(path)].emplace_back(name);
  }
  return found;
}

}  // namespace

Search find_components(const Files& files, const Words& named, const std::vector<Call>& calls) {
  auto manifests = find_manifests(files);
  for (const std::string& folder : named) manifests[folder];
  Search search;
  std::map<std::string, Folders> members;  // By family.
  Folders folders;
  for (const auto& [folder, names] : manifests) {
    const bool is_given = folder.empty() || has_item(named, folder);
    const std::string side = is_given ? "" : side_folder_of(folder);
    const Files here = files.below(folder);
    const auto takes_it_in = [&, &place = folder](const Found& outer) {
      return place == side && embeds(files.below(outer.component.folder), outer, place);
    };
    const bool is_the_only_one = manifests.size() == 2 && search.found.empty() && folder == side;
    std::multimap<std::string, std::string> held;
    for (const Ecosystem* ecosystem : all()) {
      if (!is_given && !any_of(names, [&](auto& name) { return ecosystem->is_manifest(name); }))
        continue;
      // Nothing tells which subfolders such a build has, so the config may know better.
      if (!(is_given && ecosystem->builds_subfolders) &&
          project::holder_of(folder, members[ecosystem->family]))
        continue;
      const auto is_for_it = [&, &place = folder](const Call& call) {
        return call.reaches(place) && (ecosystem->owns(call) || is_within(call.folder, place));
      };

      if (!side.empty() && !is_the_only_one && !any_of(calls, is_for_it) &&
          !any_of(search.found, takes_it_in)) {
        search.passed_over.emplace(side, child_path(folder, names.at(0)));
        continue;
      }
      if (!ecosystem->detect(here)) continue;
      const std::string manifest = ecosystem->manifest_in(here);
      search.found.push_back(
          {{folder, ecosystem->name, manifest.empty() ? "" : child_path(folder, manifest)},
           ecosystem,
           {},
           !side.empty() && !is_the_only_one});
      folders.insert(folder);
      if (manifest.empty() || manifests.size() == 1) continue;
      for (const std::string& member : members_of(*ecosystem, here))
        held.emplace(ecosystem->family, path_from(folder, member));
    }
    for (const auto& [family, member] : held) members[family].insert(member);
  }
  if (folders.size() < 2) return search;
  for (Found& one : search.found) one.needs = needs_of(files, one, folders);
  search.found = in_dependency_order(
      std::move(search.found), [](const Found& one) { return one.component.folder; },
      [](const Found& one) { return one.needs; });
  return search;
}

void add_suggestions(const Files& files, std::vector<Found>& found) {
  for (Found& one : found) {
    const std::string& folder = one.component.folder;
    // The tests of a project inside it are that project's.
    Words inner;
    for (const Found& other : found) {
      const std::string& place = other.component.folder;
      if (is_around(one, other) &&
          (other.ecosystem->family == one.ecosystem->family || one.component.source.empty()))
        inner.push_back(place.substr(folder.empty() ? 0 : folder.size() + 1));
    }
    try {
      one.suggestion = one.ecosystem->suggest(files.below(folder).without(inner));
    } catch (const document::Invalid& error) {
      throw document::Invalid(child_path(folder, error.what()));
    }
  }
}

}  // namespace cordon::ecosystems
