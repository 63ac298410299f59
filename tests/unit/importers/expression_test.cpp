// The expressions of workflows, and the cells of a matrix.
#include "importers/expression.hpp"

#include "importers/matrix.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

importers::Contexts some_contexts() {
  return {{"matrix", document::parse_yaml("{os: ubuntu-latest, py: 3.10, on: false, job: {n: 8}}")},
          {"env", document::object({{"A", "x"}})},
          {"secrets", importers::secret}};
}

TEST(Expressions, GiveWhatTheServiceWould) {
  for (const auto& [expression, expected] :
       std::initializer_list<std::pair<const char*, const char*>>{
           {"matrix.py", "3.10"},
           {"matrix['job'].N >= 8 && 'new' || 'old'", "new"},
           {"matrix.absent || format('py{0}{{}}', matrix.py)", "py3.10{}"},
           {"matrix.on && 'a' || 'b'", "b"},
           {"matrix.on == false && matrix.job.n == 8.0", "true"},
           {"matrix.os == 'Ubuntu-Latest' && !startsWith(matrix.os, 'win')", "true"},
           {"contains(fromJSON('[\"3.9\", \"3.10\"]'), matrix.py)", "true"},
           {"join(fromJSON('[1, 2]'), '+')", "1+2"},
           {"'it''s }}'", "it's }}"},
           {"secrets.TOKEN || 'none'", "none"},
           {"secrets.TOKEN != ''", "false"},
           {"needs.a.outputs.b == 'x' && false", "false"},
           {"steps.cache.outputs.cache-hit != 'true'", "true"},
           {"failure() || cancelled()", "false"},
           {"$A == \"x\" && $B == null", "true"}}) {
    EXPECT_EQ(importers::interpolated(cat("${{ ", expression, " }}"), some_contexts()), expected)
        << expression;
  }
}

TEST(Expressions, KnowWhatTheyCannotKnow) {
  for (const char* expression :
       {"github.event.pull_request.title", "hashFiles('a')", "$A =~ /x\\/y/i",
        "fromJSON(needs.a.outputs.b).c", "!vars.X", "matrix.*.n", "secrets.A"}) {
    EXPECT_FALSE(importers::is_known(importers::evaluate(expression, some_contexts()).text()))
        << expression;
  }
  EXPECT_TRUE(importers::may_hold("needs.changes.outputs.code == 'true'", some_contexts()));
  EXPECT_FALSE(importers::may_hold("${{ secrets.A }}", some_contexts()));
}

TEST(Expressions, AreRefusedPastTheirLimits) {
  std::string doubling = "'aaaaaaaa'";
  for (int i = 0; i < 30; ++i) doubling = cat("format('{0}{0}', ", doubling, ")");
  for (const auto& [text, problem] : std::initializer_list<std::pair<std::string, const char*>>{
           {cat("${{ ", std::string(60, '('), "1 }}"), "nested more than 50"},
           {cat("${{ ", std::string(30'000, 'a'), " }}"), "21,000"},
           {cat("${{ ", doubling, " }}"), "64 KiB"},
           {"${{ a b }}", "cannot be read"},
           {"${{ 'a }}", "not closed"}}) {
    try {
      importers::interpolated(text, some_contexts());
      ADD_FAILURE() << problem;
    } catch (const document::Invalid& error) {
      EXPECT_TRUE(has(error.what(), problem));
    }
  }
}

/// In the order in which a draft would take them.
std::string cells_in(const std::string& matrix) {
  importers::Reading reading({});
  auto cells = mapped(
      importers::cells_of(document::parse_yaml(matrix), reading),
      [](const document::Value& cell) { return importers::Cell{importers::values_of(cell)}; });
  importers::sort_cells(cells);
  return join(mapped(cells,
                     [](const importers::Cell& cell) {
                       const Environment sorted(cell.values.begin(), cell.values.end());
                       return join(mapped(sorted, &Environment::value_type::second), ",");
                     }),
              " ");
}

TEST(Matrices, HaveTheServicesCellsWithTheNewestStableOneFirst) {
  EXPECT_EQ(cells_in("python: [3.9, pypy3.11, '3.10', 3.14t, 3.15-dev]"),
            "3.10 3.9 pypy3.11 3.14t 3.15-dev");
  EXPECT_EQ(cells_in("rust: [nightly, 1.70.0, stable]"), "stable 1.70.0 nightly");
  EXPECT_EQ(cells_in("{cc: [clang, gcc], node: [20, 22], exclude: [{cc: gcc, node: 22}]}"),
            "gcc,20 clang,22 clang,20");
  EXPECT_EQ(cells_in("{a: [1, 2], include: [{b: x}, {a: 2, b: y}, {a: 3}, {a: 3, b: z}]}"),
            "3 3,z 2,y 1,x");
  EXPECT_EQ(cells_in("include: [{java: 25, experimental: true}, {java: 21}]"), "21 true,25");
}

TEST(Matrices, AreRefusedPastTheirLimit) {
  std::string matrix;
  for (int i = 0; i < 40; ++i) matrix += cat("a", i, ": [1, 2, 3]\n");
  EXPECT_THROW(cells_in(matrix), document::Invalid);
}

}  // namespace
}  // namespace cordon::test
