#include "sandbox/record.hpp"

#include "base/document/documents.hpp"
#include "base/model/names.hpp"
#include "base/text/hash.hpp"
#include "policy/validate.hpp"

namespace cordon::sandbox {
namespace {

using document::Field;
using std::chrono::milliseconds;

constexpr std::uint64_t any_count = INT64_MAX;

document::Value exact_ending(const Ending& ending) {
  return std::visit(
      Overloaded{
          [](const Signaled& e) {
            return document::object({{"signal", e.signal}});
          },
          [](const OutputLimit& e) {
            return document::object({{"detail", e.detail}});
          },
          [](const Lost& e) {
            return document::object({{"detail", e.detail}});
          },
          [](const Cancelled& e) {
            return document::object({{"started", e.started}, {"output_closed", e.output_closed}});
          },
          [](const auto&) { return document::object(); },
      },
      ending);
}

/// Unlike Field::text(), this takes any string, and an absent one as empty.
std::string text_at(const Field& parent, std::string_view key) {
  return parent.value()[key].text();
}

Ending read_ending(const Field& record, const Field& exact) {
  const Field outcome = record.require("outcome");
  const std::string name = outcome.text();
  if (name == "exited")
    return Exited{static_cast<int>(record.require("exit_code").integer(0, 255))};
  if (name == "signaled")
    return Signaled{static_cast<int>(exact.require("signal").integer(1, 127))};
  if (name == "timed_out") return TimedOut{};
  if (name == "output_limit") return OutputLimit{text_at(exact, "detail")};
  if (name == "out_of_memory") return OutOfMemory{};
  if (name == "cancelled")
    return Cancelled{exact.require("started").boolean(), exact.require("output_closed").boolean()};
  if (name == "lost") return Lost{text_at(exact, "detail")};
  if (name != "not_started") outcome.fail("is not an outcome");
  const Field reason = record.require("reason");
  return NotStarted{{reason.require("code").choice<Code>(), text_at(reason, "message"),
                     text_at(reason, "remedy")}};
}

Captured read_stream(const Field& record, const Field& exact, const std::string& name) {
  const auto bytes = [&](const char* part) {
    const Field field = exact.require(name + part);
    auto decoded = from_base64(field.text());
    if (!decoded) field.fail("is not base64");
    return *std::move(decoded);
  };
  return {bytes("_head"), bytes("_tail"),
          record.require(name).require("dropped").integer(0, any_count)};
}

template <class Enum>
std::optional<Enum> optional_choice(const Field& parent, std::string_view key) {
  const auto field = parent.get(key);
  return field ? std::optional(field->choice<Enum>()) : std::nullopt;
}

SandboxReport read_sandbox(const Field& field) {
  return {.id = text_at(field, "id"),
          .mode = optional_choice<Mode>(field, "mode"),
          .engine = text_at(field, "engine"),
          .image = text_at(field, "image"),
          .image_id = text_at(field, "image_id"),
          .user = policy::parse_user(text_at(field, "user")),
          .enforcement = optional_choice<Enforcement>(field, "enforcement"),
          .unenforced = field.require("unenforced").texts(),
          .denied = optional_choice<Denial>(field, "denied"),
          .cleanup = field.require("cleanup").choice<Cleanup>(),
          .network = optional_choice<Network>(field, "network"),
          .limit = optional_choice<Limit>(field, "limit"),
          .unmeasured = field.get("unmeasured") ? field.require("unmeasured").texts()
                                                : std::vector<std::string>(),
          .pooled = field.value()["pooled"].is_true(),
          .removal_pending = field.value()["removal_pending"].is_true(),
          .secrets = mapped(field.value()["secrets"].items(), &document::Value::text),
          .root = field.value()["root"].is_true()};
}

std::vector<HostConnection> read_connections(const Field& record) {
  std::vector<HostConnection> all;
  const auto list = record.get("connections");
  for (const Field& item : list ? list->items() : std::vector<Field>()) {
    all.push_back({text_at(item, "host"),
                   static_cast<std::uint16_t>(item.require("port").integer(0, UINT16_MAX)),
                   item.require("allowed").boolean(), item.require("count").integer(0, any_count)});
    if (const auto secrets = item.get("secrets")) all.back().secrets = secrets->texts();
  }
  return all;
}

}  // namespace

document::Value to_record(const Result& result) {
  document::Value exact = exact_ending(result.ending);
  exact.add("stdout_head", to_base64(result.out.head))
      .add("stdout_tail", to_base64(result.out.tail));
  exact.add("stderr_head", to_base64(result.err.head))
      .add("stderr_tail", to_base64(result.err.tail));
  exact.add("interference", result.interference);
  document::Value record = document::to_value(result);
  record.add("exact", std::move(exact));
  return record;
}

Result from_record(const Field& record) {
  const Field exact = record.require("exact");
  const Field usage = record.require("usage");
  return {.ending = read_ending(record, exact),
          .out = read_stream(record, exact, "stdout"),
          .err = read_stream(record, exact, "stderr"),
          .duration = milliseconds(record.require("duration_ms").integer(0, any_count)),
          .usage = {milliseconds(usage.require("cpu_ms").integer(0, any_count)),
                    {usage.require("peak_memory_bytes").integer(0, any_count)}},
          .sandbox = read_sandbox(record.require("sandbox")),
          .warnings = record.require("warnings").texts(),
          .interference = text_at(exact, "interference"),
          .connections = read_connections(record)};
}

}  // namespace cordon::sandbox
