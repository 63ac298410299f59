#include "policy/aliases.hpp"

#include <climits>

#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "policy/validate.hpp"

namespace cordon::policy {
namespace {

std::string parent_of(const std::string& path) {
  return std::filesystem::path(path).parent_path();
}

bool overlap(const std::string& one, const std::string& other) {
  return is_within(one, other) || is_within(other, one);
}

bool can_be_alias(const std::string& path) {
  return !has_control_character(path) && valid_utf8(path) == path && !is_reserved_target(path) &&
         !is_within(path, inside::workspace) && !is_within(path, inside::lent_packages);
}

std::string own_host_path(const HostFacts& host) {
  const std::string& stand_in = host.additions.host_path;
  return normal_target(stand_in.empty() ? host.workspace.path : stand_in);
}

/// All the mounts below `alias` move, or none does and there will be no such link.
void move_mounts_below(const std::string& alias, const HostFacts& host,
                       std::vector<Placed>& mounts) {
  std::vector<Placed> after = mounts;
  for (Placed& mount : after) {
    if (is_within(alias, mount.target)) return;
    if (!is_within(mount.target, alias)) continue;
    const auto moved = host.mounts_in_workspace.find(mount.target);
    if (moved == host.mounts_in_workspace.end()) return;
    mount = moved->second;
    for (const Placed& other : mounts) {
      const bool is_same = other.target == mount.target && other.source.path == mount.source.path &&
                           other.writable == mount.writable;
      if (!is_same && overlap(other.target, mount.target)) return;
    }
  }
  mounts = std::move(after);
}

class AliasPlanner {
 public:
  AliasPlanner(Plan& plan, const EngineFacts& engine, const ImageFacts& image)
      : plan_(plan), engine_(engine), image_(image) {
    for (const auto& entry : plan.binds) note_mount(entry.first);
    for (const std::string& folder : plan.covered) note_mount(folder);
  }

  /// False if something else needs that path.
  bool move_workspace(const std::string& host_path) {
    const std::string path = resolved(host_path);
    if (!can_be_alias(path)) return false;
    for (const std::string& target : taken_) {
      if (!overlap(target, path)) continue;
      // A folder of the host's at its own path, such as /usr, has the mount point already.
      const auto bind = plan_.binds.find(target);
      if (is_within(target, path) || bind == plan_.binds.end() || bind->second.source != target)
        return false;
    }
    plan_.setup.workspace = path;
    taken_.push_back(path);
    plan_.setup.aliases.emplace_back(inside::workspace);
    plan_.image_links.insert(inside::workspace);
    return true;
  }

  void link(const std::string& alias) {
    const std::string path = resolved(alias);
    const auto is_in_the_way = [&](const std::string& other) { return overlap(other, path); };
    if (!can_be_alias(path) || any_of(taken_, is_in_the_way) ||
        any_of(plan_.setup.aliases, is_in_the_way))
      return;
    plan_.setup.aliases.push_back(path);
    const std::string parent = parent_of(path);
    if (user_can_make(parent)) return;
    if (tmpfs_may_cover_something(parent) ||
        // Docker's --tmpfs cannot quote a colon, and its --mount cannot name an owner.
        (engine_.kind == EngineFacts::Kind::docker && contains(parent, ":"))) {
      plan_.image_links.insert(path);
    } else if (!has_item(folders(), parent)) {
      folders().push_back(parent);
    }
  }

 private:
  std::vector<std::string>& folders() { return plan_.setup.alias_folders; }
  bool is_host_image() const { return plan_.policy.image == host_image; }

  void note_mount(const std::string& target) {
    if (!is_within(target, inside::workspace)) taken_.push_back(resolved(target));
  }

  /// The host image's /var/tmp is a link.
  std::string resolved(const std::string& path) const {
    constexpr std::string_view var = "/var";
    return is_host_image() && is_within(path, "/var/tmp") ? path.substr(var.size()) : path;
  }

  /// The runtime makes the folders above each mount point, as root's.
  bool user_can_make(const std::string& folder) const {
    for (const std::string area : {"/tmp", inside::home}) {
      if (!is_within(folder, area)) continue;
      const std::string top = folder.substr(0, folder.find('/', area.size() + 1));
      return top == area ||
             none_of(taken_, [&](const auto& target) { return is_within(target, top); });
    }
    return false;
  }

  bool tmpfs_may_cover_something(const std::string& folder) const {
    const auto names = split(folder, '/');
    if (names.empty() || folder == "/var" ||
        is_one_of(names[0], {"bin", "etc", "lib", "lib32", "lib64", "run", "sbin", "usr"}))
      return true;
    if (is_host_image() || names[0] == "tmp" || is_within(folder, inside::home)) return false;
    return names.size() == 1 || (names[0] == "home" && names.size() == 2) ||
           is_one_of(names[0], {"nix", "opt", "var"}) ||
           any_of(image_.env, [&](const std::string& entry) { return contains(entry, folder); });
  }

  Plan& plan_;
  const EngineFacts& engine_;
  const ImageFacts& image_;
  std::vector<std::string> taken_;  ///< The mount points outside /workspace.
};

constexpr const char* names_folder = "/.cordon/names";

bool is_odd(const std::string& path) {
  return has_control_character(path) || valid_utf8(path) != path;
}

/// Engines mount in the order of depth, so a link is as deep as what it stands for.
std::string link_name(const std::string& path) {
  std::string name;
  for (auto depth = std::count(path.begin(), path.end(), '/'); depth > 0; --depth) name += "/_";
  return cat(name, '/', content_hash(path));
}

}  // namespace

std::vector<std::string> wanted_aliases(const HostFacts& host) {
  std::vector<std::string> all{own_host_path(host)};
  for (const std::string& alias : host.additions.aliases) {
    if (alias.starts_with('/')) all.push_back(normal_target(alias));
  }
  std::erase_if(all, [](const std::string& path) { return !can_be_alias(path); });
  return all;
}

std::vector<Placed> mounts_with_aliases(const HostFacts& host) {
  std::vector<Placed> mounts = host.mounts;
  for (const std::string& alias : wanted_aliases(host)) {
    const auto holds_it = [&](const Placed& system) { return is_within(alias, system.target); };
    if (none_of(host.system, holds_it)) move_mounts_below(alias, host, mounts);
  }
  std::stable_sort(mounts.begin(), mounts.end(),
                   [](const Placed& a, const Placed& b) { return a.target < b.target; });
  return mounts;
}

void plan_aliases(Plan& plan, const HostFacts& host, const EngineFacts& engine,
                  const ImageFacts& image) {
  AliasPlanner planner(plan, engine, image);
  const std::string own = own_host_path(host);
  if (plan.policy.workspace_path == WorkspacePath::host && own != inside::workspace &&
      !planner.move_workspace(own)) {
    plan.policy.workspace_path = WorkspacePath::fixed;
    plan.warnings.push_back(cat("the workspace stays at /workspace: ", quote(own),
                                " cannot be mounted, or another mount needs that path"));
  }
  for (const std::string& alias : wanted_aliases(host)) planner.link(alias);
}

std::string missing_alias_warning(const std::string& alias) {
  return cat(quote(alias),
             " does not lead to the workspace inside: the image has something else there, or a "
             "closed folder above it");
}

void link_odd_names(Plan& plan, const HostFacts& host, const EngineFacts& engine) {
  std::set<std::string> paths;
  for (const auto& [target, bind] : plan.binds) paths.insert({plan.real(target), bind.source});
  for (const std::string& folder : plan.covered) paths.insert(plan.real(folder));
  std::erase_if(paths, [](const auto& path) { return !is_odd(path) && path.size() < PATH_MAX; });
  if (paths.empty()) return;

  const std::string folder =
      cat(host.cache_folder, "/names/", content_hash(join(paths, std::string(1, '\0'))));
  for (const std::string& path : paths) {
    const std::string link = folder + link_name(path);
    if (!engine.sees_cache || is_odd(folder) || std::max(path.size(), link.size()) >= PATH_MAX) {
      throw Refusal(Code::invalid_request,
                    cat("the path ", quote(path), " cannot be part of a mount"),
                    "give it a shorter, plain name, or use --mode scratch");
    }
    plan.generated_links[link] = path;
  }
  plan.binds[names_folder] = {.source = folder};
}

std::string spelled_source(const Plan& plan, const std::string& source) {
  return is_odd(source) ? plan.binds.at(names_folder).source + link_name(source) : source;
}

std::string spelled_target(const Plan& plan, const std::string& target) {
  const std::string path = plan.real(target);
  return is_odd(path) ? names_folder + link_name(path) : path;
}

}  // namespace cordon::policy
