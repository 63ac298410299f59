#include "background/journaled_run.hpp"

#include <system_error>

#include "base/host/stop.hpp"
#include "cordon/json.hpp"

namespace cordon::background {

journal::Meta meta_of(const sandbox::Session& session) {
  journal::Meta meta{.kind = journal::Kind::sandbox,
                     .started = std::chrono::system_clock::now(),
                     .workspace = session.plan().policy.workspace,
                     .engine_program = session.engine_program(),
                     .if_lost = {.ending = Lost{"the process that owned it was killed"},
                                 .sandbox = session.report(),
                                 .warnings = session.plan().warnings},
                     .labels = session.plan().policy.labels};
  meta.if_lost.sandbox.cleanup = Cleanup::unconfirmed;
  return meta;
}

JournaledRun::JournaledRun(sandbox::Session& session, const Request& request,
                           const Journaling& journaling, const std::string& warm_id)
    : session_(session), request_(request), owns_sandbox_(warm_id.empty()) {
  if (!journaling.result_file.empty()) result_file_.emplace(journaling.result_file);
  journal::Meta meta = meta_of(session);
  meta.kind = journal::Kind::run;
  meta.argv = request.argv;
  meta.warm_id = warm_id;
  journal_.emplace(journaling.id, journaling.name, meta, journaling.max_journal);
}

std::optional<Result> JournaledRun::run(const Stdin& input, const std::function<void()>& announce,
                                        const std::stop_token& stop, sandbox::RunOptions options) {
  host::EitherStop either(stop, {});
  const host::StopOn kill(journal_->control_fd(), POLLIN, either);
  const Io io{
      .input = input,
      .on_output = [this](Stream stream,
                          std::string_view bytes) { return journal_->append(stream, bytes); },
      .on_started = announce};
  Result result = session_.run(request_, io, either.token(), std::move(options));
  const auto* cancelled = std::get_if<Cancelled>(&result.ending);
  if (std::holds_alternative<NotStarted>(result.ending) ||
      (cancelled != nullptr && !cancelled->started)) {
    journal_->discard();
    return result;
  }
  // If it was lost before its start was seen, it may have run: the journal then says so.
  announce();
  finish(std::move(result));
  return std::nullopt;
}

void JournaledRun::finish(Result result) {
  if (const auto& problem = journal_->problem()) result.ending = OutputLimit{*problem};
  if (owns_sandbox_) result.sandbox.cleanup = session_.close();
  try {
    if (result_file_) result_file_->write(to_json(result) + '\n');
  } catch (const std::system_error& error) {
    result.warnings.emplace_back(error.what());
  }
  journal_->finish(std::move(result));
}

}  // namespace cordon::background
