#include "policy/hosts.hpp"

#include <arpa/inet.h>

#include <array>
#include <set>

#include "base/model/variables.hpp"
#include "base/text/strings.hpp"

namespace cordon::policy {
namespace {

constexpr const char* registries[] = {
    "registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "npm.jsr.io", "pypi.org",
    "files.pythonhosted.org", "proxy.golang.org", "sum.golang.org", "index.crates.io",
    "static.crates.io", "crates.io", "repo.maven.apache.org", "repo1.maven.org",
    "plugins.gradle.org", "plugins-artifacts.gradle.org", "rubygems.org", "index.rubygems.org",
    "api.nuget.org", "repo.packagist.org", "github.com", "api.github.com", "codeload.github.com",
    "raw.githubusercontent.com", "objects.githubusercontent.com",
    "release-assets.githubusercontent.com", "gitlab.com", "bitbucket.org", "codeberg.org", "jsr.io",
    // Go's proxy redirects large modules there.
    "storage.googleapis.com"};

/// They count among the registries where a package can be installed.
constexpr const char* distributions[] = {
    "deb.debian.org",   "security.debian.org",    "archive.ubuntu.com",  "security.ubuntu.com",
    "ports.ubuntu.com", "dl-cdn.alpinelinux.org", "dl.fedoraproject.org"};

/// The 4 or 16 bytes of an address. Empty if it is none.
std::string bytes_of_address(const std::string& text) {
  std::array<char, 16> bytes{};
  if (::inet_pton(AF_INET, text.c_str(), bytes.data()) == 1) return {bytes.data(), 4};
  if (::inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1) return {bytes.data(), 16};
  return "";
}

bool is_in_range(std::string_view address, const std::string& start, std::size_t bits) {
  const std::string first = bytes_of_address(start);
  if (first.size() != address.size()) return false;
  for (std::size_t bit = 0; bit < bits; ++bit) {
    if (((static_cast<unsigned char>(first[bit / 8] ^ address[bit / 8]) << (bit % 8)) & 0x80U) != 0)
      return false;
  }
  return true;
}

/// The IPv4 address that a mapped, translated or 6to4 one leads to.
std::string unwrapped(std::string address) {
  if (is_in_range(address, "::ffff:0:0", 96) || is_in_range(address, "64:ff9b::", 96))
    return address.substr(12);
  return is_in_range(address, "2002::", 16) ? address.substr(2, 4) : std::move(address);
}

std::optional<std::uint16_t> parse_port(std::string_view text) {
  const auto port = to_number<std::uint16_t>(text);
  return port == 0 ? std::nullopt : port;
}

bool covers_port(std::uint16_t named, std::uint16_t asked) {
  return named == 0 ? asked == 80 || asked == 443 : asked == named;
}

}  // namespace

std::string Destination::text() const {
  const std::string name = contains(host, ":") && is_address(host) ? cat('[', host, ']') : host;
  return port == 0 ? name : cat(name, ':', port);
}

bool is_address(const std::string& host) {
  return !bytes_of_address(host).empty();
}

std::optional<std::string> normal_host(std::string_view host) {
  if (host.size() > 254 || has_control_character(host)) return std::nullopt;
  if (const std::string bytes = bytes_of_address(std::string(host)); !bytes.empty()) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    return ::inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(), text.data(),
                       text.size());
  }
  if (host.ends_with('.')) host.remove_suffix(1);
  std::string name = lowercase(host);
  // A resolver takes "127.1" and "0x7f000001" for addresses.
  const std::string last = name.substr(name.rfind('.') + 1);
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos ||
      contains("." + name, "..") || last.starts_with("0x") ||
      last.find_first_not_of("0123456789") == std::string::npos)
    return std::nullopt;
  return name;
}

std::optional<Destination> parse_destination(std::string_view text, std::uint16_t usual_port) {
  const bool has_brackets = text.starts_with('[') && contains(text, "]");
  const auto end = has_brackets ? text.find(']') + 1 : std::min(text.find(':'), text.size());
  const auto host = normal_host(has_brackets ? text.substr(1, end - 2) : text.substr(0, end));
  const auto rest = text.substr(end);
  const auto port = rest.starts_with(':')             ? parse_port(rest.substr(1))
                    : rest.empty() && usual_port != 0 ? std::optional(usual_port)
                                                      : std::nullopt;
  if (!host || !port || has_brackets != contains(*host, ":")) return std::nullopt;
  return Destination{*host, *port};
}

std::optional<PublishedPort> parse_published_port(std::string_view text) {
  const auto colon = text.find(':');
  const auto outside = parse_port(text.substr(0, colon));
  const auto inside = parse_port(text.substr(colon + 1));
  return outside && inside ? std::optional(PublishedPort{*outside, *inside}) : std::nullopt;
}

std::vector<Grant> parse_grants(std::string_view pattern, Grant::Access access) {
  std::vector<Grant> grants;
  if (lowercase(pattern) == "registries") {
    for (const char* host : registries) grants.push_back({.host = host, .access = access});
    return grants;
  }
  const bool is_wildcard = pattern == "*" || pattern.starts_with("*.") || pattern.starts_with("*:");
  const std::string name = is_wildcard ? cat('x', pattern.substr(1)) : std::string(pattern);
  const auto named = parse_destination(name, 443);
  if (!named) return grants;
  return {{.host = named->host.substr(is_wildcard ? 1 : 0),
           .is_wildcard = is_wildcard,
           .port = parse_destination(name) ? named->port : std::uint16_t{0},
           .access = access,
           .is_public_only = is_wildcard}};
}

std::vector<Grant> grants_of(const Policy& policy) {
  std::vector<Grant> grants;
  const auto add = [&](const std::string& pattern, Grant::Access access) {
    append(grants, parse_grants(pattern, access));
    if (!policy.root || lowercase(pattern) != "registries") return;
    for (const char* host : distributions) grants.push_back({.host = host, .access = access});
  };
  for (const std::string& pattern : policy.allow_host) add(pattern, Grant::Access::full);
  for (const std::string& pattern : policy.allow_read) add(pattern, Grant::Access::read);
  return grants;
}

const Grant* find_grant(const std::vector<Grant>& grants, const Destination& destination) {
  const auto width = [](const Grant& grant) {
    return std::pair(grant.access, !grant.is_public_only);
  };
  const Grant* widest = nullptr;
  for (const Grant& grant : grants) {
    const bool has_port = covers_port(grant.port, destination.port);
    const bool has_host =
        grant.is_wildcard ? destination.host.ends_with(grant.host) && !is_address(destination.host)
                          : destination.host == grant.host;
    if (has_port && has_host && (widest == nullptr || width(grant) > width(*widest)))
      widest = &grant;
  }
  return widest;
}

std::vector<std::uint16_t> granted_ports(const std::vector<Grant>& grants,
                                         const std::string& host) {
  std::set<std::uint16_t> named{80, 443};
  for (const Grant& grant : grants) named.insert(grant.port);
  std::vector<std::uint16_t> ports(named.begin(), named.end());
  std::erase_if(ports, [&](auto port) { return find_grant(grants, {host, port}) == nullptr; });
  return ports;
}

bool Secret::is_for(const Destination& destination) const {
  return destination.host == host && covers_port(port, destination.port);
}

std::optional<Secret> parse_secret(std::string_view text) {
  const auto at = text.find('@');
  if (at == std::string_view::npos || !is_variable_name(text.substr(0, at))) return std::nullopt;
  const auto grants = parse_grants(text.substr(at + 1), Grant::Access::read);
  if (grants.size() != 1 || grants[0].is_wildcard) return std::nullopt;
  return Secret{std::string(text.substr(0, at)), grants[0].host, grants[0].port};
}

std::vector<Secret> secrets_of(const Policy& policy) {
  return mapped(policy.secrets, [](const auto& text) { return parse_secret(text).value(); });
}

bool is_in_network(const std::string& host, std::string_view range) {
  const auto slash = range.find('/');
  const std::string address = bytes_of_address(host);
  const auto bits = to_number<std::size_t>(range.substr(slash + 1));
  return slash != std::string_view::npos && !address.empty() && bits &&
         *bits <= 8 * address.size() &&
         is_in_range(address, std::string(range.substr(0, slash)), *bits);
}

// The documentation and benchmark ranges count as public: caches and VPN clients hand those out.
bool is_public_address(const std::string& address, const std::vector<std::string>& own) {
  const std::string bytes = unwrapped(bytes_of_address(address));
  constexpr std::pair<const char*, std::size_t> closed[] = {
      {"0.0.0.0", 8},
      {"10.0.0.0", 8},
      {"100.64.0.0", 10},
      {"127.0.0.0", 8},
      {"169.254.0.0", 16},
      {"172.16.0.0", 12},
      {"192.0.0.0", 24},
      {"192.168.0.0", 16},
      {"224.0.0.0", 3},
      {"2001::", 32},
      // Azure's services for a virtual machine.
      {"168.63.129.16", 32}};
  return (bytes.size() == 4 || is_in_range(bytes, "2000::", 3)) &&
         none_of(closed,
                 [&](auto& range) { return is_in_range(bytes, range.first, range.second); }) &&
         none_of(own, [&](const std::string& one) { return bytes_of_address(one) == bytes; });
}

bool is_loopback(const std::string& host) {
  return is_one_of(host, {"localhost", "::1"}) ||
         is_in_range(bytes_of_address(host), "127.0.0.0", 8);
}

bool is_local(const std::string& host) {
  return is_loopback(host) || is_one_of(host, {"0.0.0.0", "::"}) || host.ends_with(".localhost");
}

bool has_network(const Policy& policy) {
  return policy.network != Network::none || !policy.allow_host.empty() ||
         !policy.allow_read.empty();
}

Policy without_network(Policy policy) {
  policy.network = Network::none;
  policy.allow_host.clear();
  policy.allow_read.clear();
  policy.publish.clear();
  return policy;
}

Policy closed(Policy policy) {
  policy.env.clear();
  policy.mounts.clear();
  policy.no_spawn = policy.root = false;
  policy.limits.kill_after_output.reset();
  return without_network(std::move(policy));
}

}  // namespace cordon::policy
