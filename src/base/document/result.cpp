#include "base/document/documents.hpp"
#include "base/model/names.hpp"
#include "base/text/utf8.hpp"
#include "cordon/json.hpp"

namespace cordon {
namespace document {
namespace {

template <class T>
Value name_or_null(const std::optional<T>& value) {
  return value ? Value(to_string(*value)) : Value();
}

Value to_value(const Captured& stream) {
  const std::string head = valid_utf8(stream.head);
  return object({{"text", head + valid_utf8(stream.tail)},
                 {"bytes", stream.bytes()},
                 {"dropped", stream.dropped},
                 {"gap_at", stream.dropped > 0 ? Value(head.size()) : Value()}});
}

}  // namespace

Value to_value(const SandboxReport& report) {
  return object({{"id", or_null(report.id)},
                 {"mode", name_or_null(report.mode)},
                 {"engine", or_null(report.engine)},
                 {"image", or_null(report.image)},
                 {"image_id", or_null(report.image_id)},
                 {"user", name_or_null(report.user)},
                 {"enforcement", name_or_null(report.enforcement)},
                 {"unenforced", report.unenforced},
                 {"unmeasured", report.unmeasured},
                 {"denied", name_or_null(report.denied)},
                 {"cleanup", to_string(report.cleanup)},
                 {"network", name_or_null(report.network)},
                 {"limit", name_or_null(report.limit)},
                 {"pooled", report.pooled},
                 {"removal_pending", report.removal_pending}});
}

Value to_value(const Reason& reason) {
  return object(
      {{"code", to_string(reason.code)}, {"message", reason.message}, {"remedy", reason.remedy}});
}

Value to_value(const Result& result) {
  const auto* exited = std::get_if<Exited>(&result.ending);
  const auto* signaled = std::get_if<Signaled>(&result.ending);
  const auto* refused = std::get_if<NotStarted>(&result.ending);
  Value connections = array();
  for (const HostConnection& made : result.connections) {
    connections.push(object({{"host", made.host},
                             {"port", made.port},
                             {"allowed", made.allowed},
                             {"count", made.count}}));
  }
  return object({{"schema", schema_version},
                 {"outcome", outcome_name(result.ending)},
                 {"exit_code", exited != nullptr ? Value(exited->code) : Value()},
                 {"signal", signaled != nullptr ? Value(signal_name(signaled->signal)) : Value()},
                 {"reason", refused != nullptr ? to_value(refused->reason) : Value()},
                 {"detail", cat("the command ", describe(result.ending))},
                 {"stdout", to_value(result.out)},
                 {"stderr", to_value(result.err)},
                 {"duration_ms", result.duration.count()},
                 {"usage", object({{"cpu_ms", result.usage.cpu.count()},
                                   {"peak_memory_bytes", result.usage.peak_memory.count}})},
                 {"sandbox", to_value(result.sandbox)},
                 {"warnings", result.warnings},
                 {"connections", connections}});
}

}  // namespace document

std::string to_json(const Result& result) {
  return document::serialize(document::to_value(result));
}

}  // namespace cordon
