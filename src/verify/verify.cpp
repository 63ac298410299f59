
#include "verify/cells.hpp"
#include "verify/verdict.hpp"

namespace cordon {

Verdict verify(const Policy& policy, const VerifyOptions& options, const std::stop_token& stop) {
  const VerifyAllOptions in_turn{
      .each = options, .jobs = 1, .on_start = [&](std::size_t, auto& own) { own = options; }};
  const auto outcome =
      verification::verify_cells(policy, in_turn, verification::Scope::one_profile, stop);
  Verdict verdict = verification::deciding(outcome.verdicts);
  if (!outcome.is_single) {
    verdict.detail =
        cat(verification::tally(outcome.verdicts), ". In ", verdict.cell, ": ", verdict.detail);
  }
  return verdict;
}

Verdicts verify_all(const Policy& policy, const VerifyAllOptions& options,
                    const std::stop_token& stop) {
  return verification::verify_cells(policy, options, verification::Scope::all_profiles, stop)
      .verdicts;
}

}  // namespace cordon
