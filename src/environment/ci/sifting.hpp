// Which of a job's deeds a sandbox repeats.
#pragma once

#include "environment/ci/script.hpp"

namespace cordon::environment::ci {

/// Gives each of the others its obstacle.
void sift(std::vector<Deed>& deeds, importers::Run& run, const project::Files& files);

bool is_a_test(const Deed& deed);
/// One under a sanitizer, an emulator or the like.
bool names_a_special_build(const std::string& text);
bool is_special(const Deed& deed);
/// The text of the repository's scripts that it runs.
std::string scripts_of(const Deed& deed, const project::Files& files);

}  // namespace cordon::environment::ci
