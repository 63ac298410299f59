// Failed tests as workflow commands of GitHub Actions, which shows them at their lines. Pure.
#pragma once

#include "cordon/review.hpp"

namespace cordon::verification {

/// A line for each. `folder` leads from the top of the repository to the workspace.
std::string annotations_of(const Verdicts& verdicts, const std::string& folder);
std::string annotations_of(const Review& review, const std::string& folder);

}  // namespace cordon::verification
