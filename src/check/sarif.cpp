#include <array>
#include <map>

#include "cordon/check.hpp"
#include "json/value.hpp"
#include "policy/facts.hpp"
#include "text/hash.hpp"
#include "text/strings.hpp"

namespace cordon {
namespace {

using json::array;
using json::object;
using json::Value;

/// In SARIF, braces are placeholders and square brackets make links.
Value message(std::string_view text) {
  std::string plain;
  for (const char c : text)
    plain += c == '{' || c == '}'                ? cat(c, c)
             : c == '[' || c == ']' || c == '\\' ? cat('\\', c)
                                                 : cat(c);
  return object({{"text", plain}});
}

/// Always a relative reference, so a check cannot point a viewer at a URL.
std::string uri_of(std::string_view file) {
  if (is_within(file, policy::inside::workspace))
    file.remove_prefix(std::string_view(policy::inside::workspace).size());
  std::string uri;
  for (const char c : join(split(file, '/'), "/")) {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
                          (c >= '0' && c <= '9') || contains("/-._~", {&c, 1});
    uri += is_plain ? cat(c) : "%" + to_hex({&c, 1});
  }
  return uri.empty() ? "." : uri;
}

Value location_of(const Diagnostic& diagnostic) {
  Value location = object();
  if (diagnostic.file) {
    Value physical =
        object({{"artifactLocation",
                 object({{"uri", uri_of(*diagnostic.file)}, {"uriBaseId", "%SRCROOT%"}})}});
    if (diagnostic.line) physical.add("region", object({{"startLine", diagnostic.line}}));
    location.add("physicalLocation", physical);
  }
  if (diagnostic.entity)
    location.add("logicalLocations", array({object({{"name", diagnostic.entity}})}));
  return location;
}

}  // namespace

std::string to_sarif(const CheckReport& report) {
  Value rules = array();
  Value results = array();
  std::map<std::string, std::size_t> rule_index;
  for (const Diagnostic& diagnostic : report.diagnostics) {
    const auto [rule, is_new] = rule_index.emplace(diagnostic.check_id, rule_index.size());
    if (is_new) rules.push(object({{"id", diagnostic.check_id}}));
    Value result = object({{"ruleId", diagnostic.check_id},
                           {"ruleIndex", rule->second},
                           {"level", std::array{"error", "warning", "note"}.at(
                                         static_cast<std::size_t>(diagnostic.severity))},
                           {"message", message(diagnostic.message)},
                           {"properties", object({{"check", diagnostic.check}})}});
    if (diagnostic.file || diagnostic.entity)
      result.add("locations", array({location_of(diagnostic)}));
    results.push(std::move(result));
  }
  const bool completed =
      report.status == CheckReport::Status::pass || report.status == CheckReport::Status::fail;
  Value invocation = object({{"executionSuccessful", completed}});
  if (!completed)
    invocation.add("toolExecutionNotifications",
                   array({object({{"level", "error"}, {"message", message(report.detail)}})}));
  Value run = object(
      {{"tool",
        object({{"driver",
                 object({{"name", "cordon"}, {"version", CORDON_VERSION}, {"rules", rules}})}})},
       {"invocations", array({invocation})}});
  // An empty list would say that everything was looked at and nothing found.
  if (completed || !report.diagnostics.empty()) run.add("results", results);
  return json::serialize(object({{"$schema",
                                  "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/"
                                  "schemas/sarif-schema-2.1.0.json"},
                                 {"version", "2.1.0"},
                                 {"runs", array({run})}}));
}

}  // namespace cordon
