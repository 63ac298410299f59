#include "ecosystems/failures.hpp"

#include "base/text/colour.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems {
namespace {

/// Those of any tool.
std::vector<FetchFailure> common_failures() {
  return {{{"ENOSPC", "No space left on device"}, "Raise --disk"},
          {{"heap out of memory", "MemoryError"}, "Raise --memory"},
          {{"CERTIFICATE_VERIFY_FAILED", "SELF_SIGNED_CERT", "UNABLE_TO_VERIFY_LEAF"},
           "If the registry has a certificate authority of its own, pass --ca-file"}};
}

/// A stack trace has the word too, in its lines of code.
bool complains(std::string_view line) {
  return !line.starts_with(' ') && !line.starts_with('\t') &&
         contains_any(lowercase(line), {"error", "err!", "err_", "fatal:"});
}

/// As dash, BusyBox and bash say it.
bool says_program_is_missing(std::string_view line) {
  return contains(line, "sh: ") && line.ends_with(" not found");
}

}  // namespace

std::string explain_failure(std::string_view ecosystem, std::string_view output,
                            bool allows_source) {
  std::vector<FetchFailure> known = common_failures();
  // The config's own fetch may call any tool.
  for (const Ecosystem* one : all()) {
    if (one->name == ecosystem || ecosystem == own_fetch) append(known, one->failures);
  }
  const std::string plain = without_colour(output);
  const auto lines = split(plain, '\n');
  const auto say = [](std::string_view line, const std::string& next_step) {
    return cat("It said: ", printable(trim(line).substr(0, 300)), ". ", next_step);
  };
  if (ecosystem == own_fetch && !lines.empty() && says_program_is_missing(trim(lines.back())))
    return say(lines.back(),
               "Name it in environment.tools, or its package in environment.packages");
  for (const FetchFailure& failure : known) {
    if (failure.is_for_want_of_source && allows_source) continue;
    const auto line = std::find_if(lines.rbegin(), lines.rend(), [&](std::string_view one) {
      return any_of(failure.signs, [&](const std::string& sign) { return contains(one, sign); });
    });
    if (line != lines.rend()) return say(*line, failure.next_step);
  }
  const auto line = std::find_if(lines.begin(), lines.end(), complains);
  const std::string next_step =
      "--verbose shows more, and environment.fetch in the config can add to the fetch's files or "
      "replace its commands";
  return line == lines.end() ? next_step : say(*line, next_step);
}

}  // namespace cordon::ecosystems
