#include "check/report.hpp"

#include <array>
#include <map>
#include <set>

#include "base/document/documents.hpp"
#include "base/document/url.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "policy/facts.hpp"
#include "project/not_run.hpp"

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

std::string_view to_string(CheckReport::Status status) {
  return std::array{"pass", "fail", "error", "not_run"}.at(static_cast<std::size_t>(status));
}

int exit_status(const CheckReport& report) {
  return std::array{0, 1, 2, 125}.at(static_cast<std::size_t>(report.status));
}

std::string to_json(const CheckReport& report) {
  return document::serialize(checking::to_value(report));
}

document::Value checking::to_value(const CheckReport& report) {
  document::Value diagnostics = document::array();
  for (const Diagnostic& found : report.diagnostics) {
    document::Value item = document::object({{"check", found.check},
                                             {"check_id", found.check_id},
                                             {"severity", to_string(found.severity)},
                                             {"message", found.message}});
    if (found.entity) item.add("entity", found.entity);
    if (found.file) item.add("file", found.file);
    if (found.line) item.add("line", found.line);
    diagnostics.push(std::move(item));
  }
  document::Value document = document::object(
      {{"schema", document::schema_version},
       {"status", to_string(report.status)},
       {"basis", report.basis ? document::Value(to_string(*report.basis)) : nullptr},
       {"detail", report.detail},
       {"reason", report.reason ? document::to_value(*report.reason) : nullptr}});
  document.add("diagnostics", std::move(diagnostics)).add("warnings", report.warnings);
  return document;
}

void checking::keep_most_severe(std::vector<Diagnostic>& diagnostics, std::size_t count,
                                Bytes bytes) {
  using enum Diagnostic::Severity;
  // No one text may be so long that its diagnostic could never be kept.
  const auto fitted_size = [longest = bytes.count / 5](std::string& text) {
    if (text.size() > longest) text = cat(valid_utf8(text.substr(0, longest - 8)), "...");
    return text.size();
  };
  std::vector<bool> is_kept(diagnostics.size());
  for (const auto severity : {error, warning, info}) {
    for (std::size_t i = 0; i < diagnostics.size() && count > 0; ++i) {
      Diagnostic& found = diagnostics[i];
      if (found.severity != severity) continue;
      const std::size_t size = fitted_size(found.check) + fitted_size(found.check_id) +
                               fitted_size(found.message) +
                               (found.entity ? fitted_size(*found.entity) : 0) +
                               (found.file ? fitted_size(*found.file) : 0);
      if (size > bytes.count) continue;
      is_kept[i] = true;
      bytes.count -= size;
      --count;
    }
  }
  std::vector<Diagnostic> kept;
  for (std::size_t i = 0; i < diagnostics.size(); ++i) {
    if (is_kept[i]) kept.push_back(std::move(diagnostics[i]));
  }
  diagnostics = std::move(kept);
}

CheckReport checking::refused_report(const Reason& reason) {
  const auto not_run = project::NotRun::from(reason);
  return {.basis = not_run.basis(), .reason = reason, .detail = not_run.what()};
}

std::string checking::one_line(const Diagnostic& diagnostic) {
  const std::string place =
      diagnostic.file
          ? cat(*diagnostic.file, diagnostic.line ? cat(":", *diagnostic.line) : "", ": ")
          : "";
  // The severity comes first, so that the check's own text never starts a line of a CI log.
  return cat(to_string(diagnostic.severity), ": ", place,
             diagnostic.entity ? *diagnostic.entity + ": " : "", diagnostic.message, " [",
             diagnostic.check, "/", diagnostic.check_id, "]");
}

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
