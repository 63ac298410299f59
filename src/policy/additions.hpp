// What a project's sandbox gets besides the operator's policy.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/os/fd.hpp"
#include "cordon/policy.hpp"
#include "policy/hosts.hpp"

namespace cordon::workspace {
struct GivenTree;
}

namespace cordon::policy {

/// Installed dependencies that join a scratch copy, though git may ignore them.
struct Borrowed {
  std::string project;  ///< The real path of the workspace, or of the project that lends them.
  std::string path;     ///< A folder or a file below it. It has the same place in the copy.
};

/// What the gateway adds to each request for one origin.
struct Credential {
  Destination destination;
  bool uses_tls = false;
  std::string authorization;
};

/// A file of the store with tree frames, whose paths start at the sandbox's root.
struct Layer {
  std::string file;
  std::uint64_t bytes = 0;  ///< About the room that its files take.
};

/// A sandbox that fetches packages, or that gets them from the store.
struct Packages {
  std::map<std::string, std::string> inputs;  ///< The files that a fetch starts with.
  std::vector<Layer> layers;
  std::vector<std::string> replaced;         ///< Paths of the workspace that stay out of the copy.
  std::map<std::string, std::string> links;  ///< For the prepared image: path, target.

  std::uint64_t bytes() const {
    std::uint64_t total = 0;
    for (const Layer& layer : layers) total += layer.bytes;
    return total;
  }
};

/// What leads the commands in one component's folder to its packages.
struct Activation {
  std::string folder;
  std::string ecosystem;
  Environment env;
  std::vector<std::string> path;
  std::string borrowed_from;  ///< Their folder on the host. Empty if they were fetched.
};

/// What a sandbox must know of a service that it will have. A pod's containers are fixed at its
/// start.
struct ServiceShape {
  std::string name;
  std::optional<std::string> image;
  std::vector<std::string> writable;
  bool sees_workspace = false;
};

/// What makes a sandbox a service of another, its owner, whose network it shares.
struct ServiceOf {
  /// How it sees the repository: not at all, as the owner's bind, or as the owner's scratch copy.
  enum class View { none, bound, copy };
  struct Volume {
    std::string target;
    std::string owners_path;
    std::string name;  ///< The back end fills it in.
  };

  std::string name;
  std::string owner_id;
  std::uint64_t net_namespace = 0;
  bool host_user_ids = false;
  /// The writing end of the owner's stdin. The service's client holds it, so that even after a kill
  /// of Cordon the owner ends last: an engine does not remove what another container uses.
  int owners_input = -1;
  std::vector<std::string> writable;
  View view = View::none;
  std::vector<Volume> volumes;  ///< Those of the owner's that it reads.
  bool has_name_server = false;
};

struct Additions {
  std::vector<Borrowed> borrowed;
  /// Stands for the workspace's own path on the host, where that is a temporary checkout.
  std::string host_path;
  /// More paths that lead to the workspace inside, such as the one that a borrowed venv names.
  std::vector<std::string> aliases;
  std::vector<std::string> path_front;  ///< Folders that come first on PATH.
  Environment env;                      ///< Over the image's variables, and below a request's.
  std::vector<std::string> warnings;
  bool is_for_project = false;  ///< Its own commands run there, and not just one of the caller's.
  bool tracks_changes = false;  ///< Of a scratch copy, which is then hashed as it is sent.
  bool may_share_copy = false;  ///< Later sandboxes are likely to want the same files.

  std::optional<Packages> packages;
  /// Unless it gives null, that is sent in place of the workspace and the packages.
  std::function<std::shared_ptr<const workspace::GivenTree>()> given_tree;
  std::vector<Grant> grants;  ///< Besides the policy's.
  std::vector<Credential> credentials;
  std::string ca_file;  ///< Trusted on the way out, besides the host's own store.

  std::vector<ServiceShape> services;  ///< Their names lead to the loopback.
  std::optional<ServiceOf> service_of;
  std::vector<Activation> activations;
  /// The folders that the repository controls, in which no program of the caller's is looked for.
  std::vector<std::filesystem::path> untrusted;
  bool lacks_own_fetch = false;  ///< The config has commands that fetch, and they have not run.
  std::map<std::string, std::string> tools;  ///< For each path inside, a folder of the store.
  /// Whether a build has given it the project's tools and system packages, or could.
  enum class Build : std::uint8_t { impossible, possible, done } build = Build::impossible;
  bool lacks_system_packages = false;  ///< Its base could not be given them.
  std::vector<std::shared_ptr<const os::Fd>>
      held;  ///< They keep in the store what it uses of that.

  /// That of the root's borrowed environment, such as a .venv, or null.
  const Activation* borrowed_environment() const {
    for (const Activation& one : activations) {
      if (one.folder.empty() && !one.borrowed_from.empty()) return &one;
    }
    return nullptr;
  }
};

}  // namespace cordon::policy
