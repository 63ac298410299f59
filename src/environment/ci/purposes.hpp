// What a call of a CI job is for, by its program and by the scripts that it leads to.
#pragma once

#include "ecosystems/ecosystem.hpp"

namespace cordon::environment::ci {

using ecosystems::Call;
using ecosystems::Purpose;
using ecosystems::Words;

struct Reasoned {
  Purpose purpose;
  std::vector<Call> calls;  ///< It, what it starts, and what the scripts of those call.
};

/// `files` are the root's. The kind is unknown for what most likely prepares something.
Reasoned purpose_of(const project::Files& files, const Call& call);
/// Without sudo, timeout and the like.
Words without_wrappers(Words words);

}  // namespace cordon::environment::ci
