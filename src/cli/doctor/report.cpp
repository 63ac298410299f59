#include <array>

#include "base/document/documents.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "cli/doctor/examination.hpp"

namespace cordon::doctor {
namespace {

const char* status_name(Finding::Status status) {
  return std::array{"pass", "warn", "fail"}.at(static_cast<std::size_t>(status));
}

document::Value to_value(const EngineReport& engine) {
  document::Value checks = document::array();
  for (const Finding& finding : engine.findings) {
    checks.push(document::object({{"name", finding.name},
                                  {"status", status_name(finding.status)},
                                  {"detail", document::or_null(finding.detail)},
                                  {"fix", document::or_null(finding.fix)}}));
  }
  const auto facts = engine.facts.value_or(policy::EngineFacts());
  return document::object(
      {{"name", engine.name},
       {"usable", engine.facts.has_value()},
       {"reason", engine.unusable ? document::to_value(*engine.unusable) : nullptr},
       {"kind", engine.facts ? document::Value(facts.name()) : nullptr},
       {"path", document::or_null(facts.program)},
       {"version", document::or_null(facts.version)},
       {"rootless", engine.facts ? document::Value(facts.rootless) : nullptr},
       {"cgroups", document::or_null(facts.cgroups)},
       {"runtime", document::or_null(facts.runtime)},
       {"image", document::or_null(engine.image)},
       {"image_id", document::or_null(engine.image_id)},
       {"checks", checks}});
}

}  // namespace

std::string to_text(const Report& report) {
  std::string text;
  const auto line = [&text](const auto&... parts) { text += printable(cat(parts...)) + '\n'; };
  for (const EngineReport& engine : report.engines) {
    if (engine.unusable) {
      line(engine.name, ": not usable: ", engine.unusable->message);
      line("  fix: ", engine.unusable->remedy);
    }
    if (const auto& facts = engine.facts) {
      line(engine.name, ": ", facts->name(), " ", facts->version,
           facts->cgroups.empty() ? ""
                                  : cat(facts->rootless ? ", rootless" : ", rootful", ", cgroups ",
                                        facts->cgroups, ", ", facts->runtime),
           engine.image.empty() ? "" : ", image ", engine.image);
    }
    for (const Finding& finding : engine.findings) {
      line("  ", status_name(finding.status), "  ", finding.name,
           finding.detail.empty() ? "" : ": ", finding.detail);
      if (!finding.fix.empty()) line("        fix: ", finding.fix);
    }
  }
  line(report.ok() ? "Cordon is ready." : "Cordon is not ready.");
  return text;
}

std::string to_json(const Report& report) {
  return document::serialize(
      document::object({{"schema", document::schema_version},
                        {"ok", report.ok()},
                        {"reason", report.refusal ? document::to_value(*report.refusal) : nullptr},
                        {"engines", mapped(report.engines, to_value)}}));
}

}  // namespace cordon::doctor
