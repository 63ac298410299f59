// Which components a draft has by their manifests alone, and what each adds to a profile. Pure.
#pragma once

#include "ecosystems/components.hpp"

namespace cordon::environment {

using ecosystems::Found;
using Parts = std::vector<const Found*>;

bool has_tests(const Found& one);
/// Many projects have a package.json or a requirements.txt just for their linters or their manual,
/// and a Makefile that is one more way to run the same tests.
Parts with_own_tests(const std::vector<Found>& all);
/// Where nothing has a test: one of each outermost folder, if possible one that builds something.
Parts without_tests(const std::vector<Found>& all);
/// Adds those that only get their packages and their build, because a chosen one uses them.
Parts with_needed(Parts chosen, const std::vector<Found>& all);

void add_programs(project::Profile& profile, const ecosystems::Words& names,
                  const std::string& source);
void add_cache(project::Profile& profile, const Found& one);
/// Each of its steps gets `env`.
void add_part(project::Profile& profile, const Found& one, bool is_tested, const Environment& env);

/// Up to the 100 that a config's list may have.
template <class Item>
void add_new(std::vector<Item>& list, const std::vector<Item>& more) {
  for (const Item& item : more) {
    if (list.size() < 100 && !has_item(list, item)) list.push_back(item);
  }
}

}  // namespace cordon::environment
