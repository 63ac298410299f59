#pragma once

#include <cstdint>

namespace cordon::supervisor {

/// Blocks until a process of this sandbox listens at this TCP port, unless it is 0. It makes no
/// connection, which a server might count or log. Then it waits up to a second for the sandbox's
/// processes to rest, since a server such as PostgreSQL opens its port a moment before it takes
/// clients.
void await_readiness(std::uint16_t port);

}  // namespace cordon::supervisor
