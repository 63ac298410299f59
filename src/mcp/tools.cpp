#include "mcp/tools.hpp"

#include "check/report.hpp"
#include "document/documents.hpp"
#include "document/field.hpp"
#include "environment/supplies.hpp"
#include "mcp/texts.hpp"
#include "policy/validate.hpp"
#include "verify/kept_output.hpp"
#include "verify/verdict.hpp"

namespace cordon::mcp {
namespace {

using document::Field;
using document::Value;

/// Some clients show the model only the structured result, so that starts with the summary too.
Value tool_result(const Text& text, const Value& document, bool is_error) {
  Value structured = document::object({{"summary", trim(text.summary)}});
  for (const document::Member& member : document.members())
    structured.add(member.key, member.value);
  const Value content = document::object({{"type", "text"}, {"text", text.summary + text.rest}});
  return document::object({{"content", document::array({content})}, {"isError", is_error}})
      .add("structuredContent", std::move(structured));
}

Reason bad_arguments(const document::Invalid& error) {
  return {Code::invalid_request, error.what(), "correct the arguments"};
}

Request read_shell_arguments(const Value& arguments) {
  try {
    const Field field(arguments);
    field.allow_keys({"command", "workdir", "timeout"});
    Request request = shell(field.require("command").text());
    if (const auto workdir = field.get("workdir")) request.workdir = workdir->text();
    if (const auto timeout = field.get("timeout")) request.timeout = timeout->duration();
    return request;
  } catch (const document::Invalid& error) {
    throw Refusal(bad_arguments(error));
  }
}

template <class Report>
void withhold_remedy_from(Report& report) {
  if (!report.reason) return;
  const std::string before = report.reason->remedy;
  withhold_remedy(*report.reason);
  if (!before.empty()) report.detail = replace_all(report.detail, before, report.reason->remedy);
}

}  // namespace

Tools::Work Tools::prepare(const std::string& name, const Value& arguments) {
  if (!is_one_of(name, {"run_shell", "verify", "check"})) return {};
  auto turn =
      std::make_shared<sandbox::Turns::Turn>(name == "run_shell" ? shell_turns_ : project_turns_);
  return [this, name, arguments, turn = std::move(turn)](const std::stop_token& stop) mutable {
    const auto held = std::move(turn);
    if (name == "run_shell") return run_shell(arguments, *held, stop);
    held->await(stop);  // After a stop, both answer "cancelled" and start nothing.
    return name == "verify" ? verify(arguments, stop) : check(arguments, stop);
  };
}

Policy Tools::policy_in(Mode mode) const {
  Policy policy = options_.policy;
  policy.mode = std::min(mode, policy.max_mode.value_or(mode));
  return policy::without_network(policy);
}

Value Tools::run_shell(const Value& arguments, const sandbox::Turns::Turn& turn,
                       const std::stop_token& stop) {
  Result result;
  try {
    const Request request = read_shell_arguments(arguments);
    policy::validate(request, options_.policy);
    if (!turn.await(stop)) throw Interrupted();
    result = run_in_warm_sandbox(request, stop);
  } catch (const std::exception& error) {
    result.ending = ending_of(error);
  }
  auto* refused = std::get_if<NotStarted>(&result.ending);
  if (refused != nullptr) withhold_remedy(refused->reason);
  return tool_result(text_for(result), document::to_value(result),
                     refused != nullptr || std::holds_alternative<Lost>(result.ending));
}

Result Tools::run_in_warm_sandbox(const Request& request, const std::stop_token& stop) {
  Result result;
  // A sandbox that went away while it was idle shows that only at the next command. That command
  // was not started then, so it is safe to give it to a new one.
  for (bool is_new = false; !is_new;) {
    is_new = !session_;
    if (is_new) {
      auto session = std::make_unique<sandbox::Session>();
      environment::open(*session, options_.policy, stop);
      session_ = std::move(session);
    }
    result = session_->run(request, {}, stop);
    if (session_->is_open()) break;
    session_.reset();
    files_were_discarded_ = true;
    if (!std::holds_alternative<NotStarted>(result.ending)) break;
  }
  // A cancelled call gets no answer, so the news waits for the next.
  if (files_were_discarded_ && !stop.stop_requested()) {
    files_were_discarded_ = session_ == nullptr;
    result.warnings.push_back(
        cat("the sandbox was lost and ", session_ ? "has been" : "will be",
            " reopened, which discarded its files in /tmp",
            options_.policy.mode == Mode::scratch ? " and all changes to the workspace" : ""));
  }
  return result;
}

Value Tools::verify(const Value& arguments, const std::stop_token& stop) const {
  VerifyOptions options{.config = options_.config,
                        .dependencies = options_.dependencies,
                        .keep_all_output = options_.keep_all_output};
  Verdict verdict;
  try {
    const Field field(arguments);
    field.allow_keys({"profile", "base"});
    if (const auto profile = field.get("profile")) options.profile = profile->text();
    if (const auto base = field.get("base")) options.base = base->text();
    verdict = cordon::verify(policy_in(Mode::scratch), options, stop);
  } catch (const document::Invalid& error) {
    verdict = verification::refused_verdict(bad_arguments(error));
  }
  withhold_remedy_from(verdict);
  shorten(verdict, verification::keeps_all_output(options_.policy, options));
  return tool_result(text_for(verdict), verification::to_value(verdict),
                     verdict.status == Verdict::Status::not_run);
}

Value Tools::check(const Value& arguments, const std::stop_token& stop) const {
  const Value& given = arguments["input"];
  const std::string input = given.is_null() || given.kind() == Value::Kind::string
                                ? given.text()
                                : document::serialize(given);
  CheckOptions options{
      .input = input, .config = options_.config, .dependencies = options_.dependencies};
  CheckReport report;
  try {
    const Field field(arguments);
    field.allow_keys({"input", "env_name"});
    if (const auto name = field.get("env_name")) options.env_name = name->text();
    report = cordon::check(policy_in(Mode::read_only), options, stop);
  } catch (const document::Invalid& error) {
    report = checking::refused_report(bad_arguments(error));
  }
  withhold_remedy_from(report);
  shorten(report);
  return tool_result(text_for(report), checking::to_value(report),
                     report.status >= CheckReport::Status::error);
}

}  // namespace cordon::mcp
