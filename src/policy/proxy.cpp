#include "policy/proxy.hpp"

#include "base/text/strings.hpp"

namespace cordon::policy {
namespace {

/// Above the range from which Linux picks ports by itself.
constexpr std::uint16_t proxy_port = 61080;

/// The gateway leads a local request back inside. These lists only save it the way.
void add_proxy_variables(Environment& env, const std::vector<ServiceShape>& services) {
  std::string local = "localhost,127.0.0.1,::1";
  std::string local_for_java = "localhost|127.*|[::1]";
  for (const ServiceShape& service : services) {
    local += "," + service.name;
    local_for_java += "|" + service.name;
  }
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"})
    env[name] = cat("http://127.0.0.1:", proxy_port);
  env["NO_PROXY"] = env["no_proxy"] = local;
  env["YARN_HTTP_PROXY"] = env["YARN_HTTPS_PROXY"] = env["HTTP_PROXY"];
  env["NODE_USE_ENV_PROXY"] = "1";
  std::string& java = env["JAVA_TOOL_OPTIONS"];
  for (const char* scheme : {"http", "https"})
    java += cat(" -D", scheme, ".proxyHost=127.0.0.1 -D", scheme, ".proxyPort=", proxy_port);
  java += cat(" -Dhttp.nonProxyHosts=", local_for_java,
              " -Daether.connector.http.useSystemProperties=true");
}

void add_trust_variables(Environment& env) {
  for (const char* name : {"CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "REQUESTS_CA_BUNDLE",
                           "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO", "npm_config_cafile"})
    env[name] = trusted_pem;
  env["SSL_CERT_FILE"] = trusted_by_system;
  env["JAVA_TOOL_OPTIONS"] += cat(" -Djavax.net.ssl.trustStore=", trusted_for_java);
}

/// The authority is new for each sandbox, and an image is not. So the image gets links.
void link_systems_store(Plan& plan) {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/cert.pem",
                           "/etc/ssl/ca-bundle.pem", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/pki/tls/cert.pem", "/etc/pki/ca-trust/source/anchors/cordon.crt"})
    plan.etc_links[path] = trusted_by_system;
  plan.etc_links["/etc/ssl/certs/java/cacerts"] = trusted_for_java;
  std::erase_if(plan.binds, [](const auto& bind) {
    return bind.second.role == Bind::Role::system && is_within(bind.first, "/etc/ssl/certs");
  });
}

/// Programs take no proxy to loopback, and look up no name for it.
void forward_loopback(Plan& plan) {
  for (const Grant& grant : plan.grants) {
    if (!is_loopback(grant.host)) continue;
    for (const std::uint16_t port : granted_ports({grant}, grant.host)) {
      const protocol::Listener wanted{
          is_one_of(grant.host, {"localhost", "::1"}) ? "127.0.0.1" : grant.host, port};
      if (has_item(plan.setup.listeners, wanted)) continue;
      plan.setup.listeners.push_back(wanted);
      plan.forwarded.push_back({grant.host, port});
    }
  }
}

}  // namespace

void plan_proxy(Plan& plan, const Additions& additions) {
  // Also where nothing is granted: npm and Yarn refuse settings that name an unset variable.
  for (const Secret& secret : secrets_of(plan.policy)) plan.env[secret.name] = secret.placeholder();
  plan.grants = grants_of(plan.policy);
  append(plan.grants, additions.grants);
  if (plan.policy.network != Network::none) {
    const std::string network = cat(" with --network ", to_string(plan.policy.network));
    if (!plan.grants.empty())
      plan.warnings.push_back("--allow-host and --allow-read limit nothing" + network);
    if (!plan.policy.secrets.empty())
      plan.warnings.push_back("the commands' requests get no value of a --secret" + network);
    plan.grants.clear();
  }
  if (plan.grants.empty()) return;
  add_proxy_variables(plan.env, plan.additions.services);
  add_trust_variables(plan.env);
  const bool has_read_grant =
      any_of(plan.grants, [](const Grant& grant) { return grant.access == Grant::Access::read; });
  // An install would post its list of packages, and be refused, though it needs no answer.
  if (has_read_grant) plan.env.insert({{"npm_config_audit", "false"}, {"COMPOSER_NO_AUDIT", "1"}});
  if (has_read_grant || !plan.policy.secrets.empty()) link_systems_store(plan);
  plan.setup.name_server = inside::name_server;
  plan.setup.listeners.push_back({"127.0.0.1", proxy_port});
  plan.forwarded.emplace_back();
  forward_loopback(plan);
}

}  // namespace cordon::policy
