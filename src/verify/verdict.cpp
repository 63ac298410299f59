#include "verify/verdict.hpp"

#include <array>

#include "base/document/documents.hpp"
#include "base/text/strings.hpp"

#include "project/not_run.hpp"

namespace cordon {

std::string_view to_string(Basis basis) {
  static constexpr std::array names{"no-worktree",
                                    "no-config",
                                    "config-error",
                                    "no-profile-requested",
                                    "unknown-profile",
                                    "no-commands",
                                    "environment-not-provisioned",
                                    "sandbox-unavailable",
                                    "sandbox-image-build-failed",
                                    "dependency-drift",
                                    "sandbox-lost",
                                    "cancelled",
                                    "tool-missing",
                                    "dependencies-missing",
                                    "setup-failed",
                                    "no-tests",
                                    "interference",
                                    "service-failed",
                                    "compile-failed",
                                    "patch-rejected"};
  return names.at(static_cast<std::size_t>(basis));
}

std::string_view to_string(Verdict::Status status) {
  return std::array{"pass", "fail", "not_run"}.at(static_cast<std::size_t>(status));
}

std::string_view to_string(ServiceReport::Status status) {
  return std::array{"ready", "failed", "stopped"}.at(static_cast<std::size_t>(status));
}

std::string_view to_string(TestCase::Outcome outcome) {
  return std::array{"passed", "failed", "skipped"}.at(static_cast<std::size_t>(outcome));
}

int exit_status(const Verdict& verdict) {
  return std::array{0, 1, 125}.at(static_cast<std::size_t>(verdict.status));
}

int exit_status(const Verdicts& verdicts) {
  return exit_status(Verdict{.status = verdicts.status});
}

std::string to_json(const Verdicts& verdicts) {
  std::string text;
  verification::write_json(verification::to_value(verdicts), verdicts.runs,
                           [&](std::string_view piece) { text += piece; });
  return text;
}

std::string to_json(const Verdict& verdict) {
  std::string text;
  verification::write_json(verification::to_value(verdict), {&verdict, 1},
                           [&](std::string_view piece) { text += piece; });
  return text;
}

namespace {

document::Value command_value(const CommandResult& done) {
  return document::to_value(done.result)
      .add("command", done.command)
      .add("in", done.folder.empty() ? "." : done.folder);
}

document::Value tests_value(const Tests& tests) {
  return document::object(
      {{"total", tests.total},
       {"passed", tests.passed},
       {"failed", tests.failed},
       {"skipped", tests.skipped},
       {"failures",
        mapped(tests.failures, [](const auto& one) { return verification::to_value(one); })},
       {"cases", document::array()}});
}

document::Value service_value(const ServiceReport& service) {
  const auto ready_after = service.ready_after.count();
  return document::object({{"name", service.name},
                           {"status", to_string(service.status)},
                           {"detail", document::or_null(service.detail)},
                           {"ready_ms", ready_after > 0 ? document::Value(ready_after) : nullptr},
                           {"log", service.log},
                           {"sandbox", document::to_value(service.sandbox)}});
}

document::Value matrix_value(const MatrixValues& matrix) {
  document::Value env = document::object();
  for (const auto& [name, value] : matrix.env) env.add(name, value);
  document::Value tools = document::object();
  for (const auto& [name, version] : matrix.tools) tools.add(name, version);
  return document::object(
      {{"image", document::or_null(matrix.image)}, {"env", env}, {"tools", tools}});
}

document::Value tool_value(const ToolReport& tool) {
  return document::object(
      {{"name", tool.name}, {"version", tool.version}, {"installed", tool.is_installed}});
}

}  // namespace

std::vector<std::pair<std::string, const CommandResult*>> verification::steps_of(
    const Verdict& verdict) {
  std::vector<std::pair<std::string, const CommandResult*>> steps;
  for (const auto& [kind, list] : {std::pair("setup", &verdict.setup),
                                   {"compile", &verdict.compile},
                                   {"", &verdict.commands}}) {
    for (const CommandResult& done : *list) steps.emplace_back(kind, &done);
  }
  return steps;
}

const Verdict& verification::deciding(const Verdicts& verdicts) {
  for (const auto status : {Verdict::Status::fail, Verdict::Status::not_run}) {
    for (const Verdict& verdict : verdicts.runs) {
      if (verdict.status == status) return verdict;
    }
  }
  return verdicts.runs.back();
}

std::string verification::tally(const Verdicts& verdicts) {
  const auto& runs = verdicts.runs;
  if (runs.empty() || (runs[0].cell.empty() && runs[0].basis)) return "no cell could be chosen";
  std::vector<std::string> parts;
  for (const auto& [status, word] : {std::pair(Verdict::Status::pass, " passed"),
                                     {Verdict::Status::fail, " failed"},
                                     {Verdict::Status::not_run, " did not run"}}) {
    const auto has_it = [wanted = status](const Verdict& run) { return run.status == wanted; };
    if (const auto count = std::count_if(runs.begin(), runs.end(), has_it); count > 0)
      parts.push_back(cat(count, word));
  }
  return cat(counted(runs.size(), "cell"), ": ", join(parts, ", "));
}

std::string verification::status_text(const Verdict& verdict) {
  return cat(to_string(verdict.status),
             verdict.basis ? cat(" (", to_string(*verdict.basis), ")") : "");
}

document::Value verification::to_value(const Verdicts& verdicts) {
  return document::object({{"schema", document::schema_version},
                           {"status", to_string(verdicts.status)},
                           {"detail", tally(verdicts)}})
      .add("runs", mapped(verdicts.runs, [](const Verdict& one) { return to_value(one); }));
}

document::Value verification::to_value(const std::vector<ToolReport>& tools) {
  return mapped(tools, tool_value);
}

document::Value verification::to_value(const TestFailure& failure) {
  return document::object({{"suite", failure.test.suite},
                           {"name", failure.test.name},
                           {"message", failure.test.message},
                           {"file", document::or_null(failure.file)},
                           {"line", failure.line > 0 ? document::Value(failure.line) : nullptr},
                           {"arguments", failure.arguments}});
}

// No string can hold that key, since its quotes would be escaped.
void verification::write_json(const document::Value& value, std::span<const Verdict> verdicts,
                              const std::function<void(std::string_view)>& sink) {
  constexpr std::string_view key = R"("cases":[)";
  const std::string whole = document::serialize(value);
  std::size_t done = 0;
  for (const Verdict& verdict : verdicts) {
    if (!verdict.tests) continue;
    const auto start = std::exchange(done, whole.find(key, done) + key.size());
    std::string piece = whole.substr(start, done - start);
    for (const TestCase& test : verdict.tests->cases) {
      piece += cat(
          &test == verdict.tests->cases.data() ? "" : ",",
          document::serialize(document::object(
              {{"suite", test.suite}, {"name", test.name}, {"outcome", to_string(test.outcome)}})));
      if (piece.size() > 65536) sink(std::exchange(piece, {}));
    }
    sink(piece);
  }
  sink(std::string_view(whole).substr(done));
}

document::Value verification::to_value(const Verdict& verdict) {
  document::Value control;
  if (verdict.control)
    control = document::object({{"status", to_string(verdict.control->status)},
                                {"detail", verdict.control->detail},
                                {"broken", verdict.control->broken},
                                {"flaky", verdict.control->flaky}});
  document::Value cache;
  if (verdict.cache) {
    cache = document::object({{"restored", verdict.cache->restored},
                              {"saved", verdict.cache->saved},
                              {"detail", document::or_null(verdict.cache->detail)},
                              {"commit", document::or_null(verdict.cache->commit)}});
  }
  document::Value changes;
  if (verdict.changes) {
    changes = document::object({{"merge_base", verdict.changes->merge_base},
                                {"added_tests", verdict.changes->added_tests},
                                {"modified_tests", verdict.changes->modified_tests},
                                {"deleted_tests", verdict.changes->deleted_tests},
                                {"moved_tests", verdict.changes->moved_tests},
                                {"production_files", verdict.changes->production_files},
                                {"runner_files", verdict.changes->runner_files}});
  }
  return document::object(
      {{"schema", document::schema_version},
       {"status", to_string(verdict.status)},
       {"basis", verdict.basis ? document::Value(to_string(*verdict.basis)) : nullptr},
       {"detail", verdict.detail},
       {"reason", verdict.reason ? document::to_value(*verdict.reason) : nullptr},
       {"profile", document::or_null(verdict.profile)},
       {"image", document::or_null(verdict.image)},
       {"image_reason", document::or_null(verdict.image_reason)},
       {"mode", verdict.mode ? document::Value(to_string(*verdict.mode)) : nullptr},
       {"network", verdict.network ? document::Value(to_string(*verdict.network)) : nullptr},
       {"cell", document::or_null(verdict.cell)},
       {"matrix", verdict.matrix ? matrix_value(*verdict.matrix) : nullptr},
       {"tools", to_value(verdict.tools)},
       {"services", mapped(verdict.services, service_value)},
       {"cache", cache},
       {"setup", mapped(verdict.setup, command_value)},
       {"compile", mapped(verdict.compile, command_value)},
       {"commands", mapped(verdict.commands, command_value)},
       {"tests", verdict.tests ? tests_value(*verdict.tests) : nullptr},
       {"control", control},
       {"not_reached", verdict.not_reached},
       {"changes", changes},
       {"artifacts", verdict.artifacts},
       {"warnings", verdict.warnings}});
}

Verdict verification::refused_verdict(const Reason& reason) {
  const auto not_run = project::NotRun::from(reason);
  return {.basis = not_run.basis(), .reason = reason, .detail = not_run.what()};
}

}  // namespace cordon
