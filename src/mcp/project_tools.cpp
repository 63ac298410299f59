// The tools that judge the project, each in a fresh sandbox.
#include "backend/backend.hpp"
#include "background/pool/client.hpp"
#include "base/host/log.hpp"
#include "base/host/stop.hpp"
#include "base/text/strings.hpp"
#include "check/report.hpp"
#include "mcp/tools.hpp"
#include "verify/kept_output.hpp"
#include "verify/review/report.hpp"
#include "verify/verdict.hpp"

namespace cordon::mcp {
namespace {

template <class Report>
void withhold_remedy_from(Report& report) {
  if (!report.reason) return;
  const std::string before = report.reason->remedy;
  withhold_remedy(*report.reason);
  if (!before.empty()) report.detail = replace_all(report.detail, before, report.reason->remedy);
}

/// Also where that cannot be found out.
bool has_unapplied_changes(const std::string& id, const std::stop_token& stop) {
  const auto count = guarded([&] {
    const changes::Access access = background::access_to(id);
    const changes::Current current(access, stop);
    return access.store.count_unapplied();
  });
  return !count || *count > 0;
}

}  // namespace

Policy Tools::policy_in(Mode mode) const {
  Policy policy = options_.policy;
  if (!backend::abilities(policy).sees_host_files) mode = Mode::scratch;
  policy.root = policy.root && mode == Mode::scratch;
  policy.mode = std::min(mode, policy.max_mode.value_or(mode));
  return policy::without_network(policy);
}

// It fetches nothing: the first verification does that, and the pool then follows.
void Tools::keep_pool(const std::stop_token& stop) const {
  PoolOptions options{.executable = options_.executable,
                      .size = options_.pool_size,
                      .idle_timeout = std::chrono::days(3650),
                      .config = options_.config,
                      .dependencies = {.base_image = options_.dependencies.base_image,
                                       .host_project = options_.dependencies.host_project}};
  try {
    Policy policy = policy_in(Mode::scratch);
    policy.build = false;
    const pool::TiedPool pool(policy, options, stop);
    os::wait_readable(host::StopFd(stop).get(), os::never);
  } catch (const std::exception& error) {
    if (!stop.stop_requested()) log::warn(cat("there is no pool: ", error.what()));
  }
}

bool Tools::may_fetch_for(const std::optional<Basis>& basis) const {
  return !options_.dependencies.build &&
         (basis == Basis::dependency_drift || basis == Basis::dependencies_missing) &&
         any_of(options_.policy.allow_read,
                [](auto& host) { return lowercase(host) == "registries"; });
}

document::Value Tools::review(const ToolCall& call) {
  const bool has_copy = options_.policy.mode == Mode::scratch;
  const std::vector<std::string> warnings = has_copy ? open_copy(call) : std::vector<std::string>();
  std::mutex telling;
  ReviewOptions options{.changes_of = has_copy ? workplace_.id() : "",
                        .config = options_.config,
                        .dependencies = options_.dependencies,
                        .on_start = [&](Review::Run::Tree tree) {
                          const std::lock_guard lock(telling);
                          call.tell_progress(cat(verification::name_of(tree)));
                        }};
  Review made;
  try {
    // An agent that could name the base would choose the config with it.
    call.arguments.allow_keys({"profile"});
    if (const auto profile = call.arguments.get("profile")) options.profile = profile->text();
    made = cordon::review(policy_in(Mode::scratch), options, call.stop);
    if (has_copy && may_fetch_for(made.basis)) {
      options.dependencies.build = true;
      made = cordon::review(policy_in(Mode::scratch), options, call.stop);
    }
  } catch (const document::Invalid& error) {
    made = verification::refused_review(bad_arguments(error));
  }
  made.warnings.insert(made.warnings.begin(), warnings.begin(), warnings.end());
  withhold_remedy_from(made);
  shorten(made);
  return tool_result(text_for(made), verification::to_value(made),
                     made.status == Review::Status::not_run);
}

document::Value Tools::verify_changes(const ToolCall& call) {
  const std::vector<std::string> warnings = open_copy(call);
  return verify_tree(call, workplace_.id(), warnings);
}

document::Value Tools::verify_tree(const ToolCall& call, const std::string& changes_of,
                                   const std::vector<std::string>& warnings) {
  VerifyOptions options{.config = options_.config,
                        .dependencies = options_.dependencies,
                        .keep_all_output = options_.keep_all_output,
                        .changes_of = changes_of};
  options.on_command = options.on_compile =
      options.on_setup = [&](std::size_t, std::size_t, const std::string& command) {
        call.tell_progress(quote(command));
      };
  Verdict verdict;
  try {
    call.arguments.allow_keys({"profile", "base"});
    if (const auto profile = call.arguments.get("profile")) options.profile = profile->text();
    if (const auto base = call.arguments.get("base")) options.base = base->text();
    verdict = cordon::verify(policy_in(Mode::scratch), options, call.stop);
    if (!changes_of.empty() && may_fetch_for(verdict.basis)) {
      call.tell_progress("fetching the packages");
      options.dependencies.build = true;
      verdict = cordon::verify(policy_in(Mode::scratch), options, call.stop);
    }
  } catch (const document::Invalid& error) {
    verdict = verification::refused_verdict(bad_arguments(error));
  }
  verdict.warnings.insert(verdict.warnings.begin(), warnings.begin(), warnings.end());
  withhold_remedy_from(verdict);
  shorten(verdict, verification::keeps_all_output(options_.policy, options));
  Text text = text_for(verdict);
  const std::string id = workplace_.id();
  if (changes_of.empty() && options_.policy.mode == Mode::scratch && !id.empty() &&
      has_unapplied_changes(id, call.stop)) {
    text.summary.insert(0,
                        "Your edits in the sandbox were not tested: this is about the files on the "
                        "host. verify_changes tests your edits.\n");
  }
  return tool_result(text, verification::to_value(verdict),
                     verdict.status == Verdict::Status::not_run);
}

document::Value Tools::check(const ToolCall& call) {
  const document::Value& given = call.arguments.value()["input"];
  const std::string input = given.is_null() || given.kind() == document::Value::Kind::string
                                ? given.text()
                                : document::serialize(given);
  CheckOptions options{
      .input = input, .config = options_.config, .dependencies = options_.dependencies};
  CheckReport report;
  try {
    call.arguments.allow_keys({"input", "env_name"});
    if (const auto name = call.arguments.get("env_name")) options.env_name = name->text();
    report = cordon::check(policy_in(Mode::read_only), options, call.stop);
  } catch (const document::Invalid& error) {
    report = checking::refused_report(bad_arguments(error));
  }
  withhold_remedy_from(report);
  shorten(report);
  return tool_result(text_for(report), checking::to_value(report),
                     report.status >= CheckReport::Status::error);
}

}  // namespace cordon::mcp
