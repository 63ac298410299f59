#include "environment/fetch/mirrors.hpp"

#include "base/document/url.hpp"
#include "base/model/refusal.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::environment {
namespace {

/// Cargo's start with "sparse+".
bool uses_tls(const document::Url& url) {
  return url.scheme.ends_with("https");
}

const ecosystems::Mirror& mirror_named(const std::string& kind) {
  // These two serve every ecosystem. Cordon's own scripts read their variables.
  static const std::array general{ecosystems::Mirror{"apt"}, ecosystems::Mirror{"conda"}};
  std::set<std::string> kinds;
  for (const ecosystems::Mirror& mirror : general) {
    if (mirror.kind == kind) return mirror;
    kinds.insert(mirror.kind);
  }
  for (const ecosystems::Ecosystem* ecosystem : ecosystems::all()) {
    if (ecosystem->mirror.kind.empty()) continue;
    if (ecosystem->mirror.kind == kind) return ecosystem->mirror;
    kinds.insert(ecosystem->mirror.kind);
  }
  throw Refusal(Code::invalid_request, "mirror: its name is not one of " + join(kinds, ", "),
                "correct that option");
}

std::vector<std::string> addresses_in(const ecosystems::Mirror& mirror, const std::string& value) {
  if (mirror.words.empty()) return {value};
  std::vector<std::string> urls = ecosystems::words_of(replace_all(value, "|", ","), ',');
  std::erase_if(urls, [&](const std::string& word) { return has_item(mirror.words, word); });
  return urls;
}

}  // namespace

std::optional<policy::Destination> destination_of(std::string_view url) {
  const auto parsed = document::parse_url(url);
  if (!parsed || !(uses_tls(*parsed) || parsed->scheme.ends_with("http"))) return std::nullopt;
  return policy::parse_destination(parsed->authority, uses_tls(*parsed) ? 443 : 80);
}

void validate_mirrors(const DependencyOptions& options) {
  for (const auto& [kind, value] : options.mirrors) {
    const auto urls = addresses_in(mirror_named(kind), value);
    if (urls.empty() || !all_of(urls, destination_of)) {
      throw Refusal(Code::invalid_request, cat("mirror: the value for ", kind, " is not a URL"),
                    "give an http or https URL, with %40 for an @ in its password");
    }
  }
}

void add_mirrors(const DependencyOptions& options, policy::Additions& additions) {
  Environment& env = additions.env;
  for (const auto& [kind, value] : options.mirrors) {
    const ecosystems::Mirror& mirror = mirror_named(kind);
    std::string shown = value;
    for (const std::string& address : addresses_in(mirror, value)) {
      const document::Url url = document::parse_url(address).value();
      const policy::Destination destination = destination_of(address).value();
      additions.grants.push_back({.host = destination.host, .port = destination.port});
      if (url.userinfo)
        additions.credentials.push_back(
            {destination, uses_tls(url), "Basic " + to_base64(*url.userinfo)});
      shown = replace_all(shown, address, url.without_userinfo());
      if (!uses_tls(url) && !mirror.plain_host_variable.empty())
        env[mirror.plain_host_variable] =
            contains(destination.host, ":") ? cat('[', destination.host, ']') : destination.host;
    }
    env["CORDON_MIRROR_" + uppercase(kind)] = shown;
    for (const std::string& name : mirror.variables) env[name] = shown;
  }
}

std::string without_tokens(std::string text, const DependencyOptions& options) {
  for (const auto& [kind, value] : options.mirrors) {
    for (const std::string& address : addresses_in(mirror_named(kind), value)) {
      const std::string path = document::parse_url(address).value_or(document::Url()).target;
      for (const auto part : split(path, '/')) {
        if (part.size() >= 12) text = replace_all(text, part, "***");
      }
    }
  }
  return text;
}

}  // namespace cordon::environment
