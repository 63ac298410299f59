#include "policy/plan.hpp"

#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "policy/aliases.hpp"
#include "policy/cluster.hpp"
#include "policy/exec.hpp"
#include "policy/overlays.hpp"
#include "policy/proxy.hpp"
#include "policy/user.hpp"
#include "policy/validate.hpp"

namespace cordon::policy {
namespace {

using Role = Bind::Role;

constexpr std::size_t most_mounts = 1000;

/// Takes the place of everything planned at or below `target`.
void clear_below(Plan& plan, const std::string& target) {
  std::erase_if(plan.binds, [&](const auto& bind) { return is_within(bind.first, target); });
  std::erase_if(plan.covered, [&](const auto& folder) { return is_within(folder, target); });
}

void add_bind(Plan& plan, const Placed& placed, Role role) {
  clear_below(plan, placed.target);
  const Source& source = placed.source;
  plan.binds[placed.target] = {source.path, role, placed.writable, source.id};
  if (placed.writable) return;
  // "readonly" stops at a sub-mount, so each gets a read-only bind of its own. Leaving them out
  // with a non-recursive bind is spelled differently by each Docker, and fails without root.
  for (const auto& [below, id] : source.submounts) {
    plan.binds[child_path(placed.target, below)] = {child_path(source.path, below), role, false,
                                                    id};
  }
}

void add_generated(Plan& plan, const HostFacts& host, const std::string& target,
                   const std::string& content) {
  const std::string path = cat(host.cache_folder, "/files/", content_hash(content));
  plan.generated[path] = content;
  plan.binds[target] = {.source = path};
}

void cover(Plan& plan, const std::string& target) {
  const bool already =
      any_of(plan.covered, [&](const auto& folder) { return is_within(target, folder); });
  if (already) return;
  clear_below(plan, target);
  plan.covered.insert(target);
}

/// A command that could change these, or reach a warm sandbox's socket, could widen a later run.
void cover_own_folders(Plan& plan, const HostFacts& host, const Placed& placed) {
  for (const std::string& own : host.own_folders) {
    if (own != placed.source.path && is_within(own, placed.source.path)) {
      cover(plan,
            child_path(placed.target,
                       std::filesystem::path(own).lexically_relative(placed.source.path).native()));
    }
  }
}

void add_workspace(Plan& plan, const HostFacts& host, const EngineFacts& engine) {
  const Placed workspace{host.workspace, inside::workspace, plan.mode() == Mode::workspace_write};
  add_bind(plan, workspace, Role::workspace);

  if (workspace.writable) {
    plan.setup.umask = host.umask;
    for (const Placed& pinned : host.tree.pinned) add_bind(plan, pinned, Role::workspace);
    for (const Placed& guarded : host.tree.guarded) add_bind(plan, guarded, Role::workspace);
  }
  if (host.tree.external_git)
    add_bind(plan, {*host.tree.external_git, inside::git}, Role::workspace);
  for (const Placed& placed : host.tree.read_only) add_bind(plan, placed, Role::workspace);
  for (const auto& [target, content] : host.tree.replaced_files) {
    add_generated(plan, host, target, content);
    if (!engine.sees_cache) throw invisible({plan.binds[target].source, Role::workspace});
  }
  for (const std::string& folder : host.tree.hidden_folders) cover(plan, folder);
  cover_own_folders(plan, host, workspace);
}

void add_own_files(Plan& plan, const HostFacts& host, const EngineFacts& engine) {
  if (!plan.policy.root) plan.etc_files = account_files(plan.user);
  // Docker always writes its own. Podman's would copy the host's entries.
  if (engine.kind == EngineFacts::Kind::podman) plan.etc_files["/etc/hosts"] = hosts_file(plan);
  if (engine.kind == EngineFacts::Kind::podman && plan.has_name_server())
    plan.etc_files["/etc/resolv.conf"] = cat("nameserver ", inside::name_server, '\n');
  const bool binds_cache = engine.sees_cache && (!engine.remaps_users || plan.host_user_ids);
  // A volume takes the owner of the image's folder, and no flag of either engine changes that.
  plan.needs_prepared_image =
      plan.mode() == Mode::scratch || plan.additions.packages || !binds_cache ||
      !plan.image_links.empty() || !plan.etc_links.empty() || !plan.setup.volume_contents.empty() ||
      (plan.image.capable_programs && !plan.image.capable_programs->empty());
  if (!plan.needs_prepared_image) {
    plan.binds[inside::supervisor] = {.source = host.supervisor_path};
    for (const auto& [target, content] : plan.etc_files) {
      if (!plan.binds.contains(target)) add_generated(plan, host, target, content);
    }
  }
  if (!binds_cache) plan.image_tools = plan.additions.tools;
  if (binds_cache) {
    for (const auto& [target, source] : plan.additions.tools)
      plan.binds[target] = {.source = source};
  }
  // Only their permissions keep commands away from these, and root overrides those.
  if (binds_cache && !plan.policy.root && host.is_linux) {
    plan.binds[inside::fifo] = {.source = host.fifo_path};
    plan.setup.fifo = inside::fifo;
    plan.binds[inside::input_fifo] = {.source = host.input_fifo_path};
    plan.setup.input_fifo = inside::input_fifo;
  }
}

std::vector<std::string> image_volumes(const ImageFacts& image) {
  std::vector<std::string> targets;
  for (const std::string& volume : image.volumes) {
    const std::string target = normal_target("/" + volume);
    if (is_one_of(target, {inside::workspace, inside::home, "/tmp"})) continue;
    if (is_reserved_target(target) || is_within(target, inside::workspace)) {
      throw Refusal(Code::image_refused, cat("the image declares a volume at ", quote(volume)),
                    "use an image without that VOLUME");
    }
    targets.push_back(target);
  }
  return targets;
}

void add_writable_folders(Plan& plan, const ServiceOf& service) {
  std::set<std::string> folders(service.writable.begin(), service.writable.end());
  for (const std::string& volume : image_volumes(plan.image)) {
    folders.insert(volume);
    plan.setup.volume_contents[volume] = cat(inside::own, "/volume-", content_hash(volume));
  }
  for (const std::string& folder : folders) {
    plan.binds.erase(folder);
    plan.covered.erase(folder);
    plan.setup.writable_folders.push_back(folder);
  }
  plan.setup.writable_size = plan.policy.limits.memory.count / 2;
}

/// On a network that is not the container's own, rootless Podman binds the host's /sys, whose
/// sub-mounts stay writable. It covers those outside /sys/fs itself, and gives the container its
/// own cgroups of version 2.
void cover_kernel_mounts(Plan& plan, const HostFacts& host, const EngineFacts& engine) {
  for (const std::string& point : host.kernel_mounts) {
    if (engine.cgroups == "v1" || !is_within(point, "/sys/fs/cgroup")) cover(plan, point);
  }
}

/// Under Docker's userns-remap the host's files belong to strangers. A scratch copy needs none.
void plan_for_remapped_users(Plan& plan, const HostFacts& host) {
  plan.host_user_ids = plan.additions.service_of
                           ? plan.additions.service_of->host_user_ids
                           : plan.mode() != Mode::scratch || !host.mounts.empty();
  // That daemon always mounts the cgroup writable, and the real uid 0 owns its limits.
  if (plan.host_user_ids && plan.user.uid == 0) cover(plan, "/sys/fs/cgroup");
}

void find_user_folders(Plan& plan) {
  plan.user_folders = {inside::workspace, inside::packages};
  if (plan.mode() != Mode::scratch) return;
  for (const auto& entry : plan.binds) {
    if (entry.second.role != Role::mount) continue;
    for (auto folder = std::filesystem::path(entry.first).parent_path();
         is_within(folder.native(), inside::workspace) && !plan.binds.contains(folder);
         folder = folder.parent_path())
      plan.user_folders.insert(folder);
  }
}

void finish_setup(Plan& plan, const HostFacts& host) {
  protocol::Setup& setup = plan.setup;
  for (const auto& [name, content] : host.home_files)
    setup.home_files[child_path(inside::home, name)] = content;
  if (plan.policy.root)
    setup.home_files[cat(inside::home, "/.gitconfig")].insert(
        0, "[include]\n\tpath = /etc/gitconfig\n");
  // Git refuses a repository of another owner, a danger that the sandbox already contains.
  setup.home_files[cat(inside::home, "/.gitconfig")] += "[safe]\n\tdirectory = *\n";
  // A commit needs an author, and the caller's name stays outside.
  if (plan.mode() == Mode::scratch)
    setup.home_files[cat(inside::home, "/.gitconfig")] +=
        "[user]\n\tname = Cordon\n\temail = cordon@localhost\n";
  for (const auto& [target, bind] : plan.binds) {
    setup.identify.push_back(plan.real(target));
    if (const auto made = plan.generated.find(bind.source); made != plan.generated.end())
      setup.replaced[plan.real(target)] = protocol::checksum(made->second);
    setup.forbid_setid = setup.forbid_setid || bind.writable;
  }
  if (plan.additions.service_of) {
    for (const auto& volume : plan.additions.service_of->volumes)
      setup.identify.push_back(plan.real(volume.target));
  }
  for (const std::string& folder : plan.covered) setup.covers.push_back(plan.real(folder));
  setup.workspace_folds_names = host.workspace_folds_names;
  if (plan.binds.size() + plan.covered.size() > most_mounts) {
    throw Refusal(Code::invalid_request, cat("the run needs more than ", most_mounts, " mounts"),
                  "hide whole folders rather than their files, pass --show for harmless ones, or "
                  "use --mode scratch");
  }
  setup.receive_tree = plan.mode() == Mode::scratch;
  if (plan.additions.packages && !plan.additions.service_of) setup.packages = inside::packages;
  if (!setup.volumes().empty()) setup.disk_limit = plan.policy.limits.disk.count;
  // keep-id gives the container a user namespace of its own, so the count is its own too. Root gets
  // none.
  setup.has_own_users = plan.keep_id && plan.user.uid != 0;
  setup.pids_limit = plan.policy.limits.pids;
  setup.has_root = plan.policy.root;
  setup.tracks_root = plan.policy.root && plan.additions.tracks_changes;
}

}  // namespace

std::string Plan::real(const std::string& target) const {
  if (!is_within(target, inside::workspace)) return target;
  return setup.workspace + target.substr(std::string_view(inside::workspace).size());
}

bool binds_workspace(const Policy& policy, const Additions& additions) {
  const auto& service = additions.service_of;
  return service ? service->view == ServiceOf::View::bound : policy.mode != Mode::scratch;
}

Refusal invisible(const Bind& bind) {
  const std::string message =
      cat("the engine cannot see ", quote(bind.source), " as this machine has it");
  switch (bind.role) {
    case Role::workspace:
      return {Code::workspace_invisible, message,
              "use --mode scratch, which sends a copy through the engine"};
    case Role::system:
      return {Code::image_refused,
              cat("the host image is made of this machine's files, and ", message),
              "name an image with --image"};
    default: return {Code::start_failed, message, "leave out that mount, or use a local engine"};
  }
}

std::string hosts_file(const Plan& plan) {
  std::string lines = "127.0.0.1 localhost\n";
  if (!plan.setup.confines_sockets) lines += "::1 localhost\n";
  for (const ServiceShape& service : plan.additions.services)
    lines += cat("127.0.0.1 ", service.name, '\n');
  return lines;
}

Plan make_plan(const Policy& policy, const HostFacts& host, const EngineFacts& engine,
               const ImageFacts& image) {
  if (policy.root && policy.image == host_image)
    throw Refusal(Code::image_refused,
                  "root: the host image is this machine's /usr, which stays read-only",
                  "name an image with --image or, for --build, with --base-image");
  Plan plan{.policy = policy,
            .id = host.run_id,
            .image = image,
            .run_image = image.id,
            .user = choose_user(policy, host, engine),
            .caller = host.caller,
            .keep_id = engine.kind == EngineFacts::Kind::podman && engine.rootless,
            .max_open_files = host.max_open_files,
            .max_processes = host.max_processes,
            .labels = policy.labels,
            .additions = host.additions,
            .warnings = host.warnings};
  append(plan.warnings, host.additions.warnings);
  append(plan.policy.hide, host.more_hidden);
  plan.policy.user = plan.user;
  plan.policy.engine = engine.name();
  plan.labels["cordon.run"] = host.run_id;
  plan.labels["cordon.owner"] = host.owner_token;

  const auto& service = plan.additions.service_of;
  // Docker would give each a writable volume, even under --read-only.
  if (engine.kind == EngineFacts::Kind::docker && !service) {
    for (const std::string& volume : image_volumes(image)) plan.covered.insert(volume);
  }
  // Podman fills it with the host's files, such as Red Hat's subscription keys.
  if (engine.kind == EngineFacts::Kind::podman) cover(plan, "/run/secrets");
  if (engine.remaps_users) plan_for_remapped_users(plan, host);
  for (const Placed& placed : host.system) add_bind(plan, placed, Role::system);
  if (binds_workspace(policy, host.additions)) add_workspace(plan, host, engine);
  for (const Placed& placed : mounts_with_aliases(host)) {
    add_bind(plan, placed, Role::mount);
    for (const std::string& file : placed.hidden_files) add_generated(plan, host, file, "");
    for (const std::string& folder : placed.hidden_folders) cover(plan, folder);
    cover_own_folders(plan, host, placed);
  }
  if (plan.keep_id && (policy.network == Network::host || service))
    cover_kernel_mounts(plan, host, engine);
  plan.setup.workspace = inside::workspace;
  if (!service || service->view != ServiceOf::View::none) plan_aliases(plan, host, engine, image);
  if (service) add_writable_folders(plan, *service);
  plan.setup.asks_for_capable_programs =
      service && !image.capable_programs && policy.image != host_image && !engine.is_cluster();
  plan.env = base_environment(plan);
  plan_proxy(plan, host.additions);
  add_own_files(plan, host, engine);
  link_odd_names(plan, host, engine);
  find_user_folders(plan);
  finish_setup(plan, host);
  plan.copy_owner = owner_of_shared_copy(plan, host, engine);
  if (engine.is_cluster()) plan_for_pod(plan);
  return plan;
}

Plan make_host_plan(const Policy& policy, Environment host_env) {
  Plan plan{.policy = policy, .env = std::move(host_env)};
  plan.policy.engine.clear();
  plan.policy.image.reset();
  plan.policy.network = Network::host;
  plan.env.erase("PWD");
  add_toolchains_to_path(plan.env, policy);
  plan.setup.workspace = policy.workspace;
  return plan;
}

}  // namespace cordon::policy
