#include "environment/fetch/mirrors.hpp"

#include "base/document/url.hpp"
#include "base/model/refusal.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon::environment {
namespace {

/// Cargo's start with "sparse+".
bool uses_tls(const document::Url& url) {
  return url.scheme.ends_with("https");
}

const std::map<std::string, std::vector<const char*>>& mirror_variables() {
  static const std::map<std::string, std::vector<const char*>> names{
      {"npm",
       {"CORDON_MIRROR_NPM", "npm_config_registry", "pnpm_config_registry",
        "YARN_NPM_REGISTRY_SERVER"}},
      {"pip", {"CORDON_MIRROR_PIP", "PIP_INDEX_URL", "UV_INDEX_URL"}},
      {"go", {"CORDON_MIRROR_GO", "GOPROXY"}},
      {"cargo", {"CORDON_MIRROR_CARGO"}},
      {"maven", {"CORDON_MIRROR_MAVEN"}}};
  return names;
}

/// Go takes a list, in which "direct" and "off" are words.
std::vector<std::string> addresses_in(const std::string& kind, const std::string& value) {
  if (kind != "go") return {value};
  const std::string list = replace_all(value, "|", ",");
  const auto all = split(list, ',');
  std::vector<std::string> urls(all.begin(), all.end());
  std::erase_if(urls, [](const std::string& word) { return is_one_of(word, {"direct", "off"}); });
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
    if (!mirror_variables().contains(kind)) {
      throw Refusal(Code::invalid_request, "mirror: its name is not npm, pip, go, cargo or maven",
                    "correct that option");
    }
    const auto urls = addresses_in(kind, value);
    if (urls.empty() || !std::all_of(urls.begin(), urls.end(), destination_of)) {
      throw Refusal(Code::invalid_request, cat("mirror: the value for ", kind, " is not a URL"),
                    "give an http or https URL, with %40 for an @ in its password");
    }
  }
}

void add_mirrors(const DependencyOptions& options, policy::Additions& additions) {
  Environment& env = additions.env;
  for (const auto& [kind, value] : options.mirrors) {
    std::string shown = value;
    for (const std::string& address : addresses_in(kind, value)) {
      const document::Url url = document::parse_url(address).value();
      const policy::Destination destination = destination_of(address).value();
      additions.grants.push_back({.host = destination.host, .port = destination.port});
      if (url.userinfo)
        additions.credentials.push_back(
            {destination, uses_tls(url), "Basic " + to_base64(*url.userinfo)});
      shown = replace_all(shown, address, url.without_userinfo());
      if (!uses_tls(url) && kind == "pip") env["PIP_TRUSTED_HOST"] = url.authority;
      if (!uses_tls(url) && kind == "npm") env["YARN_UNSAFE_HTTP_WHITELIST"] = destination.host;
    }
    for (const char* name : mirror_variables().at(kind)) env[name] = shown;
  }
}

std::string without_tokens(std::string text, const DependencyOptions& options) {
  for (const auto& entry : options.mirrors) {
    const std::string path = document::parse_url(entry.second).value_or(document::Url()).target;
    for (const auto part : split(path, '/')) {
      if (part.size() >= 12) text = replace_all(text, part, "***");
    }
  }
  return text;
}

}  // namespace cordon::environment
