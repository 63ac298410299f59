#include "workspace/own_files.hpp"

#include <set>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::workspace {
namespace {

bool lies_below(const std::string& path, const std::string& area) {
  return path != area && is_within(path, area);
}

bool is_open_in(const OwnFiles& own, const std::string& area, const std::string& path) {
  return lies_below(path, area) && none_of(own.folders, [&](const std::string& folder) {
           return lies_below(folder, area) && is_within(path, folder);
         });
}

[[noreturn]] void refuse_open(const fs::path& path, const char* action, const fs::path& own) {
  throw Refusal(Code::policy_denied,
                cat("a command could ", action, " ", quote(path.native()),
                    ", and so choose Cordon's own ", quote(own.native())),
                "make only a folder writable that does not hold it, or use --mode scratch");
}

}  // namespace

OwnFiles find_own_files(const std::vector<std::string>& writable) {
  OwnFiles own;
  const auto is_open = [&](const fs::path& path) {
    return any_of(writable, [&](const std::string& area) { return is_open_in(own, area, path); });
  };
  std::vector<fs::path> named = host::own_folders();
  for (const fs::path& folder : named) {
    if (const host::Route route = host::follow_links(folder); route.error && is_open(route.end)) {
      std::error_code reported_below;
      fs::create_directories(folder, reported_below);
    }
    if (const auto real = host::real_path(folder)) own.folders.push_back(*real);
  }
  if (const auto file = host::config_file()) {
    named.push_back(*file);
    own.config = host::real_path(*file);
  }
  for (const fs::path& path : named) {
    const host::Route route = host::follow_links(path);
    for (const fs::path& link : route.links) {
      if (is_open(link)) refuse_open(link, "replace the link", path);
    }
    if (route.error != 0 && is_open(route.end)) refuse_open(route.end, "create", path);
  }
  return own;
}

Protection protection_within(const OwnFiles& own, const std::string& area) {
  std::set<std::string> pinned;
  // A mount point cannot be renamed, but a folder above it can.
  const auto pin_parents = [&](const fs::path& path) {
    for (fs::path folder = path.parent_path(); lies_below(folder, area);
         folder = folder.parent_path())
      pinned.insert(folder.lexically_relative(area));
  };
  Protection protection;
  for (const std::string& folder : own.folders) pin_parents(folder);
  if (own.config && is_open_in(own, area, *own.config)) {
    pin_parents(*own.config);
    protection.read_only = fs::path(*own.config).lexically_relative(area);
  }
  protection.pinned.assign(pinned.begin(), pinned.end());
  return protection;
}

void protect_in_mounts(const OwnFiles& own, const Sources& sources,
                       std::vector<policy::Placed>& mounts) {
  const std::vector<policy::Placed> given = mounts;
  for (const policy::Placed& mount : given) {
    if (!mount.writable) continue;
    const auto add = [&](const std::string& path, bool writable) {
      const std::string target = child_path(mount.target, path);
      const bool is_taken = any_of(given, [&](const auto& other) {
        return lies_below(other.target, mount.target) && is_within(target, other.target);
      });
      if (!is_taken)
        mounts.push_back(
            {sources.describe(fs::path(mount.source.path) / path, "mount"), target, writable});
    };
    const Protection protection = protection_within(own, mount.source.path);
    for (const std::string& folder : protection.pinned) add(folder, true);
    if (protection.read_only) add(*protection.read_only, false);
  }
  std::sort(mounts.begin(), mounts.end(),
            [](const auto& a, const auto& b) { return a.target < b.target; });
}

}  // namespace cordon::workspace
