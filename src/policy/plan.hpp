// Operator policy + facts -> one container, described in full. Pure; refusals are thrown.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/model/refusal.hpp"
#include "cordon/request.hpp"
#include "policy/facts.hpp"

namespace cordon::policy {

struct Bind {
  /// Whose it is, which decides what to say when the engine cannot see it.
  enum class Role { workspace, mount, system, own };
  std::string source;
  Role role = Role::own;
  bool writable = false;
  std::optional<protocol::FileId> id;
};

struct Capability {
  const char* name;
  unsigned number;
};

/// What a package manager needs. KILL is for the supervisor, whose commands have other users.
inline constexpr Capability root_capabilities[] = {
    {"CHOWN", 0}, {"DAC_OVERRIDE", 1}, {"FOWNER", 3}, {"FSETID", 4},
    {"KILL", 5},  {"SETGID", 6},       {"SETUID", 7}};

struct Plan {
  Policy policy;  ///< With the mode, workspace, image and user filled in.
  std::string id;
  ImageFacts image;
  /// What is run: the image, or a copy of that image with the etc_files and an empty /workspace
  /// added.
  std::string run_image;
  bool needs_prepared_image = false;
  /// /workspace and its folders that lead to a mount. The engine would make those as root's.
  std::set<std::string> user_folders;
  std::set<std::string> image_links;  ///< The aliases that the prepared image must bring.

  std::map<std::string, std::string> image_tools;  ///< Those of the tools that cannot be bound.
  User user;
  User caller;
  bool keep_id = false;
  bool host_user_ids = false;  ///< Leaves Docker's userns-remap, under which files are strangers'.
  std::uint64_t max_open_files = 0;
  std::uint64_t max_processes = 0;
  std::map<std::string, std::string> labels;

  /// Set if the volumes can be overlays: who must own the files below them, on the host.
  std::optional<User> copy_owner;
  std::string shared_copy;  ///< The folder of the store that is below them, if they are.

  std::map<std::string, Bind> binds;  ///< By target, so a folder comes before what is below it.
  std::set<std::string> covered;      ///< Folders replaced by an empty, read-only one.
  std::map<std::string, std::string>
      etc_files;  ///< Path inside, content: /etc/passwd and the like.
  std::map<std::string, std::string> etc_links;  ///< Path inside, target: for the prepared image.
  std::map<std::string, std::string> generated;  ///< Host path, content: to write before the start.
  std::map<std::string, std::string> generated_links;  ///< Host path, target: likewise.

  Additions additions;
  std::vector<Grant> grants;
  std::vector<Destination> forwarded;  ///< For each of the setup's listeners. The proxy's is empty.

  Environment env;  ///< Below a request's variables.
  protocol::Setup setup;
  std::vector<std::string> warnings;

  Mode mode() const { return policy.mode.value_or(Mode::read_only); }
  bool has_gateway() const { return !grants.empty() || !policy.publish.empty(); }
  bool has_name_server() const {
    return additions.service_of ? additions.service_of->has_name_server
                                : !setup.name_server.empty();
  }
  /// In a pod, where it costs a second: the workspace and $HOME belong to the user.
  bool owns_folders() const { return additions.is_for_project || additions.tracks_changes; }
  /// `env`, with what leads to the packages of the component that holds this folder.
  Environment env_in(const std::string& folder) const;
  /// A plan names the workspace /workspace throughout. This is where `target` is really mounted.
  std::string real(const std::string& target) const;
};

/// Whether the sandbox has the host's own tree, rather than a copy or nothing.
bool binds_workspace(const Policy& policy, const Additions& additions);

/// The sandbox's /etc/hosts, with its services.
std::string hosts_file(const Plan& plan);

/// `policy` has passed resolve().
Plan make_plan(const Policy& policy, const HostFacts& host, const EngineFacts& engine,
               const ImageFacts& image);

/// For danger-full-access, where only the workspace, the variables and the deadline apply.
Plan make_host_plan(const Policy& policy, Environment host_env);

/// What to say when the engine cannot see the source of `bind`.
Refusal invisible(const Bind& bind);

}  // namespace cordon::policy
