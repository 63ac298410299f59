#include "cli/verdict_text.hpp"

#include <array>

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "cli/style.hpp"
#include "verify/verdict.hpp"

namespace cordon::cli {
namespace {

std::string coloured_status(const Verdict& verdict) {
  const Colour colour = std::array{Colour::green, Colour::red, Colour::yellow}.at(
      static_cast<std::size_t>(verdict.status));
  return cat(coloured(colour, to_string(verdict.status)),
             verdict.basis ? cat(" (", to_string(*verdict.basis), ")") : "");
}

std::string failed_tests(const Tests& tests) {
  constexpr std::size_t shown = 20;
  std::string text =
      cat("tests: ", tests.total, ", of which ", tests.failed, " failed",
          tests.skipped > 0 ? cat(" and ", tests.skipped, " were skipped") : "", '\n');
  for (const TestCase* test : verification::first_failures(tests, shown)) {
    const std::string cause =
        test->message.substr(0, std::min<std::size_t>(test->message.find('\n'), 200));
    text +=
        cat("  ", coloured(Colour::red, "failed"), " ",
            printable(cat(verification::full_name(*test), cause.empty() ? "" : ": ", cause)), '\n');
  }
  return tests.failed > shown ? cat(text, "  and ", tests.failed - shown, " more\n") : text;
}

}  // namespace

std::string verdict_text(const Verdict& verdict) {
  std::string text;
  if (!verdict.image.empty())
    text += paragraph(cat("image: ", verdict.image, " (", verdict.image_reason, ")"));
  if (const auto& changes = verdict.changes) {
    if (!changes->modified_tests.empty())
      text += printable("modified tests: " + join(changes->modified_tests, ", ")) + '\n';
    if (!changes->deleted_tests.empty())
      text += printable("deleted tests: " + join(changes->deleted_tests, ", ")) + '\n';
  }
  if (const auto& cache = verdict.cache)
    text += paragraph(cat("cache: ",
                          cache->restored ? cat("restored", cache->commit.empty() ? "" : " from ",
                                                cache->commit.substr(0, 12))
                                          : "not restored, since " + cache->detail,
                          cache->saved ? "; saved" : ""));
  if (!verdict.artifacts.empty()) text += cat("artifacts: ", verdict.artifacts.size(), " copied\n");
  if (verdict.tests) text += failed_tests(*verdict.tests);
  return cat(text, coloured_status(verdict), ": ", paragraph(verdict.detail),
             verdict.control ? paragraph("control: " + verdict.control->detail) : "");
}

std::string verdict_text(const Verdicts& verdicts) {
  std::string text;
  for (const Verdict& verdict : verdicts.runs)
    text += cat("  ", printable(verdict.cell), ": ", coloured_status(verdict), '\n');
  return cat(text, coloured_status({.status = verdicts.status}), ": ",
             verification::tally(verdicts), '\n');
}

}  // namespace cordon::cli
