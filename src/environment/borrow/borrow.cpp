// Dependencies that were installed into a project on the host.
#include "environment/provide.hpp"
#include "git/command.hpp"
#include "project/not_run.hpp"
#include "workspace/workspace.hpp"

namespace cordon::environment {
namespace {

namespace fs = std::filesystem;
namespace inside = policy::inside;
using ecosystems::Ecosystem;
using project::Files;

struct Item : ecosystems::Installed {
  const Ecosystem* ecosystem = nullptr;
};
using Items = std::map<std::string, Item>;  ///< By path.

/// What git tracks is the repository's own, and so stays within --disk.
Items installed_in(const Files& files, const std::vector<std::string>& ignored,
                   const std::set<std::string>& folders, std::vector<std::string>& warnings,
                   const std::stop_token& stop) {
  const auto repository = git::open_enclosing(files.root());
  const auto tracks = [&](const std::string& path) {
    bool has_any = false;
    if (!repository) return has_any;
    host::Command command = git::command(
        *repository, {"--literal-pathspecs", "ls-files", "-z", "--cached", "--", path});
    command.cwd = files.root();
    git::for_each_record(command, stop, [&](std::string_view) { has_any = true; });
    return has_any;
  };
  Items items;
  const auto consider = [&](std::string_view path) {
    if (path.ends_with('/')) path.remove_suffix(1);
    for (const Ecosystem* ecosystem : ecosystems::all()) {
      const auto found =
          ecosystem->borrow == nullptr ? std::nullopt : ecosystem->borrow(files, std::string(path));
      if (found) return void(items.emplace(path, Item{*found, ecosystem}));
    }
  };
  for (const std::string& path : ignored) consider(path);
  std::set<std::string> usual;
  for (const Ecosystem* ecosystem : ecosystems::all()) {
    for (const std::string& name : ecosystem->installed_in) {
      for (const std::string& folder : folders) usual.insert(child_path(folder, name));
    }
  }
  for (const std::string& path : usual) {
    if (!files.has(path) || items.contains(path)) continue;
    const bool is_tracked = tracks(path);
    if (!is_tracked) consider(path);
    const bool is_link = fs::is_symlink(files.root() / path);
    if (is_tracked || is_link)
      warnings.push_back(cat(quote((files.root() / path).native()),
                             " is not borrowed: ", is_link ? "it is a link" : "git tracks it"));
  }
  return items;
}

class Borrower {
 public:
  Borrower(Provided& made, const std::set<std::string>& folders, const std::stop_token& stop)
      : policy_(made.policy), additions_(made.additions), folders_(folders), stop_(stop) {}

  void take_own(const Files& listed) {
    const bool has_layers = additions_.packages && !additions_.packages->replaced.empty();
    Items own =
        policy_.mode == Mode::read_only && !has_layers ? Items() : find(own_, listed.ignored());
    // It would stand in front of the fetched one.
    for (const std::string& path :
         has_layers && !is_copy() ? additions_.packages->replaced : ecosystems::Words()) {
      if (own.contains(path)) policy_.hide.push_back("/" + path);
    }
    drop_fetched(own);
    if (is_copy()) add_to_copy(own_.root(), own);
    for (const auto& entry : own) {
      // What a verification writes there would otherwise decide the next one.
      if (policy_.mode == Mode::workspace_write && is_package_folder(entry.first))
        policy_.mounts.push_back(
            {own_.root() / entry.first, child_path(inside::workspace, entry.first)});
    }
  }

  void take_from(const fs::path& project) {
    const Files files(project, hidden_);
    Items lent = find(files, files.ignored());
    drop_fetched(lent);
    std::erase_if(lent, [&](const auto& entry) {
      const Item& item = entry.second;
      const auto is_there = [&](const std::string& name) {
        return own_.has(child_path(component_of(entry.first), name));
      };
      return own_.has(entry.first) || (item.has_packages && !item.is_an_environment() &&
                                       any_of(item.ecosystem->installed_in, is_there));
    });
    for (const auto& [path, item] : lent) {
      if (item.has_packages && folders_.contains(folder_of(path)))
        refuse_drift(Files(project), folder_of(path), *item.ecosystem);
    }
    if (!is_copy()) return lend_to_bound_tree(project, lent);
    add_to_copy(project, lent);
    // Scripts and editable installs name the folder in which they were made.
    if (project != additions_.host_path && !lent.empty()) additions_.aliases.push_back(project);
  }

 private:
  bool is_copy() const { return policy_.mode == Mode::scratch; }
  static bool is_package_folder(const std::string& path) {
    return base_name(path) == inside::package_folder;
  }

  std::string component_of(const std::string& path) const {
    return project::holder_of(path, folders_).value();
  }

  Items find(const Files& files, const std::vector<std::string>& ignored) {
    Items items = installed_in(files, ignored, folders_, additions_.warnings, stop_);
    std::erase_if(items, [&](const auto& entry) {
      const auto is_there = [&](const Mount& mount) {
        return mount.target == child_path(inside::workspace, entry.first);
      };
      return entry.second.is_an_environment() ? policy_.image != policy::host_image
                                              : any_of(policy_.mounts, is_there);
    });
    return items;
  }

  void drop_fetched(Items& items) const {
    std::erase_if(items, [&](const auto& entry) {
      return entry.second.has_packages &&
             any_of(additions_.activations, [&](const policy::Activation& one) {
               const Ecosystem* fetched = ecosystems::named(one.ecosystem);
               return one.borrowed_from.empty() && fetched != nullptr &&
                      fetched->family == entry.second.ecosystem->family &&
                      one.folder == component_of(entry.first);
             });
    });
  }

  void refuse_drift(const Files& lender, const std::string& folder,
                    const Ecosystem& ecosystem) const {
    for (const std::string& name : ecosystem.lockfiles) {
      const std::string path = child_path(folder, name);
      if (own_.has(path) == lender.has(path) && own_.text(path) == lender.text(path)) continue;
      throw project::NotRun(
          Basis::dependency_drift,
          cat(path, " differs from that of ", quote(lender.root().native()),
              ", whose dependencies would be used; install this lockfile there, or pass --build"));
    }
  }

  void add_to_copy(const fs::path& project, const Items& items) {
    for (const auto& [path, item] : items) {
      additions_.borrowed.push_back({project, path});
      if (!item.is_an_environment()) additions_.env.insert(item.env.begin(), item.env.end());
    }
    // One environment for each component, and one with a usual name before another.
    for (const bool usual : {true, false}) {
      for (const auto& [path, item] : items) {
        const std::string folder = folder_of(path);
        const auto is_its = [&](const policy::Activation& one) {
          return one.folder == folder && !one.borrowed_from.empty();
        };
        if (item.is_an_environment() &&
            has_item(item.ecosystem->installed_in, base_name(path)) == usual &&
            folders_.contains(folder) && !any_of(additions_.activations, is_its))
          additions_.activations.push_back(
              {folder, item.ecosystem->name, item.env, item.path, project / path});
      }
    }
  }

  /// Without a copy there is no place for what is lent, but some tools also look above the
  /// workspace.
  void lend_to_bound_tree(const fs::path& project, const Items& lent) {
    if (!lent.contains(inside::package_folder)) return;
    policy_.mounts.push_back({project / inside::package_folder, inside::lent_packages});
    if (any_of(lent, [](const auto& entry) {
          return is_package_folder(entry.first) && contains(entry.first, "/");
        }))
      additions_.warnings.push_back(cat("only --mode scratch lends the ", inside::package_folder,
                                        " of the project's own packages, and the links to them; "
                                        "this mode lends just the root's"));
  }

  Policy& policy_;
  policy::Additions& additions_;
  const std::set<std::string>& folders_;
  const std::stop_token& stop_;
  std::vector<Glob> hidden_ = workspace::hide_globs(policy_);
  Files own_{policy_.workspace, hidden_};
};

}  // namespace

void borrow_dependencies(Provided& made, const Files& files, const std::set<std::string>& folders,
                         const fs::path& lender, const std::stop_token& stop) {
  Borrower borrower(made, folders, stop);
  borrower.take_own(files);
  if (!lender.empty() && lender != made.policy.workspace) borrower.take_from(lender);
}

}  // namespace cordon::environment
