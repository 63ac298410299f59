#include "policy/proxy.hpp"

#include "base/text/strings.hpp"

namespace cordon::policy {
namespace {

/// Above the range from which Linux picks ports by itself.
constexpr std::uint16_t proxy_port = 61080;

void add_proxy_variables(Environment& env, const std::vector<ServiceShape>& services) {
  std::string local = "localhost,127.0.0.1,::1";
  for (const ServiceShape& service : services) local += "," + service.name;
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"})
    env[name] = cat("http://127.0.0.1:", proxy_port);
  env["NO_PROXY"] = env["no_proxy"] = local;
  env["YARN_HTTP_PROXY"] = env["YARN_HTTPS_PROXY"] = env["HTTP_PROXY"];
  env["NODE_USE_ENV_PROXY"] = "1";
  for (const char* name :
       {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "REQUESTS_CA_BUNDLE",
        "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO", "npm_config_cafile"})
    env[name] = trusted_pem;
  std::string& java = env["JAVA_TOOL_OPTIONS"];
  for (const char* scheme : {"http", "https"})
    java += cat(" -D", scheme, ".proxyHost=127.0.0.1 -D", scheme, ".proxyPort=", proxy_port);
  java += cat(" -Djavax.net.ssl.trustStore=", trusted_for_java,
              " -Daether.connector.http.useSystemProperties=true");
}

}  // namespace

void plan_proxy(Plan& plan, const Additions& additions) {
  plan.grants = grants_of(plan.policy);
  append(plan.grants, additions.grants);
  if (plan.grants.empty()) return;
  if (plan.policy.network != Network::none) {
    plan.grants.clear();
    plan.warnings.push_back(cat("--allow-host and --allow-read limit nothing with --network ",
                                to_string(plan.policy.network)));
    return;
  }
  add_proxy_variables(plan.env, plan.additions.services);
  // An install would post its list of packages, and be refused, though it needs no answer.
  const auto only_reads = [](const Grant& grant) { return grant.access == Grant::Access::read; };
  if (any_of(plan.grants, only_reads))
    plan.env.insert({{"npm_config_audit", "false"}, {"COMPOSER_NO_AUDIT", "1"}});
  auto& listeners = plan.setup.listeners;
  listeners.push_back({"127.0.0.1", proxy_port});
  plan.forwarded.emplace_back();
  // Programs take no proxy to loopback. Only root could listen at a low port.
  for (const Grant& grant : plan.grants) {
    const protocol::Listener wanted{
        is_one_of(grant.host, {"localhost", "::1"}) ? "127.0.0.1" : grant.host, grant.port};
    const bool is_taken = any_of(listeners, [&](const auto& other) {
      return other.address == wanted.address && other.port == wanted.port;
    });
    if (!is_loopback(grant.host) || grant.port < 1024 || is_taken) continue;
    listeners.push_back(wanted);
    plan.forwarded.push_back({grant.host, grant.port});
  }
}

}  // namespace cordon::policy
