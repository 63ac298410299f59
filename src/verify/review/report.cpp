#include "verify/review/report.hpp"

#include "base/document/documents.hpp"
#include "base/text/strings.hpp"
#include "verify/markdown.hpp"
#include "verify/verdict.hpp"
#include "verify/words.hpp"

namespace cordon::verification {
namespace {

std::string remark_on(const ReviewedTest& test) {
  const TestCase& result = test.result.test;
  if (test.finding == Finding::dropped) return result.message.empty() ? "" : "it would fail now";
  if (test.finding != Finding::added) return "";
  if (result.outcome != TestCase::Outcome::passed) return std::string(to_string(result.outcome));
  if (!test.proves) return "not known to need the change";
  if (test.proves_by_not_building) return "its file does not build or load without the change";
  return *test.proves ? "fails without the change" : "passes without the change too";
}

}  // namespace

std::string conclusion(const Comparison& found, std::size_t passed) {
  std::vector<std::string> parts;
  const auto add = [&](std::size_t count, const char* noun, const char* one, const char* many) {
    if (count > 0) parts.push_back(cat(counted(count, noun), ' ', count == 1 ? one : many));
  };
  add(found.count(Finding::broken), "test", "is broken", "are broken");
  add(found.added_failures, "new test", "fails", "fail");
  add(found.count(Finding::rewritten), "test", "was rewritten", "were rewritten");
  add(found.count(Finding::dropped), "test", "was dropped", "were dropped");
  if (!parts.empty()) return join(parts, ", ");
  add(found.proofs + found.count(Finding::extended), "test", "proves the change",
      "prove the change");
  add(found.count(Finding::fixed), "test", "is fixed", "are fixed");
  if (parts.empty()) parts.emplace_back("no test shows that the change is needed");
  add(found.count(Finding::already_failing), "test", "fails as before", "fail as before");
  add(found.count(Finding::flaky), "test", "is flaky", "are flaky");
  return cat("nothing is broken, and ", join(parts, ", "),
             passed > 0 ? cat(" (", passed, " passed)") : "");
}

std::vector<Section> sections_of(const Review& review) {
  constexpr std::size_t most = 20;
  constexpr std::array titles{"Broken by the change",
                              "Rewritten, and failing as the base had them",
                              "Deleted, skipped or filtered out",
                              "New",
                              "Extended, and failing without the change",
                              "Fixed",
                              "Flaky",
                              "Failing on the base too"};
  std::vector<Section> sections;
  std::string last_message;
  for (const ReviewedTest& test : review.tests) {
    if (sections.empty() || sections.back().finding != test.finding)
      sections.push_back({test.finding,
                          titles.at(static_cast<std::size_t>(test.finding)),
                          {},
                          review.counts.at(test.finding)});
    Section& section = sections.back();
    if (section.items.size() == most) continue;
    --section.more;
    const bool is_told = test.finding <= Finding::dropped || is_a_failure(test);
    const std::string message = is_told ? gist_of(test.result.test.message) : "";
    section.items.push_back({&test.result, remark_on(test),
                             std::exchange(last_message, message) == message ? "" : message});
  }
  return sections;
}

std::string_view name_of(Review::Run::Tree tree) {
  return std::array{"base", "change", "new tests, old code", "old tests, new code"}.at(
      static_cast<std::size_t>(tree));
}

std::string outcome_of(const Review::Run& run) {
  if (run.passed + run.failed == 0)
    return std::array{"passed", "failed", "not run"}.at(static_cast<std::size_t>(run.status));
  return cat(run.passed, " passed",
             run.failed > 0                        ? cat(", ", run.failed, " failed")
             : run.status == Verdict::Status::fail ? ", but a command failed"
                                                   : "");
}

std::string status_text(const Review& review) {
  return cat(to_string(review.status),
             review.basis ? cat(" (", to_string(*review.basis), ")") : "");
}

document::Value to_value(const Review& review) {
  using document::object;
  using document::Value;
  Value tests = object();
  Value counts = object();
  for (int number = 0; number <= static_cast<int>(Finding::already_failing); ++number) {
    const auto finding = static_cast<Finding>(number);
    Value list = document::array();
    for (const ReviewedTest& test : review.tests) {
      if (test.finding != finding) continue;
      Value value = to_value(test.result).add("outcome", to_string(test.result.test.outcome));
      if (finding == Finding::added) value.add("proves", test.proves);
      list.push(std::move(value));
    }
    tests.add(cat(to_string(finding)), std::move(list));
    counts.add(cat(to_string(finding)),
               review.counts.contains(finding) ? review.counts.at(finding) : 0);
  }
  const auto run_value = [](const Review::Run& run) {
    return object({{"tree", to_string(run.tree)},
                   {"status", to_string(run.status)},
                   {"passed", run.passed},
                   {"failed", run.failed},
                   {"duration_ms", run.duration.count()},
                   {"remembered", run.is_remembered}});
  };
  return object({{"schema", document::schema_version},
                 {"status", to_string(review.status)},
                 {"basis", review.basis ? Value(to_string(*review.basis)) : nullptr},
                 {"detail", review.detail},
                 {"reason", review.reason ? document::to_value(*review.reason) : nullptr},
                 {"base", document::or_null(review.base)},
                 {"cell", document::or_null(review.cell)}})
      .add("tests", std::move(tests))
      .add("counts", counts)
      .add("runner_files", review.runner_files)
      .add("runs", mapped(review.runs, run_value))
      .add("tools", to_value(review.tools))
      .add("warnings", review.warnings);
}

Review refused_review(const Reason& reason) {
  const Verdict verdict = refused_verdict(reason);
  return {.basis = verdict.basis, .reason = reason, .detail = verdict.detail};
}

}  // namespace cordon::verification

namespace cordon {

std::string_view to_string(Review::Status status) {
  return std::array{"pass", "fail", "not_run", "attention"}.at(static_cast<std::size_t>(status));
}

std::string_view to_string(Review::Run::Tree tree) {
  return std::array{"base", "change", "new_tests_on_base", "old_tests_on_change"}.at(
      static_cast<std::size_t>(tree));
}

std::string_view to_string(ReviewedTest::Finding finding) {
  return std::array{"broken",   "rewritten", "dropped", "new",
                    "extended", "fixed",     "flaky",   "already_failing"}
      .at(static_cast<std::size_t>(finding));
}

int exit_status(const Review& review) {
  return std::array{0, 1, 125, 2}.at(static_cast<std::size_t>(review.status));
}

std::string to_json(const Review& review) {
  return document::serialize(verification::to_value(review));
}

std::string to_markdown(const Review& review) {
  using namespace verification;
  constexpr std::size_t most_bytes = 50'000;  // A comment on GitHub holds 65,536 characters.
  // Only the reason for a not_run can hold the repository's words.
  std::string text =
      review.basis
          ? cat("## Cordon: ", status_text(review), "\n\n",
                code_block(review.detail.substr(0, 10'000)))
          : cat("## Cordon: ", status_text(review), "\n\n**", uppercase(review.detail.substr(0, 1)),
                review.detail.substr(std::min<std::size_t>(1, review.detail.size())), ".**\n\n");
  for (const Section& section : sections_of(review)) {
    text += cat("### ", section.title, "\n\n");
    std::size_t more = section.more;
    for (const auto& [result, remark, message] : section.items) {
      if (text.size() > most_bytes && ++more > 0) continue;
      text += cat("- ", inline_code(full_name(result->test)),
                  result->file.empty() ? "" : " at " + inline_code(place_of(*result)),
                  remark.empty() ? "" : ": ", remark, '\n');
      if (!message.empty())
        text += cat("\n  ", replace_all(trim(code_block(message)), "\n", "\n  "), "\n\n");
    }
    text += more > 0 ? cat("- and ", more, " more\n\n") : "\n";
  }
  text += text_list("Changed files that decide how tests run", review.runner_files);
  if (!review.runs.empty()) text += "| Run | Tests | Time |\n|---|---|---|\n";
  for (const Review::Run& run : review.runs)
    text += cat("| ", name_of(run.tree), " | ", outcome_of(run), " | ",
                run.is_remembered ? "remembered" : short_duration(run.duration), " |\n");
  if (!review.base.empty()) text += cat("\nThe base is ", review.base.substr(0, 12), ".");
  if (!review.tools.empty())
    text += cat("\nIt ran with ", inline_code(versions_of(review.tools)), ".");
  return cat(text, "\n\n", text_list("Warnings", review.warnings));
}

}  // namespace cordon
