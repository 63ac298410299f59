// The calls that other processes make to a warm sandbox, each on a thread of its own.
#pragma once

#include <memory>
#include <mutex>
#include <stop_token>

#include "background/keeper.hpp"
#include "background/messages.hpp"
#include "checkpoints/restore.hpp"

namespace cordon::background {

struct Served {
  environment::Sandbox& sandbox;
  const Job& job;
  Keeper& keeper;
  const changes::Store& store;

  std::mutex naming;  ///< One command at a time has its tests named.
  std::mutex mutex;   ///< For the two members below.
  std::unique_ptr<checkpoints::Restoration> wanted;
  sandbox::Ticket last_turn;  ///< No command runs after a restore has been asked for.
};

/// Until the sandbox is idle or lost, a restore is wanted, `control` is readable, or `stop` fires.
void serve_calls(Served& served, int listener, int control, const std::stop_token& stop);

}  // namespace cordon::background
