#pragma once

#include "background/keeper.hpp"
#include "background/messages.hpp"
#include "changes/store.hpp"
#include "sandbox/session.hpp"

namespace cordon::background {

struct Served {
  sandbox::Session& session;
  const Job& job;
  Keeper& keeper;
};

/// Serves callers until the sandbox is idle or lost, `control` is readable, or `stop` fires.
void serve_calls(const Served& served, os::Fd listener, int control, const std::stop_token& stop);

}  // namespace cordon::background
