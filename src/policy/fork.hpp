// The policy of a sandbox that starts from another's files. Pure.
#pragma once

#include "cordon/policy.hpp"

namespace cordon::policy {

/// The source's, without its published ports, which are taken, and with the operator's ceilings.
Policy for_fork(Policy source, const Policy& operators);

/// Throws a Refusal if `fork` has a grant that `source` lacks, or would need other files.
void require_within(const Policy& fork, const Policy& source);

}  // namespace cordon::policy
