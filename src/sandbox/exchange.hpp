#pragma once

#include <atomic>
#include <stop_token>

#include "backend/channel.hpp"
#include "cordon/request.hpp"
#include "cordon/result.hpp"
#include "policy/plan.hpp"

namespace cordon::sandbox {

struct Exchanged {
  Result result;  ///< Of the sandbox's facts it has only the limit.
  /// The supervisor answered, and said that no process is left.
  bool is_settled = false;
};

/// Sends one command to an idle supervisor and follows it to its end. From the first byte sent, the
/// command may have run: so this throws only before that, and then only the supervisor can say
/// "not started".
Exchanged exchange(backend::Channel& channel, const policy::Plan& plan, protocol::Exec exec,
                   const Io& io, const std::stop_token& stop,
                   const std::atomic<bool>& stop_is_interrupt);

}  // namespace cordon::sandbox
