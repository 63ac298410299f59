#include "verify/cache_sources.hpp"

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::verification::cache {
namespace {

using workspace::FileState;

/// Make does not notice new flags, and CMake and Meson keep an option's old value.
bool describes_the_build(std::string_view path) {
  const std::string name = lowercase(base_name(path));
  const auto ends_with_one_of = [&](std::initializer_list<std::string_view> ends) {
    return any_of(ends, [&](auto end) { return name.ends_with(end); });
  };
  return name.starts_with("makefile") || name.starts_with("configure") ||
         ends_with_one_of({"makefile", ".mk", ".mak", ".cmake", "presets.json", ".gradle",
                           ".gradle.kts", ".wrap"}) ||
         is_one_of(name, {"cmakelists.txt", "meson.build", "meson.options", "meson_options.txt",
                          "pom.xml", "setup.py"});
}

}  // namespace

std::optional<std::string> why_unusable(const Sources& then, const Sources& now,
                                        const std::vector<std::string>& folders) {
  // What was built from it would stay, and might still be run.
  for (const auto& entry : then) {
    if (!now.contains(entry.first)) return quote(entry.first) + " was removed";
  }
  for (const auto& entry : now) {
    const std::string& path = entry.first;
    const auto old = then.find(path);
    const bool meets_cache = any_of(folders, [&](const auto& folder) {
      return is_within(path, folder) || is_within(folder, path);
    });
    if (old == then.end() && meets_cache) return quote(path) + " is new, and in its way";
    if (describes_the_build(path) && (old == then.end() || old->second.state != entry.second.state))
      return quote(path) + " has changed";
  }
  return std::nullopt;
}

void set_times(const Sources& then, Sources& now, os::FileTime after_cache) {
  // A new file or link can stand in front of an old one, which no tool's list of inputs shows.
  const bool all_count_as_new = any_of(now, [&](const auto& entry) {
    const auto old = then.find(entry.first);
    const FileState& state = entry.second.state;
    return old == then.end() || (state.kind == FileState::Kind::link && old->second.state != state);
  });
  for (auto& [path, source] : now) {
    const bool is_same =
        !all_count_as_new && !source.state.id.empty() && then.at(path).state == source.state;
    source.modified = is_same ? then.at(path).modified : std::max(source.modified, after_cache);
  }
}

}  // namespace cordon::verification::cache
