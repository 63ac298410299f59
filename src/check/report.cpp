#include "check/report.hpp"

#include <array>

#include "base/document/documents.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "project/not_run.hpp"

namespace cordon {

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

}  // namespace cordon
