#pragma once

#include "protocol/messages.hpp"

namespace cordon::supervisor {

/// Measures the confinement that is really in force. The host decides whether it is enough.
protocol::Attestation attest(const protocol::Setup& setup);

}  // namespace cordon::supervisor
