#include <array>
#include <map>
#include <set>

#include "base/document/url.hpp"
#include "base/document/value.hpp"
#include "base/text/strings.hpp"
#include "cordon/check.hpp"
#include "policy/facts.hpp"

namespace cordon {
namespace {

using document::array;
using document::object;
using document::Value;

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
  std::string uri = document::percent_encode_path(join(split(file, '/'), "/"));
  return uri.empty() ? "." : uri;
}

/// GitHub refuses a result without a file, so such a one points to where its check is declared.
Value location_of(const Diagnostic& diagnostic) {
  Value physical =
      object({{"artifactLocation", object({{"uri", uri_of(diagnostic.file.value_or(".cordon.yml"))},
                                           {"uriBaseId", "%SRCROOT%"}})}});
  if (const auto line = diagnostic.file ? diagnostic.line : 1)
    physical.add("region", object({{"startLine", line}}));
  Value location = object({{"physicalLocation", physical}});
  if (diagnostic.entity)
    location.add("logicalLocations", array({object({{"name", diagnostic.entity}})}));
  return location;
}

/// A rule is one check's `check_id`. Where checks share one, the rule's id is "CHECK/CHECK_ID".
class Rules {
 public:
  void declare(const Diagnostic& diagnostic) {
    users_[diagnostic.check_id].insert(diagnostic.check);
  }

  std::size_t index_of(const Diagnostic& diagnostic) {
    const auto [rule, is_new] =
        index_.emplace(std::pair(diagnostic.check, diagnostic.check_id), index_.size());
    if (!is_new) return rule->second;
    std::string id = diagnostic.check_id;
    if (users_[id].size() > 1) {
      while (!users_.try_emplace(id).second) id = cat(diagnostic.check, "/", id);
    }
    list.push(object({{"id", id}}));
    return rule->second;
  }

  Value list = array();

 private:
  std::map<std::string, std::set<std::string>> users_;
  std::map<std::pair<std::string, std::string>, std::size_t> index_;
};

Value result_of(const Diagnostic& diagnostic, Rules& rules) {
  const std::size_t rule = rules.index_of(diagnostic);
  return object({{"ruleId", rules.list.items()[rule]["id"]},
                 {"ruleIndex", rule},
                 {"level", std::array{"error", "warning", "note"}.at(
                               static_cast<std::size_t>(diagnostic.severity))},
                 {"message", message(diagnostic.message)},
                 {"properties", object({{"check", diagnostic.check}})},
                 {"locations", array({location_of(diagnostic)})}});
}

}  // namespace

std::string to_sarif(const CheckReport& report) {
  const bool completed =
      report.status == CheckReport::Status::pass || report.status == CheckReport::Status::fail;
  // GitHub wants a list, and an empty one would say that everything was looked at and is well.
  const Diagnostic incomplete{
      .check = "cordon",
      .check_id = "cordon/incomplete",
      .message = "Not every check gave an answer: " + report.detail.substr(0, 1000)};
  auto all = mapped(report.diagnostics, [](const Diagnostic& one) { return &one; });
  if (!completed) all.push_back(&incomplete);
  Rules rules;
  for (const Diagnostic* diagnostic : all) rules.declare(*diagnostic);
  // One at a time, since a tree of them all would take many times the memory of their text.
  std::string results;
  for (const Diagnostic* diagnostic : all)
    results += cat(results.empty() ? "" : ",", document::serialize(result_of(*diagnostic, rules)));
  Value invocation = object({{"executionSuccessful", completed}});
  if (!completed)
    invocation.add("toolExecutionNotifications",
                   array({object({{"level", "error"}, {"message", message(report.detail)}})}));
  const Value driver =
      object({{"name", "cordon"}, {"version", CORDON_VERSION}, {"rules", rules.list}});
  return cat(R"({"$schema":"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/)",
             R"(sarif-schema-2.1.0.json","version":"2.1.0","runs":[{"tool":{"driver":)",
             document::serialize(driver), R"(},"invocations":[)", document::serialize(invocation),
             R"(],"results":[)", results, "]}]}");
}

}  // namespace cordon
