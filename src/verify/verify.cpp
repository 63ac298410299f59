
#include "verify/cells.hpp"
#include "verify/verdict.hpp"

namespace cordon {

Verdict verify(const Policy& policy, const VerifyOptions& options, const std::stop_token& stop) {
  const VerifyAllOptions in_turn{
      .each = options, .jobs = 1, .on_start = [&](std::size_t, auto& own) { own = options; }};
  auto outcome =
      verification::verify_cells(policy, in_turn, verification::Scope::one_profile, stop);
  std::vector<Verdict>& runs = outcome.verdicts.runs;
  const std::string tally = verification::tally(outcome.verdicts);
  Verdict verdict = std::move(runs.at(&verification::deciding(outcome.verdicts) - runs.data()));
  if (!outcome.is_single) {
    verdict.detail = cat(tally, ". In ", verdict.cell, ": ", verdict.detail);
  }
  return verdict;
}

Verdicts verify_all(const Policy& policy, const VerifyAllOptions& options,
                    const std::stop_token& stop) {
  return verification::verify_cells(policy, options, verification::Scope::all_profiles, stop)
      .verdicts;
}

}  // namespace cordon
