// Tools from conda-forge. Each release is one layer, which all projects share.
#pragma once

#include "environment/fetch/base.hpp"

namespace cordon::environment {

struct Tools {
  std::vector<ToolReport> reports;
  std::vector<std::pair<std::string, store::Entry>> layers;  ///< By key.
  std::vector<std::string> warnings;
  bool any_is_new = false;
};

/// Takes the base's own where it fits. A repository decides only which release is taken, so what
/// it says cannot change a layer. Throws project::NotRun or a Refusal.
Tools install_tools(const Plan& plan, const std::vector<project::Tool>& wanted, const Base& base,
                    const backend::EngineFacts& engine, const std::stop_token& stop);

}  // namespace cordon::environment
