// --toolchain auto: the caller's own programs, and packages from the caller's caches.
#include <set>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/text/strings.hpp"
#include "ecosystems/callers_tools.hpp"
#include "ecosystems/ecosystem.hpp"
#include "environment/supplies.hpp"
#include "environment/tools/loan_folder.hpp"

namespace cordon::environment {
namespace {

namespace fs = std::filesystem;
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
                                 "pyvenv.cfg",
                                 "ssl/cacert.pem",
                                 "ssl/cert.pem",
                                 "x86_64-conda-linux-gnu",
                                 "aarch64-conda-linux-gnu"};
  if (host::status_of(prefix / "pkg/tool"))
    append(names, {"pkg", "src", "api", "misc", "go.env", "VERSION"});
  if (host::status_of(prefix / "bin/java")) append(names, {"conf", "jmods", "release"});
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
    if (std::all_of(hops.begin(), hops.end(), [&](const fs::path& hop) { return is_shown(hop); }))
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
    return is_system_path(path) ||
           std::any_of(paths_.begin(), paths_.end(), [&](const fs::path& shown) {
             return is_within(path.native(), shown.native());
           });
  }

  void add_surroundings(const fs::path& file) {
    const fs::path prefix = file.parent_path().parent_path();
    if (const auto at = file.native().find("/node_modules/"); at != std::string::npos) {
      add_folder(file.native().substr(0, at) + "/node_modules");
    } else if (file.parent_path().filename() == "bin" && !is_shared_folder(prefix)) {
      for (const fs::path& part : parts_of_installation(prefix)) add_folder(part);
    }
  }

  const CallersTools& tools_;
  std::set<fs::path> paths_;
};

Loan borrow_from_caches(const Policy& policy, const project::Files& files,
                        policy::Additions& additions) {
  Loan loan;
  // A temporary checkout borrows from the user's own, and so needs what that refers to.
  std::vector<project::Files> projects{files};
  if (!additions.host_path.empty())
    projects.emplace_back(additions.host_path, workspace::hide_globs(policy));
  for (const ecosystems::Ecosystem* ecosystem : ecosystems::all()) {
    try {
      for (const project::Files& project : projects) {
        if (ecosystem->lend != nullptr && ecosystem->detect(project))
          ecosystem->lend(project, loan);
      }
    } catch (const document::Invalid& error) {
      additions.warnings.push_back(
          cat("no package of ", ecosystem->name, " is lent: ", error.what()));
    }
  }
  return loan;
}

/// Where `pip install --user` puts packages. The rest of ~/.local is not a toolchain.
void add_user_site(ToolchainMounts& shown, Environment& env) {
  const fs::path base =
      host::variable("PYTHONUSERBASE").value_or(host::home_folder().value_or("/") / ".local");
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(base / "lib", absent)) {
    if (!host::status_of(entry.path() / "site-packages")) continue;
    shown.add_folder(entry.path() / "site-packages");
    env["PYTHONUSERBASE"] = base;
  }
}

}  // namespace

void add_toolchains(Supplies& supplies, bool lends_packages) {
  Policy& policy = supplies.policy;
  policy::Additions& additions = supplies.additions;
  const auto files = project::Files::of(policy);
  const CallersTools tools(files, supplies.untrusted);
  // With a network the tools fetch for themselves.
  Loan loan = lends_packages && !policy::has_network(policy)
                  ? borrow_from_caches(policy, files, additions)
                  : Loan();

  std::vector<CallersTools::Found> programs;
  programs.reserve(loan.programs.size());
  for (const fs::path& program : loan.programs) programs.push_back({program});
  for (const std::string& name : toolchain_programs()) {
    if (const auto found = tools.find(name)) programs.push_back(*found);
  }
  std::stable_sort(programs.begin(), programs.end(),
                   [](auto& a, auto& b) { return a.rank < b.rank; });
  ToolchainMounts shown(tools);
  for (const CallersTools::Found& program : programs) {
    const std::string folder = shown.add(program.path);
    const bool is_on_path =
        is_one_of(folder, {"", "/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin"}) ||
        std::count(additions.path_front.begin(), additions.path_front.end(), folder) > 0;
    if (!is_on_path) additions.path_front.push_back(folder);
    if (program.path.filename() == "java" && program.rank == 0)
      loan.env["JAVA_HOME"] = program.path.parent_path().parent_path();
  }
  for (const fs::path& virtualenv :
       {supplies.virtualenv, policy.workspace / ".venv", policy.workspace / "venv"}) {
    if (virtualenv.empty()) continue;
    for (const fs::path& base : tools.bases_of(virtualenv)) shown.add(base);
  }
  add_user_site(shown, loan.env);

  std::vector<Mount> mounts = shown.mounts();
  const fs::path lent = fill_loan_folder(loan, shown.links);
  if (!lent.empty()) mounts.push_back({lent, Loan::place});
  for (Mount mount : loan.mounts) {
    if (mount.source.is_relative()) {
      mount.source = lent / mount.source;
    } else if (tools.overlaps_untrusted(mount.source)) {
      continue;
    }
    mounts.push_back(mount);
  }
  const auto place_of = [](const Mount& mount) {
    return mount.target.empty() ? mount.source : mount.target;
  };
  // The operator's own mounts come first.
  for (const Mount& mount : mounts) {
    if (std::none_of(policy.mounts.begin(), policy.mounts.end(),
                     [&](const Mount& earlier) { return place_of(earlier) == place_of(mount); }))
      policy.mounts.push_back(mount);
  }
  if (loan.needs_host_path) policy.workspace_path = WorkspacePath::host;
  additions.env.insert(loan.env.begin(), loan.env.end());
  // So do the toolchains that the operator names, after a virtual environment.
  auto place = additions.path_front.begin() + (supplies.virtualenv.empty() ? 0 : 1);
  for (const fs::path& named : policy.toolchains)
    place =
        additions.path_front.insert(place, (fs::absolute(named) / "bin").lexically_normal()) + 1;
}

}  // namespace cordon::environment
