#include "environment/open.hpp"

#include "base/host/log.hpp"
#include "base/model/names.hpp"

namespace cordon::environment {

void Sandbox::open(const Plan& wanted, const std::stop_token& stop, const Resumption& from) {
  try {
    Provided given = from.provided ? *from.provided : provide(wanted, stop);
    given.additions.given_tree = from.given_tree;
    launch(wanted, std::move(given), stop);
    provided.additions.given_tree = {};
    const bool is_prepared = from.put_back && from.put_back(session);
    append(warnings, plan.warnings);
    if (preflight) append(warnings, preflight->problems());
    start_services(stop);
    services.warn_of_failures();
    if (!is_prepared) install(stop);
    // Services start empty, and the setup is what fills them.
    if (!is_prepared || !plan.profile().services.empty())
      run_each("the profile's setup", plan.profile().setup, !plan.is_for_mending, stop);
    if (!is_prepared) run_each("compiling", plan.profile().compile, false, stop);
  } catch (const project::NotRun& failure) {
    session.close();
    if (failure.basis() != Basis::service_failed)
      throw failure.refusal("mend that, or name an image with --image");
    throw Refusal(failure.reason() ? failure.reason()->code : Code::start_failed,
                  services::in_one_line(failure.what()), "mend that, or leave out --profile");
  } catch (const std::exception&) {
    session.close();
    throw;
  }
}

void Sandbox::launch(const Plan& wanted, Provided given, const std::stop_token& stop) {
  plan = wanted;
  provided = std::move(given);
  warnings = provided.warnings;
  // Cells share what was provided, and these are each one's own.
  provided.additions.tracks_changes = plan.tracks_changes;
  provided.additions.services = services::shapes_of(plan.profile().services);
  session.open(provided.policy, stop, provided.additions);
  append(warnings, session.plan().warnings);
  if (!plan.cell) return;
  const bool hides_more = provided.policy.hide != plan.policy.hide;
  preflight.emplace(session, plan.profile(),
                    preflight::Wanted{plan.components, plan.tools, plan.config.packages,
                                      plan.left_out, plan.is_drafted},
                    hides_more ? project::Files::of(provided.policy) : plan.files(), stop);
}

void Sandbox::start_services(const std::stop_token& stop) {
  services.start(plan.profile(), env(), provided.policy, plan.policy.mounts.size(), stop);
}

void Sandbox::install(const std::stop_token& stop) {
  run_each("installing the packages", provided.install, !plan.is_for_mending, stop);
}

Request Sandbox::request_for(const project::Command& command) const {
  Request request = command.request();
  request.env.merge(env());
  // As for `cd backend && pytest`.
  const auto calls = ecosystems::find_calls(command.run, command.in);
  if (!calls.empty())
    request.env.merge(
        preflight::beyond_plan(session.plan(), session.plan().env_in(calls.back().folder)));
  const auto allowed = session.plan().policy.limits.timeout;
  request.timeout = std::min(plan.profile().timeout.value_or(allowed), allowed);
  return request;
}

void Sandbox::run_each(const char* what, const std::vector<project::Command>& commands,
                       bool must_pass, const std::stop_token& stop) {
  for (const project::Command& command : commands) {
    log::progress(what);
    const Result result = session.run(request_for(command), {}, stop);
    log::progress("");
    if (stop.stop_requested()) throw Interrupted();
    if (result.succeeded()) continue;
    const std::string detail =
        cat(what, " (", quote(command.run), ") ", describe(result.ending), ": ",
            last_characters(trim(result.out.text() + result.err.text()), 1000));
    if (!must_pass) return warnings.push_back(detail);
    throw project::NotRun(
        Basis::setup_failed, detail,
        Reason{Code::start_failed, detail,
               cat("look into it with: cordon shell",
                   plan.cell ? " --profile " + shell_word(plan.cell->name) : "")});
  }
}

void Sandbox::close(SandboxReport& last) {
  session.close_without_waiting(last);
  if (may_be_left(last)) warnings.emplace_back("the container was not seen to go");
}

}  // namespace cordon::environment
