// The part of a plan that leads a sandbox's programs to the gateway. Pure.
#pragma once

#include "policy/plan.hpp"

namespace cordon::policy {

/// The gateway writes these three, with the certificates that programs inside should trust.
inline constexpr const char* trusted_pem = "/home/cordon/.cordon-ca.pem";
inline constexpr const char* trusted_for_java = "/home/cordon/.cordon-ca.p12";
/// It stands for the system's store, so it always has the host's certificates too.
inline constexpr const char* trusted_by_system = "/home/cordon/.cordon-ca.crt";

/// The first listener is the proxy. Each further one stands for a port of the host's loopback.
void plan_proxy(Plan& plan, const Additions& additions);

}  // namespace cordon::policy
