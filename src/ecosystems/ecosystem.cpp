#include "ecosystems/ecosystem.hpp"

#include "base/text/strings.hpp"

namespace cordon::ecosystems {

// Of two in one folder that do the same, the earlier one is chosen.
#define CORDON_ECOSYSTEMS \
  cmake, meson, npm, pnpm, yarn, uv, poetry, pip, go, cargo, maven, gradle, make
extern const Ecosystem CORDON_ECOSYSTEMS;

const std::vector<const Ecosystem*>& all() {
  static const auto known = [](const auto&... each) {
    return std::vector{&each...};
  }(CORDON_ECOSYSTEMS);
  return known;
}

bool Ecosystem::owns(const Call& call) const {
  // "python3.12" is "python".
  return has_item(programs, call.name().substr(0, call.name().find_last_not_of("0123456789.") + 1));
}

bool Ecosystem::detect(const Files& files) const {
  return is_used_in != nullptr ? is_used_in(files) : !manifest_in(files).empty();
}

std::string Ecosystem::manifest_in(const Files& files) const {
  for (const std::string& manifest : manifests) {
    if (files.has(manifest)) return manifest;
  }
  return "";
}

const Ecosystem* named(std::string_view name) {
  for (const Ecosystem* one : all()) {
    if (one->name == name) return one;
  }
  return nullptr;
}

const Ecosystem* with_tool(std::string_view program) {
  for (const Ecosystem* one : all()) {
    if (has_item(one->tools, program)) return one;
  }
  return nullptr;
}

bool holds_packages(std::string_view folder_name) {
  static const auto names = [] {
    std::set<std::string, std::less<>> every;
    for (const Ecosystem* one : all())
      every.insert(one->package_folders.begin(), one->package_folders.end());
    return every;
  }();
  return names.contains(folder_name);
}

}  // namespace cordon::ecosystems
