#include "verify/step_runner.hpp"

#include "base/host/stop.hpp"
#include "base/text/units.hpp"
#include "sandbox/head_tail.hpp"
#include "verify/excerpt.hpp"
#include "verify/verdict.hpp"

namespace cordon::verification {

std::string Ran::failed_test() const {
  if (named.failed > 0) return quote(named.first_failure);
  return said.failure.empty() ? "" : "it said " + quote(said.failure);
}

std::optional<std::string> Ran::no_test_ran() const {
  const auto* exited = result == nullptr ? nullptr : std::get_if<Exited>(&result->ending);
  if (exited == nullptr || named.ran > 0) return std::nullopt;
  if (const auto words = said.no_test_ran(result->ending)) return "it said " + quote(*words);
  if (said.ran_tests || !said.failure.empty() || !named.codes_for_no_tests.contains(exited->code))
    return std::nullopt;
  return "its runner found none, or skipped them all";
}

Ran StepRunner::run(const Stage& stage, std::size_t index) {
  using std::chrono::milliseconds;
  const project::Command& command = stage.commands[index];
  const std::string place = command.in.empty() ? "" : " in " + quote(command.in);
  Ran ran{.name = cat(stage.kind, " ", index + 1, " of ", stage.commands.size(), " (",
                      quote(trim(command.run)), place, ")")};
  const std::string budget =
      cat("the overall budget of ", format_duration(options_.overall_timeout), " ran out");
  const milliseconds left = options_.overall_timeout - spent;
  if (left <= milliseconds(0)) {
    ran.outcome = "was not reached: " + budget;
    return ran;
  }
  Request request = sandbox_.request_for(command);
  const milliseconds each = request.timeout.value();
  request.timeout = std::min(each, left);

  // Only the last command can have decided the verdict.
  if (!stage.results.empty() && !keeps_all_output(sandbox_.plan.policy, options_))
    kept_.fit(stage.results.back().result);
  const bool is_own = !stage.first_step && command.source.empty();
  const std::string shown = is_own ? preparing_packages : command.run;
  if (stage.announce)
    stage.announce(index + 1, stage.commands.size(),
                   command.in.empty() ? shown : cat(trim(shown), "  (in ", command.in, ")"));
  const project::Profile& profile = sandbox_.plan.profile();
  if (stage.first_step) ran.step = *stage.first_step + index;
  const bool may_test = stage.first_step && ran.step >= profile.setup.size();
  const preflight::Step no_step;
  const preflight::Step& step = may_test ? sandbox_.preflight.value().step(ran.step) : no_step;
  RunnerOutput runners(step.may_go_on(), step.reruns);
  sandbox::HeadTail output(4_MiB);
  const auto watch = [&](Stream stream, std::string_view bytes) {
    output.add(bytes);
    if (may_test) runners.add(stream, bytes);
    if (stage.collector != nullptr) stage.collector->add_output(stream, bytes);
    if (options_.on_output) options_.on_output(stream, bytes);
    return true;
  };
  if (stage.collector != nullptr) stage.collector->begin(request, step);
  const host::EitherStop stop(stop_, sandbox_.services.failed());
  stage.results.push_back({command.run,
                           sandbox_.session.run(request, {.on_output = watch}, stop.token()),
                           command.in, is_own});
  const Result& result = stage.results.back().result;
  spent += result.duration;
  append(sandbox_.warnings, result.warnings);
  if (options_.on_result) options_.on_result(stage.results.back());
  ran.said = std::move(runners).finish();

  const bool has_failed = !result.succeeded() || !ran.said.failure.empty();
  const bool is_last =
      ran.step + 1 == profile.setup.size() + profile.compile.size() + profile.commands.size();
  if ((has_failed || is_last) && !stop_.stop_requested())
    sandbox_.services.require_alive(has_failed);
  const auto* refused = std::get_if<NotStarted>(&result.ending);
  if (refused != nullptr && refused->reason.message.starts_with("workdir: "))
    throw project::NotRun(Basis::config_error,
                          cat(command.source, ": in", refused->reason.message.substr(7)));
  project::throw_unless_it_ran(ran.name, result);
  const std::string limit = left < each ? ": " + budget : " after " + format_duration(each);
  ran.outcome =
      describe(result.ending) + (std::holds_alternative<TimedOut>(result.ending) ? limit : "");
  if (stage.collector != nullptr) ran.named = stage.collector->end(step, result, ran.said);
  ran.output = std::move(output).finish();
  ran.result = &result;
  return ran;
}

std::string StepRunner::circumstances(const Ran& ran) const {
  if (ran.result == nullptr) return "";
  std::string text;
  if (const auto limit = ran.result->sandbox.limit;
      limit && limit != Limit::timeout && limit != Limit::output)
    text += cat(" It hit the sandbox's ", to_string(*limit), " limit, which --", to_string(*limit),
                " raises.");
  for (const HostConnection& asked : ran.result->connections) {
    if (!asked.allowed && text.size() < 500)
      text += cat(" It was refused ", policy::Destination{asked.host, asked.port}.text(), ".");
  }
  for (const std::string& note : sandbox_.preflight.value().notes(ran.step))
    text += cat(" Note that ", note, ".");
  if (const auto dropped = ran.result->out.dropped + ran.result->err.dropped; dropped > 0)
    text += cat(" ", dropped, " bytes of its output were dropped from the middle.");
  return cat(text, " ", excerpt(ran.output));
}

}  // namespace cordon::verification
