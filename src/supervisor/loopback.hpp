// The sandbox's end of the connections that pass through the host.
#pragma once

#include "protocol/connections.hpp"
#include "protocol/messages.hpp"

namespace cordon::supervisor {

/// Listens where the setup says, and dials the ports that the host publishes.
protocol::Connections open_loopback(const protocol::Setup& setup, protocol::Outbox& outbox);

}  // namespace cordon::supervisor
