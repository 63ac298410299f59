#include "verify/names/runners.hpp"

#include "project/not_run.hpp"

namespace cordon::verification {
namespace {

using ecosystems::Call;
using ecosystems::Words;

struct KnownRunner {
  Source source;
  std::string_view name;
  std::string_view words;  ///< A call of it has one of these.
  int no_tests_code = 0;
  Words (*choose)(const Case&) = nullptr;
};

std::string as_pattern(std::string_view text) {
  std::string pattern;
  for (const char c : text)
    pattern += contains(R"(\^$.|?*+()[]{})", cat(c)) ? cat('\\', c) : cat(c);
  return pattern;
}

std::string without_parameters(std::string_view name) {
  return std::string(name.substr(0, name.find_first_of("[({ ")));
}

Words by_keyword(const Case& test) {
  return {"-k", without_parameters(last_part(test.name))};
}

Words by_title(const Case& test) {
  return {"-t", as_pattern(last_part(test.name))};
}

constexpr KnownRunner named_runners[] = {
    {Source::pytest, "pytest", "pytest py.test", 5, by_keyword},
    {Source::unittest, "unittest", "unittest manage.py django django-admin", 5, by_keyword},
    {Source::node, "node", "--test", 0,
     [](const Case& test) -> Words { return {"--test-name-pattern=" + by_title(test)[1]}; }},
    {Source::jest, "jest", "jest jest.js react-scripts", 1, by_title},
    {Source::vitest, "vitest", "vitest", 1, by_title},
    {Source::mocha, "mocha", "mocha _mocha", 0,
     [](const Case& test) -> Words {
       return {"--fgrep", replace_all(test.name, " > ", " ")};
     }},
    {Source::bun, "", "bun", 1, by_title},
    {Source::deno, "", "deno", 1,
     [](const Case& test) -> Words {
       return {"--filter", cat(test.name)};
     }},
    {Source::rspec, "rspec", "rspec", 0,
     [](const Case& test) -> Words {
       return {"-e", cat(test.name)};
     }},
    {Source::minitest, "minitest", "ruby rails", 0,
     [](const Case& test) -> Words {
       return {"-n", cat('/', as_pattern(test.name), "$/")};
     }},
    {Source::phpunit, "", "phpunit pest", 1,
     [](const Case& test) -> Words {
       return {"--filter", without_parameters(test.name)};
     }},
    {Source::meson, "", "meson", 0,
     [](const Case& test) -> Words {
       const auto at = test.name.rfind(" / ");
       return {cat(test.name.substr(at == std::string_view::npos ? 0 : at + 3))};
     }},
    {Source::maven, "", "mvn mvnw", 0,
     [](const Case& test) -> Words {
       return {cat("-Dtest=", test.suite, '#', without_parameters(test.name)),
               "-Dsurefire.failIfNoSpecifiedTests=false"};
     }},
    {Source::gradle, "", "gradle gradlew", 0,
     [](const Case& test) -> Words {
       return {"--tests", cat(test.suite)};
     }},
    {Source::dotnet, "", "dotnet", 0,
     [](const Case& test) -> Words {
       return {"--filter", without_parameters(test.name)};
     }},
    {Source::go, "", "go", 0,
     [](const Case& test) -> Words {
       return {"-run", cat('^', replace_all(as_pattern(test.name), "/", "$/^"), '$')};
     }},
    {Source::cargo, "", "cargo", 0,
     [](const Case& test) -> Words {
       // That of an example in the documentation has its file first.
       return {cat(test.name.substr(test.name.rfind(' ') + 1))};
     }},
    {Source::ctest, "", "ctest", 8,
     [](const Case& test) -> Words {
       return {"-R", cat('^', as_pattern(test.name), '$')};
     }},
    {Source::googletest, "", "", 0,
     [](const Case& test) -> Words { return {cat("--gtest_filter=", test.name)}; }},
};

const KnownRunner* runner_of(Source source) {
  const auto* found = std::find_if(std::begin(named_runners), std::end(named_runners),
                                   [&](const KnownRunner& one) { return one.source == source; });
  return found == std::end(named_runners) ? nullptr : found;
}

bool is_call_of(const Call& call, Source source) {
  const KnownRunner* runner = runner_of(source);
  return runner != nullptr && any_of(call.words, [&](const std::string& word) {
           return has_item(split(runner->words, ' '), base_name(word));
         });
}

bool runs_a_script(const Call& call) {
  return is_one_of(call.name(), {"npm", "pnpm", "yarn", "bun", "composer"});
}

}  // namespace

std::optional<Source> source_named(std::string_view name) {
  for (const KnownRunner& runner : named_runners) {
    if (!name.empty() && runner.name == name) return runner.source;
  }
  return std::nullopt;
}

int code_for_no_tests(Source source) {
  const KnownRunner* runner = runner_of(source);
  return runner == nullptr ? 0 : runner->no_tests_code;
}

bool starts_other_runners(Source source) {
  return source >= Source::meson;
}

bool is_called_by(const preflight::Step& step, Source source) {
  return any_of(step.calls(), [&](const Call& call) { return is_call_of(call, source); });
}

std::vector<std::string> arguments_for(const Case& test, const preflight::Step& step) {
  const KnownRunner* runner = runner_of(test.source);
  if (runner == nullptr || test.is_whole_suite() || step.direct.empty() ||
      !step.direct.back().is_vital)
    return {};
  const bool is_indirect = !step.indirect.empty();
  if (is_indirect && !runs_a_script(step.direct.back())) return {};
  const Call& last = is_indirect ? step.indirect.back() : step.direct.back();
  const bool is_it = test.source == Source::googletest ? contains(last.program(), "/")
                                                       : is_call_of(last, test.source);
  // Node takes what follows a file for another.
  return is_it && (test.source != Source::node || last.operands().empty()) ? runner->choose(test)
                                                                           : Words();
}

project::Command with_arguments(project::Command command,
                                const std::vector<std::string>& arguments) {
  const std::string words = shell_words(arguments);
  if (contains(command.run, "$@")) {
    command.run = cat("set -- ", words, "; ", command.run);
    return command;
  }
  const std::string_view start = trim(command.run);
  const std::vector<Call> before = ecosystems::find_calls(start);
  const std::vector<Call> after = ecosystems::find_calls(cat(start, " more"));
  if (before.empty() || after.size() != before.size() || after.back().words.back() != "more" ||
      after.back().words.size() == before.back().words.size() ||
      (before.size() > 1 && preflight::is_basic(after.back()) &&
       !is_one_of(after.back().name(), {"sh", "bash"})))
    throw project::NotRun(Basis::config_error,
                          cat("the arguments after -- would not reach the tests of ", quote(start),
                              "; write \"$@\" into that command, where they belong"));
  // These two take options for their own.
  const Call& last = before.back();
  const bool parts = is_one_of(last.name(), {"npm", "composer"}) && !last.has("--");
  command.run = cat(start, parts && arguments.at(0) != "--" ? " -- " : " ", words);
  return command;
}

}  // namespace cordon::verification
