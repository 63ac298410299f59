// Dependencies that were installed into a project on the host.
#pragma once

#include <set>

#include "environment/provide.hpp"

namespace cordon::environment {

/// `folders` are those of the components, and the root. `lender` gives what the workspace lacks,
/// and may be empty. Throws project::NotRun if that has other lockfiles.
void borrow_dependencies(Provided& made, const std::set<std::string>& folders,
                         const std::filesystem::path& lender, const std::stop_token& stop);

}  // namespace cordon::environment
