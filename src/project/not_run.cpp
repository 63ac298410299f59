#include "project/not_run.hpp"

#include "base/text/strings.hpp"

namespace cordon::project {

NotRun NotRun::from(const Reason& reason) {
  const bool is_mistake =
      reason.code == Code::invalid_request || reason.code == Code::policy_invalid;
  return {is_mistake ? Basis::config_error : Basis::sandbox_unavailable,
          cat(reason.message, "; ", reason.remedy), reason};
}

NotRun NotRun::from(const std::exception& error) {
  if (const auto* known = dynamic_cast<const NotRun*>(&error)) return *known;
  if (dynamic_cast<const Interrupted*>(&error) != nullptr) return {Basis::cancelled, error.what()};
  if (dynamic_cast<const document::Invalid*>(&error) != nullptr)
    return {Basis::config_error, error.what()};
  return from(reason_of(error));
}

Refusal NotRun::refusal(const std::string& remedy) const {
  return Refusal(reason_.value_or(Reason{Code::start_failed, what(), remedy}));
}

void throw_unless_it_ran(const std::string& name, const Result& result) {
  const Ending& ending = result.ending;
  const std::string detail = cat(name, " ", describe(ending));
  if (const auto* refused = std::get_if<NotStarted>(&ending))
    throw NotRun(Basis::sandbox_unavailable, detail, refused->reason);
  if (std::holds_alternative<Lost>(ending)) throw NotRun(Basis::sandbox_lost, detail);
  if (std::holds_alternative<Cancelled>(ending)) throw NotRun(Basis::cancelled, detail);
  if (!result.succeeded() && !result.interference.empty())
    throw NotRun(Basis::interference, cat(detail, ", but ", result.interference));
}

}  // namespace cordon::project
