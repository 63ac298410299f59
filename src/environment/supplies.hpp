// What a sandbox gets from the host so that a project runs as it does there.
#pragma once

#include <stop_token>

#include "sandbox/session.hpp"
#include "store/snapshot.hpp"

namespace cordon::environment {

struct Lending {
  std::filesystem::path project;   ///< Lends what the workspace lacks, as for --host-project.
  std::filesystem::path checkout;  ///< The user's own, where the workspace is a temporary one.
  bool is_for_project = false;     ///< For verify and check, which lend in the bound modes too.
  bool image_has_node_modules = false;
  bool image_has_virtualenv = false;
};

struct Supplies {
  Policy policy;  ///< With the mounts of the toolchains.
  policy::Additions additions;
  /// The borrowed virtual environment that comes first on PATH, by its path on the host.
  std::filesystem::path virtualenv;
  /// The folders that the repository controls, in which no program of the caller's is looked for.
  std::vector<std::filesystem::path> untrusted;
  /// If the image that was named is one, the policy has its base instead.
  std::optional<snapshot::Stored> snapshot;
  bool lacks_own_fetch = false;  ///< The config has commands that fetch, and they have not run.

  /// What must run before the snapshot's packages can be used.
  std::vector<std::string> install_commands() const;
};

/// Throws a Refusal, or project::NotRun if the lender has other lockfiles.
Supplies supply(const Policy& policy, const Lending& lending, const std::stop_token& stop);

/// Only the caller's toolchains, with no package of their caches.
Supplies supply_tools(const Policy& policy);
/// The real path of what a sandbox on the host image would run by that name.
std::optional<std::filesystem::path> find_in_host_image(const Supplies& supplies,
                                                        const std::string& program);
/// The same question, for what `init` writes.
std::function<bool(const std::string&)> host_image_has(const Policy& policy);

/// Runs them in order. Throws project::NotRun if one does not pass.
void install(sandbox::Session& session, const std::vector<std::string>& commands,
             const std::stop_token& stop);

enum class Tracking { none, changes };

/// Opens a sandbox with the supplies of its own workspace. With a `lending`, the install commands
/// are left to the caller.
void open(sandbox::Session& session, const Policy& policy, const std::stop_token& stop,
          Tracking tracking = Tracking::none, const std::optional<Lending>& lending = {});

/// The two halves of supply().
void borrow_dependencies(Supplies& supplies, const Lending& lending, const std::stop_token& stop);
void add_toolchains(Supplies& supplies, bool lends_packages);

}  // namespace cordon::environment
