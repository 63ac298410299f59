// The plans of the example projects in tests/plans.
//
// An example is a comment, its files after lines such as "-- go.mod --", and its plan after
// "== plan ==".
// Set CORDON_UPDATE_PLANS=1 to rewrite the plans, then read the diff.
#include <sstream>

#include "environment/resolve.hpp"
#include "project/load.hpp"
#include "project/not_run.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

constexpr std::string_view plan_mark = "== plan ==\n";

fs::path examples_folder() {
  return fs::path(CORDON_SOURCE_DIR) / "tests/plans";
}

Argv example_names() {
  Argv names;
  for (const auto& entry : fs::directory_iterator(examples_folder())) {
    if (entry.path().extension() == ".txt") names.push_back(entry.path().stem());
  }
  std::sort(names.begin(), names.end());
  return names;
}

/// One line for each item of these keys, as in "commands: CI=1 make test @ui <- ui/Makefile".
std::string plan_lines(const document::Value& plan, const Argv& keys, bool with_sources = true) {
  std::string text;
  for (const std::string& key : keys) {
    if (!plan[key].text().empty()) text += cat(key, ": ", plan[key].text(), '\n');
    for (const auto& [name, value] : plan[key].members())
      text += cat(key, ": ", name, '=', value.text(), '\n');
    for (const document::Value& item : plan[key].items()) {
      Argv words{item.text()};
      for (const auto& [name, value] : item["env"].members())
        words.push_back(cat(name, '=', value.text()));
      for (const char* part : {"ecosystem", "name", "version", "image", "run", "what"})
        words.push_back(item[part].text());
      for (const document::Value& range : item["ranges"].items())
        words.push_back("and " + range.text());
      const std::string folder = item["folder"].text() + item["in"].text();
      if (!is_one_of(folder, {"", "."})) words.push_back("@" + folder);
      if (with_sources && !item["source"].is_null()) words.push_back("<- " + item["source"].text());
      if (!item["why"].is_null()) words.push_back(cat('(', item["why"].text(), ')'));
      std::erase(words, "");
      text += cat(key, ": ", replace_all(join(words, " "), "\n", "\\n"), '\n');
    }
  }
  return text;
}

class Plans : public Fixture, public testing::WithParamInterface<std::string> {
 protected:
  void unpack(const std::string& example) {
    std::map<std::string, std::string> files;
    std::string path;
    std::istringstream lines(example);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("-- ") && line.ends_with(" --")) {
        path = line.substr(3, line.size() - 6);
        files[path];
      } else if (!path.empty()) {
        files[path] += cat(line, '\n');
      }
    }
    for (const auto& [name, content] : files) write(name, content);
    commit();
  }

  /// Of the first cell, as `cordon env` makes it.
  document::Value planned() const {
    const Policy policy = project::sandboxed_policy({.workspace = workspace}, Mode::scratch);
    const environment::Facts facts = facts_for(policy);
    environment::Plan plan = environment::resolve(policy, {}, facts);
    if (plan.config.profiles.empty() && !facts.config) throw environment::no_project_in(".");
    if (plan.config.profiles.empty()) return to_value(plan);
    const auto cells = project::choose_cells(plan.config, std::nullopt);
    for (std::size_t i = 1; i < cells.size(); ++i)
      plan.warnings.push_back("another cell is " + cells[i].name);
    return to_value(environment::for_cell(std::move(plan), cells[0]));
  }

  static environment::Facts facts_for(const Policy& policy) {
    return environment::read_facts(policy, project::load_config(policy, {}, {}));
  }
};

TEST_P(Plans, AreAsPinnedAlsoOnceWrittenDown) {
  const fs::path file = examples_folder() / (GetParam() + ".txt");
  const std::string pinned = read_file(file);
  const std::string example = pinned.substr(0, pinned.find(plan_mark));
  unpack(example);

  document::Value plan;
  const std::string refusal =
      refusal_of([&] { project::refusing_mistakes([&] { plan = planned(); }); });
  const std::string lines =
      plan_lines(plan, {"image", "base", "components", "layers", "tools", "packages", "installs",
                        "services", "env", "setup", "compile", "commands", "left_out", "warnings"});
  const std::string now =
      cat(example, plan_mark, plan.is_null() ? cat("refused: ", refusal, '\n') : lines);
  if (std::getenv("CORDON_UPDATE_PLANS") != nullptr) write_file(file, now);
  EXPECT_EQ(now, read_file(file));
  if (plan.is_null() || fs::exists(workspace / ".cordon.yml")) return;

  const environment::Draft draft = environment::draft(facts_for({.workspace = workspace}));
  write(".cordon.yml", project::to_yaml(draft.config, draft.remarks));
  const Argv kept{"base",     "components", "layers",  "packages", "installs",
                  "services", "env",        "compile", "commands"};
  EXPECT_EQ(plan_lines(planned(), kept, false), plan_lines(plan, kept, false));
}

INSTANTIATE_TEST_SUITE_P(Examples, Plans, testing::ValuesIn(example_names()),
                         [](const auto& one) { return replace_all(one.param, "-", "_"); });

}  // namespace
}  // namespace cordon::test
