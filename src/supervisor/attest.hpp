#pragma once

#include "wire/messages.hpp"

namespace cordon::supervisor {

/// Measures the confinement that is really in force. The host decides whether it is enough.
wire::Attestation attest(const wire::Setup& setup);

}  // namespace cordon::supervisor
