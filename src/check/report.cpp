#include "check/report.hpp"

#include <array>

#include "json/documents.hpp"
#include "project/not_run.hpp"
#include "text/strings.hpp"

namespace cordon {

std::string_view to_string(CheckReport::Status status) {
  return std::array{"pass", "fail", "error", "not_run"}.at(static_cast<std::size_t>(status));
}

int exit_status(const CheckReport& report) {
  return std::array{0, 1, 2, 125}.at(static_cast<std::size_t>(report.status));
}

std::string to_json(const CheckReport& report) {
  return json::serialize(checking::to_value(report));
}

json::Value checking::to_value(const CheckReport& report) {
  json::Value diagnostics = json::array();
  for (const Diagnostic& found : report.diagnostics) {
    json::Value item = json::object({{"check", found.check},
                                     {"check_id", found.check_id},
                                     {"severity", to_string(found.severity)},
                                     {"message", found.message}});
    if (found.entity) item.add("entity", found.entity);
    if (found.file) item.add("file", found.file);
    if (found.line) item.add("line", found.line);
    diagnostics.push(std::move(item));
  }
  return json::object({{"schema", json::schema_version},
                       {"status", to_string(report.status)},
                       {"basis", report.basis ? json::Value(to_string(*report.basis)) : nullptr},
                       {"detail", report.detail},
                       {"reason", report.reason ? json::to_value(*report.reason) : nullptr},
                       {"diagnostics", diagnostics},
                       {"warnings", report.warnings}});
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

}  // namespace cordon
