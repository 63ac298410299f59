// Verdicts for a terminal or a log.
#pragma once

#include "cordon/verify.hpp"

namespace cordon::cli {

std::string verdict_text(const Verdict& verdict);
/// A line for each cell, and one for all.
std::string verdict_text(const Verdicts& verdicts);

}  // namespace cordon::cli
