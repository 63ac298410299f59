#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems {

// Of two in one folder that do the same, the earlier one is chosen.
// clang-format off
#define CORDON_ECOSYSTEMS(X)                                                        \
  X(cmake) X(meson) X(autotools) X(npm) X(pnpm) X(yarn) X(bun) X(deno) X(uv) X(poetry) \
  X(pip) X(go) X(cargo) X(maven) X(gradle) X(bundler) X(composer) X(dotnet) X(make)
// clang-format on
#define CORDON_DECLARE(name)        \
  namespace name {                  \
  extern const Ecosystem ecosystem; \
  }
#define CORDON_ADDRESS(name) &name::ecosystem,

CORDON_ECOSYSTEMS(CORDON_DECLARE)

const std::vector<const Ecosystem*>& all() {
  static const std::vector known{CORDON_ECOSYSTEMS(CORDON_ADDRESS)};
  return known;
}

bool Ecosystem::owns(const Call& call) const {
  // "python3.12" is "python".
  const auto plain = call.name().substr(0, call.name().find_last_not_of("0123456789.") + 1);
  return any_of(programs, [&](const std::string& program) {
    return program.ends_with('/') ? contains('/' + call.program(), '/' + program)
                                  : program == plain;
  });
}

bool Ecosystem::detect(const Files& files) const {
  return manager != nullptr ? manager(files) == name : !manifest_in(files).empty();
}

bool Ecosystem::is_manifest(std::string_view file_name) const {
  return any_of(manifests, [&](std::string_view one) {
    return one.starts_with('*') ? file_name.ends_with(one.substr(1)) : file_name == one;
  });
}

Words Ecosystem::manifests_in(const Files& files) const {
  Words found;
  for (const std::string_view manifest : manifests) {
    if (manifest.starts_with('*')) {
      std::copy_if(
          files.list().begin(), files.list().end(), std::back_inserter(found),
          [&](auto& path) { return path.ends_with(manifest.substr(1)) && !contains(path, "/"); });
    } else if (files.has(std::string(manifest))) {
      found.emplace_back(manifest);
    }
  }
  return found;
}

std::string Ecosystem::manifest_in(const Files& files) const {
  const Words found = manifests_in(files);
  return found.empty() ? "" : found[0];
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
