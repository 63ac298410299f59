// From a plan to what a sandbox is opened with: its image, its layers, and what the host lends.
#pragma once

#include <stop_token>

#include "environment/plan.hpp"
#include "policy/additions.hpp"
#include "store/store.hpp"

namespace cordon::environment {

struct Provided {
  Policy policy;  ///< With the image that runs, and with the mounts of the toolchains.
  policy::Additions additions;
  std::string image;  ///< For a verdict: the image's name, or that of the snapshot on top of it.
  std::string why;
  std::vector<project::Command> install;  ///< They run without a network before anything else does.
  std::vector<std::string> warnings;
  std::vector<ToolReport> tools;
};

/// The description of a layer in the store: a component's packages, or a tool.
struct StoredLayer {
  std::string ecosystem;  ///< Empty for a tool.
  std::string folder;     ///< The component's, or the tool's path inside.
  ecosystems::Use use;
  std::uint64_t bytes = 0;  ///< About the room that it takes in a sandbox. 0 if it is mounted.
};

void add_layer(Provided& made, const StoredLayer& layer, const store::Entry& entry);

/// Fetches if the plan allows that. Throws project::NotRun or a Refusal.
Provided provide(const Plan& plan, const std::stop_token& stop);

/// A part of that: what was installed into the project on the host. `folders` are those of the
/// components, and the root. `lender` gives what the workspace lacks, and may be empty. Throws
/// project::NotRun if that has other lockfiles.
void borrow_dependencies(Provided& made, const project::Files& files,
                         const std::set<std::string>& folders, const std::filesystem::path& lender,
                         const std::stop_token& stop);

}  // namespace cordon::environment
