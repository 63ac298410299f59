// The projects of a repository: each folder that has a manifest, and is no part of another.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems {

struct Component {
  std::string folder;  ///< Empty for the root.
  std::string ecosystem;
  std::string source;  ///< Its manifest. Empty for a root that has none.
};

struct Found {
  Component component;
  const Ecosystem* ecosystem = nullptr;
  Words needs;                 ///< The folders of other components that it depends on.
  bool is_aside = false;       ///< It is in a folder that is otherwise passed over.
  std::vector<Tool> versions;  ///< What its manifests say.
  // Only for a draft:
  Suggestion suggestion;
  Words reaches;  ///< The folders of the others that its suggested commands use.
  Words tests;    ///< Those of them whose tests they run.
};

inline bool is_around(const Found& outer, const Found& inner) {
  return outer.component.folder != inner.component.folder &&
         is_in(inner.component.folder, outer.component.folder);
}

struct Search {
  std::vector<Found> found;  ///< Each comes after those that it needs.
  /// For each folder of examples, fixtures or others' code: one of its manifests.
  std::map<std::string, std::string> passed_over;
};

/// `named` folders count wherever they are, and so do those that one of the config's calls is for.
/// A member of a workspace never does.
Search find_components(const Files& files, const Words& named, const std::vector<Call>& calls);
/// Throws document::Invalid for a manifest that cannot be read.
void add_suggestions(const Files& files, std::vector<Found>& found);

/// The items in their order, but each after those whose name is among its needs.
template <class Item, class NameOf, class NeedsOf>
std::vector<Item> in_dependency_order(std::vector<Item> items, NameOf name_of, NeedsOf needs_of) {
  std::multimap<std::string, std::size_t> by_name;
  for (std::size_t i = 0; i < items.size(); ++i) by_name.emplace(name_of(items[i]), i);
  std::vector<Item> ordered;
  std::vector<bool> is_seen(items.size());
  const std::function<void(std::size_t, int)> add = [&](std::size_t index, int depth) {
    if (is_seen[index] || depth > 2000) return;
    is_seen[index] = true;
    for (const std::string& name : needs_of(items[index])) {
      for (auto [next, end] = by_name.equal_range(name); next != end; ++next)
        add(next->second, depth + 1);
    }
    ordered.push_back(std::move(items[index]));
  };
  for (std::size_t i = 0; i < items.size(); ++i) add(i, 0);
  return ordered;
}

}  // namespace cordon::ecosystems
