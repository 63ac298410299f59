#include "environment/tools/toolchains.hpp"

#include "base/host/files.hpp"
#include "protocol/codec.hpp"
#include "store/store.hpp"
#include "workspace/workspace.hpp"

namespace cordon::environment {
namespace {

namespace fs = std::filesystem;
using ecosystems::CallersTools;
using ecosystems::Ecosystem;
using ecosystems::is_shared_folder;
using ecosystems::is_system_path;
using ecosystems::Loan;

/// An installation's other entries hold its settings, and with them tokens: etc/npmrc, .condarc,
/// pip.conf, Maven's conf/settings.xml.
std::vector<fs::path> parts_of_installation(const fs::path& prefix) {
  std::vector<std::string> names{"bin",
                                 "lib",
                                 "lib64",
                                 "libexec",
                                 "include",
                                 "share",
                                 "boot",
                                 "conf/logging",

                                 "ssl/cacert.pem",
                                 "ssl/cert.pem",
                                 "x86_64-conda-linux-gnu",
                                 "aarch64-conda-linux-gnu"};
  for (const Ecosystem* ecosystem : ecosystems::all()) {
    const ecosystems::Words& own = ecosystem->parts_of_installation;
    if (!own.empty() && host::status_of(prefix / own[0])) append(names, own);
  }
  const fs::path real = host::real_path(prefix).value_or(prefix);
  std::vector<fs::path> parts;
  for (const std::string& name : names) {
    const auto part = host::real_path(prefix / name);
    if (part && is_within(part->native(), real.native())) parts.push_back(prefix / name);
  }
  return parts;
}

class ToolchainMounts {
 public:
  explicit ToolchainMounts(const CallersTools& tools) : tools_(tools) {}

  /// Shows the program and what its links lead to. Returns the folder for PATH.
  std::string add(const fs::path& program) {
    const std::vector<fs::path> hops = tools_.links_of(program);
    for (const fs::path& hop : hops) {
      if (!is_system_path(hop)) add_surroundings(hop);
    }
    if (hops.empty()) return "";
    if (!is_shown(hops.back())) paths_.insert(hops.back());
    if (all_of(hops, [&](const fs::path& hop) { return is_shown(hop); }))
      return program.parent_path();
    // A link cannot be mounted without its folder.
    links[cat("bin/", program.filename())] = hops.back();
    return cat(Loan::place, "/bin");
  }

  void add_folder(const fs::path& folder) {
    if (!tools_.overlaps_untrusted(folder) && !is_shown(folder)) paths_.insert(folder);
  }

  std::vector<Mount> mounts() const {
    std::vector<Mount> all;
    for (const fs::path& path : paths_) {
      if (all.empty() || !is_within(path.native(), all.back().target.native()))
        all.push_back({host::real_path(path).value_or(path), path});
    }
    return all;
  }

  std::map<std::string, std::string> links;

 private:
  bool is_shown(const fs::path& path) const {
    return is_system_path(path) || any_of(paths_, [&](const fs::path& shown) {
             return is_within(path.native(), shown.native());
           });
  }

  void add_surroundings(const fs::path& file) {
    const fs::path prefix = file.parent_path().parent_path();
    const std::string packages = policy::inside::lent_packages;
    if (const auto at = file.native().find(packages + '/'); at != std::string::npos) {
      add_folder(file.native().substr(0, at) + packages);
    } else if (file.parent_path().filename() == "bin" && !is_shared_folder(prefix)) {
      for (const fs::path& part : parts_of_installation(prefix)) add_folder(part);
    }
  }

  const CallersTools& tools_;
  std::set<fs::path> paths_;
};

void lend_from_caches(Provided& made, const project::Files& files,
                      const std::set<std::string>& folders, Loan& loan) {
  // A temporary checkout borrows from the user's own, and so needs what that refers to.
  std::vector<project::Files> projects;
  for (const std::string& folder : folders) {
    projects.push_back(files.below(folder));
    if (!made.additions.host_path.empty())
      projects.push_back(
          project::Files(made.additions.host_path, workspace::hide_globs(made.policy))
              .below(folder));
  }
  for (const Ecosystem* ecosystem : ecosystems::all()) {
    try {
      for (const project::Files& project : projects) {
        if (ecosystem->lend != nullptr && ecosystem->detect(project))
          ecosystem->lend(project, loan);
      }
    } catch (const document::Invalid& error) {
      made.additions.warnings.push_back(
          cat("no package of ", ecosystem->name, " is lent: ", error.what()));
    }
  }
}

/// A folder of the store with just the loan's files and these links, so that one mount shows them
/// and nothing else of the caches that they come from.
store::Entry store_loan(const Loan& loan, const std::map<std::string, std::string>& links,
                        Bytes limit) {
  std::string inputs = protocol::encode(loan.written) + protocol::encode(links);
  for (const auto& [name, source] : loan.copied)
    inputs += cat(name, '\0', source, '\0', fs::file_size(source), ' ',
                  static_cast<std::int64_t>(fs::last_write_time(source).time_since_epoch().count()),
                  '\0');
  const auto fill = [&](const fs::path& folder) {
    const auto place = [&](const std::string& name) {
      fs::create_directories((folder / name).parent_path());
      return folder / name;
    };
    for (const auto& [name, source] : loan.copied) fs::copy_file(source, place(name));
    for (const auto& [name, content] : loan.written) host::replace_file(place(name), content, 0644);
    for (const auto& [name, target] : links) fs::create_symlink(target, place(name));

    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      if (!entry.is_symlink())
        fs::permissions(entry, fs::perms(entry.is_directory() ? 0755 : 0644));
    }
    return "";
  };
  return store::folder(store::key_of("lent", inputs), fill, limit);
}

/// In the order of the caller's PATH, after those that the project selects.
ecosystems::Candidates find_programs(const CallersTools& tools, Loan& loan) {
  auto programs = mapped(loan.programs, [](auto& path) { return ecosystems::Candidate{path}; });
  std::set<std::string> seen;
  for (const Ecosystem* ecosystem : ecosystems::all()) {
    for (const std::string& name : ecosystem->tools) {
      if (const auto found = seen.insert(name).second ? tools.find(name) : std::nullopt)
        programs.push_back(*found);
    }
    if (ecosystem->lend_tools != nullptr && seen.insert(ecosystem->family).second)
      ecosystem->lend_tools(tools, loan);
  }
  std::stable_sort(programs.begin(), programs.end(),
                   [](auto& a, auto& b) { return a.rank < b.rank; });
  return programs;
}

}  // namespace

void add_toolchains(Provided& made, const project::Files& files,
                    const std::set<std::string>& folders) {
  Policy& policy = made.policy;
  policy::Additions& additions = made.additions;
  const CallersTools tools(files, additions.untrusted);
  Loan loan;
  // With a network the tools fetch for themselves.
  if (!policy::has_network(policy)) lend_from_caches(made, files, folders, loan);
  for (const policy::Activation& one : additions.activations) {
    if (!one.borrowed_from.empty()) loan.environments.emplace_back(one.borrowed_from);
  }

  for (const fs::path& named : policy.toolchains)
    additions.path_front.push_back((fs::absolute(named) / "bin").lexically_normal());
  ToolchainMounts shown(tools);
  for (const ecosystems::Candidate& program : find_programs(tools, loan)) {
    const std::string folder = shown.add(program.path);
    if (!is_one_of(folder, {"", "/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin"}) &&
        !has_item(additions.path_front, folder))
      additions.path_front.push_back(folder);
  }
  for (const fs::path& program : loan.interpreters) shown.add(program);
  for (const fs::path& folder : loan.folders) shown.add_folder(folder);

  std::vector<Mount> mounts = shown.mounts();
  store::Entry lent;
  if (!loan.copied.empty() || !loan.written.empty() || !shown.links.empty()) {
    lent = store_loan(loan, shown.links, policy.snapshot_limit);
    additions.held.push_back(lent.held);
    mounts.push_back({lent.path, Loan::place});
  }
  for (const Mount& mount : loan.mounts) {
    if (mount.source.is_relative() || !tools.overlaps_untrusted(mount.source))
      mounts.push_back({lent.path / mount.source, mount.target});
  }
  const auto place_of = [](const Mount& mount) {
    return mount.target.empty() ? mount.source : mount.target;
  };
  // The operator's own mounts come first.
  for (const Mount& mount : mounts) {
    if (!any_of(policy.mounts,
                [&](const Mount& earlier) { return place_of(earlier) == place_of(mount); }))
      policy.mounts.push_back(mount);
  }
  if (loan.needs_host_path) policy.workspace_path = WorkspacePath::host;
  additions.env.insert(loan.env.begin(), loan.env.end());
}

Provided with_callers_tools(const Policy& policy, const project::Files& files,
                            const fs::path& checkout) {
  Provided made{.policy = policy, .additions = {.untrusted = {policy.workspace}}};
  if (!checkout.empty()) made.additions.untrusted.push_back(checkout);
  if (policy.auto_toolchains) add_toolchains(made, files, {});
  return made;
}

std::optional<fs::path> find_in_host_image(const Provided& provided, const std::string& program) {
  std::vector<fs::path> folders(provided.additions.path_front.begin(),
                                provided.additions.path_front.end());
  for (const fs::path& toolchain : provided.policy.toolchains) folders.push_back(toolchain / "bin");
  const std::size_t lent = folders.size();
  append(folders, {"/usr/local/bin", "/usr/bin", "/bin"});
  for (std::size_t i = 0; i < folders.size(); ++i) {
    auto real = host::real_path(folders[i] / program);
    if (real && (i < lent || is_system_path(*real))) return real;
  }
  return std::nullopt;
}

std::string stamp_of_programs(const Provided& provided, const std::vector<std::string>& programs) {
  std::string stamp;
  for (const std::string& program : programs) {
    const auto path = find_in_host_image(provided, program).value_or("");
    const auto status = host::status_of(path);
    if (status) stamp += cat(path, ' ', status->st_size, ' ', status->st_mtime, '\n');
  }
  return content_hash(stamp);
}

}  // namespace cordon::environment
