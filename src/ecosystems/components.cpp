#include "ecosystems/components.hpp"

#include <cctype>

#include "base/text/strings.hpp"

namespace cordon::ecosystems {
namespace {

using Folders = std::set<std::string>;

/// What people call the folders whose projects are not the product, or need more than a sandbox.
bool is_a_side_folder(std::string_view name) {
  static const std::set<std::string_view> words{
      "example",     "examples", "sample",      "samples", "demo",       "demos",    "playground",
      "playgrounds", "template", "templates",   "fixture", "fixtures",   "testdata", "test",
      "tests",       "spec",     "e2e",         "fuzz",    "bench",      "benches",  "benchmark",
      "benchmarks",  "vendor",   "vendored",    "third",   "thirdparty", "3rdparty", "external",
      "extern",      "deps",     "subprojects", "contrib", "doc",        "docs",     "website",
      "android",     "ios"};
  // As in "__fixtures__", "third_party" and "integration-tests". "demo-app" may be the product.
  const std::string plain = replace_all(lowercase(name), "_", "-");
  const auto parts = split(plain, '-');
  return name.starts_with('.') || parts.empty() || words.contains(parts.back()) ||
         is_one_of(parts[0], {"third", "test", "example", "bower"});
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

/// The innermost of `folders` that is or holds `path`.
std::optional<std::string> holder_of(std::string path, const Folders& folders) {
  while (!folders.contains(path) && !path.empty()) path = folder_of(path);
  return folders.contains(path) ? std::optional(path) : std::nullopt;
}

/// Every manifest names another project by a relative path, as in "file:../lib", "path = '../lib'"
/// and "cd ui".
Words paths_named_in(std::string text) {
  std::replace_if(
      text.begin(), text.end(),
      [](unsigned char c) {
        return c < 128 && std::isalnum(c) == 0 && !contains("_./@+-", cat(char(c)));
      },
      ' ');
  Words paths;
  std::string_view before;
  for (const auto word : split(text, ' ')) {
    if (contains(word, "/") || word == ".." ||
        is_one_of(before, {"file", "link", "path", "cd", "-C", "--prefix", "--cwd", "--dir"}))
      paths.emplace_back(word);
    before = word;
  }
  return paths;
}

Words needs_of(const Files& root, const Found& one, const Folders& all) {
  const std::string& folder = one.component.folder;
  const Files files = root.below(folder);
  Folders needs;
  for (const std::string& manifest : one.ecosystem->manifests) {
    for (const std::string& path : paths_named_in(files.text(manifest))) {
      const auto other = holder_of(path_from(folder, path), all);
      // A path such as "../README.md" is no need of the project around it.
      if (other && (!is_in(folder, *other) || other == path_from(folder, path)))
        needs.insert(*other);
    }
  }
  for (const std::string& other : one.ecosystem->embeds != nullptr ? all : Folders()) {
    if (other != folder && is_in(other, folder) &&
        one.ecosystem->embeds(files, other.substr(folder.empty() ? 0 : folder.size() + 1)))
      needs.insert(other);
  }
  needs.erase(folder);
  return {needs.begin(), needs.end()};
}

Words members_of(const Ecosystem& ecosystem, const Files& files) {
  try {
    return ecosystem.builds_subfolders    ? Words{""}
           : ecosystem.members != nullptr ? ecosystem.members(files)
                                          : Words();
  } catch (const document::Invalid&) {
    return {};  // Whatever reads that manifest next names the mistake.
  }
}

/// By folder.
std::map<std::string, Words> find_manifests(const Files& files) {
  std::set<std::string, std::less<>> names;
  for (const Ecosystem* ecosystem : all())
    names.insert(ecosystem->manifests.begin(), ecosystem->manifests.end());
  std::map<std::string, Words> found{{"", {}}};
  for (const std::string& path : files.list()) {
    if (names.contains(base_name(path))) found[folder_of(path)].emplace_back(base_name(path));
  }
  return found;
}

}  // namespace

Search find_components(const Files& files, const Words& named, const Words& starts) {
  auto manifests = find_manifests(files);
  for (const std::string& folder : named) manifests[folder];
  Search search;
  std::map<std::string, Folders> members;  // By family.
  Folders folders;
  for (const auto& [folder, names] : manifests) {
    const bool is_given = folder.empty() || has_item(named, folder);
    const std::string side = is_given ? "" : side_folder_of(folder);
    if (!side.empty() && !has_item(starts, folder)) {
      search.passed_over.emplace(side, child_path(folder, names.at(0)));
      continue;
    }
    const Files here = files.below(folder);
    std::multimap<std::string, std::string> held;
    for (const Ecosystem* ecosystem : all()) {
      const bool is_marked =
          any_of(names, [&](auto& name) { return has_item(ecosystem->manifests, name); });
      if (!is_given && (!is_marked || holder_of(folder, members[ecosystem->family]))) continue;
      if (!ecosystem->detect(here)) continue;
      const std::string manifest = ecosystem->manifest_in(here);
      search.found.push_back(
          {{folder, ecosystem->name, manifest.empty() ? "" : child_path(folder, manifest)},
           ecosystem});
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
      if (place != folder && is_in(place, folder) &&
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
