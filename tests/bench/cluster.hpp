#pragma once

namespace cordon::bench {

/// The rows for Kubernetes, under scripts/with-cluster.sh.
void measure_cluster();

}  // namespace cordon::bench
