// The part of a plan that leads a sandbox's programs to the gateway. Pure.
#pragma once

#include "policy/plan.hpp"

namespace cordon::policy {

/// The gateway writes these two, with the certificates that programs inside should trust.
inline constexpr const char* trusted_pem = "/home/cordon/.cordon-ca.pem";
inline constexpr const char* trusted_for_java = "/home/cordon/.cordon-ca.p12";

/// The first listener is the proxy. Each further one stands for a port of the host's loopback.
void plan_proxy(Plan& plan, const Additions& additions);

}  // namespace cordon::policy
