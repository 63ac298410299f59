// Dependencies that were installed into a project on the host, such as node_modules and .venv.
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "ecosystems/ecosystem.hpp"
#include "environment/supplies.hpp"
#include "git/command.hpp"
#include "project/not_run.hpp"

namespace cordon::environment {
namespace {

namespace fs = std::filesystem;
using ecosystems::Installed;
using project::Files;

constexpr const char* node_modules = "node_modules";

/// What git tracks is the repository's own, and so stays within --disk.
Installed installed_in(const Files& files, std::vector<std::string>& warnings,
                       const std::stop_token& stop) {
  const auto repository = git::open_enclosing(files.root());
  const auto list = [&](host::Argv arguments, const std::function<void(std::string_view)>& visit) {
    if (!repository) return;
    arguments.insert(arguments.begin(), {"ls-files", "-z"});
    host::Command command = git::command(*repository, arguments);
    command.cwd = files.root();
    git::for_each_record(command, stop, visit);
  };
  Installed installed;
  const auto consider = [&](std::string_view path) {
    if (path.ends_with('/')) path.remove_suffix(1);
    for (const ecosystems::Ecosystem* ecosystem : ecosystems::all()) {
      if (ecosystem->borrow != nullptr) ecosystem->borrow(files, std::string(path), installed);
    }
  };
  list({"--others", "--ignored", "--exclude-standard", "--directory"}, consider);
  for (const char* usual : {node_modules, ".venv", "venv"}) {
    if (!files.has(usual) || installed.paths.contains(usual) ||
        installed.virtualenvs.contains(usual))
      continue;
    bool is_tracked = false;
    list({"--cached", "--", usual}, [&](std::string_view) { is_tracked = true; });
    if (!is_tracked) consider(usual);
    const bool is_link = fs::is_symlink(files.root() / usual);
    if (is_tracked || is_link) {
      warnings.push_back(cat(quote((files.root() / usual).native()),
                             " is not borrowed: ", is_link ? "it is a link" : "git tracks it"));
    }
  }
  return installed;
}

void refuse_drift(const Files& own, const Files& lender,
                  std::initializer_list<const char*> lockfiles) {
  for (const char* name : lockfiles) {
    if (own.has(name) == lender.has(name) && own.text(name) == lender.text(name)) continue;
    throw project::NotRun(Basis::dependency_drift,
                          cat(name, " differs from that of ", quote(lender.root().native()),
                              ", whose dependencies would be used; install this lockfile there, or "
                              "pass --build"));
  }
}

bool is_node_modules(const std::string& path) {
  return base_name(path) == node_modules;
}

/// Of those that an install makes. Yarn's own release may be among its ignored files.
bool is_nodes(const std::string& path) {
  return is_node_modules(path) || path.starts_with(".pnp") ||
         (path.starts_with(".yarn") && path != ".yarn/releases");
}

void add_to_copy(Supplies& supplies, const fs::path& project, const Installed& installed) {
  policy::Additions& additions = supplies.additions;
  for (const auto* paths : {&installed.paths, &installed.virtualenvs}) {
    for (const std::string& path : *paths) additions.borrowed.push_back({project, path});
  }
  additions.env.insert(installed.env.begin(), installed.env.end());
  for (const std::string name : {".venv", "venv", "env"}) {
    if (!supplies.virtualenv.empty() || !installed.virtualenvs.contains(name)) continue;
    supplies.virtualenv = project / name;
    additions.env["VIRTUAL_ENV"] = child_path(policy::inside::workspace, name);
    additions.path_front.push_back(additions.env["VIRTUAL_ENV"] + "/bin");
  }
}

/// Without a copy there is no place for what is lent, but Node also looks above the workspace.
void lend_to_bound_tree(Supplies& supplies, const fs::path& project, const Installed& lent) {
  if (!lent.paths.contains(node_modules)) return;
  supplies.policy.mounts.push_back({project / node_modules, policy::inside::lent_modules});
  if (std::count_if(lent.paths.begin(), lent.paths.end(), is_node_modules) == 1) return;
  supplies.additions.warnings.emplace_back(
      "only --mode scratch lends the node_modules of the project's own packages, and the links to "
      "them; this mode lends just the root's");
}

}  // namespace

void borrow_dependencies(Supplies& supplies, const Lending& lending, const std::stop_token& stop) {
  Policy& policy = supplies.policy;
  const std::vector<Glob> hidden = workspace::hide_globs(policy);
  const auto find = [&](const fs::path& project) {
    Installed installed = installed_in(Files(project, hidden), supplies.additions.warnings, stop);
    if (policy.image != policy::host_image || lending.image_has_virtualenv)
      installed.virtualenvs.clear();
    std::erase_if(installed.paths, [&](const std::string& path) {
      return std::any_of(policy.mounts.begin(), policy.mounts.end(), [&](const Mount& mount) {
        return mount.target == child_path(policy::inside::workspace, path);
      });
    });
    return installed;
  };
  const Files own_files(policy.workspace, hidden);
  const bool is_plain_bind = policy.mode == Mode::read_only && !lending.image_has_node_modules;
  Installed own = is_plain_bind ? Installed() : find(policy.workspace);
  if (lending.image_has_node_modules) {
    // It would stand in front of the image's.
    if (own.paths.contains(node_modules) && !(supplies.snapshot && policy.mode == Mode::scratch))
      policy.hide.push_back(cat("/", node_modules));
    std::erase_if(own.paths, is_nodes);
  }
  if (policy.mode == Mode::scratch) add_to_copy(supplies, policy.workspace, own);
  for (const std::string& path : own.paths) {
    // What a verification writes there would otherwise decide the next one.
    if (policy.mode == Mode::workspace_write && is_node_modules(path))
      policy.mounts.push_back(
          {policy.workspace / path, child_path(policy::inside::workspace, path)});
  }
  if (lending.project.empty() || lending.project == policy.workspace) return;

  Installed lent = find(lending.project);
  const bool has_own = lending.image_has_node_modules || own_files.has(node_modules);
  std::erase_if(lent.paths, [&](const std::string& path) {
    return own_files.has(path) || (has_own && is_nodes(path));
  });
  std::erase_if(lent.virtualenvs, [&](const std::string& path) { return own_files.has(path); });
  const Files lender(lending.project);
  if (lent.paths.contains(node_modules) || lent.paths.contains(".pnp.cjs"))
    refuse_drift(own_files, lender,
                 {"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml"});
  if (policy.mode != Mode::scratch) return lend_to_bound_tree(supplies, lending.project, lent);
  add_to_copy(supplies, lending.project, lent);
  // Scripts and editable installs name the folder in which they were made.
  if (lending.project != lending.checkout && !(lent.paths.empty() && lent.virtualenvs.empty()))
    supplies.additions.aliases.push_back(lending.project);
}

}  // namespace cordon::environment
