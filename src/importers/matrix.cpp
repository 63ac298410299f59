#include "importers/matrix.hpp"

#include <algorithm>

#include "base/text/version.hpp"
#include "ecosystems/purpose.hpp"
#include "ecosystems/tools.hpp"

namespace cordon::importers {
namespace {

constexpr std::size_t most_combinations = 4096;  // Before `exclude`.

/// Whether `value` has all that `part` has.
bool has_part(const Value& value, const Value& part) {
  if (part.members().empty())
    return value.text() == part.text() &&
           mapped(value.items(), &Value::text) == mapped(part.items(), &Value::text);
  return all_of(part.members(), [&](const document::Member& member) {
    return has_part(value[member.key], member.value);
  });
}

Value with_members(const Value& cell, const Value& more) {
  Value made = more;
  for (const auto& [key, value] : cell.members()) {
    if (more.find(key) == nullptr) made.add(key, value);
  }
  return made;
}

[[noreturn]] void refuse_size() {
  throw document::Invalid(cat("its matrix has more than ", Reading::most_cells, " cells"));
}

std::vector<Value> combinations(const Value& matrix, Reading& reading) {
  std::vector<Value> cells{document::object()};
  for (const auto& [key, list] : matrix.members()) {
    if (is_one_of(key, {"include", "exclude"})) continue;
    const auto values = one_or_more(list);
    if (cells.size() * values.size() > most_combinations) refuse_size();
    for (const Value& cell : std::exchange(cells, {})) {
      for (const Value* value : values) {
        cells.emplace_back(cell).add(key, *value);
        reading.spend(cells.back());
      }
    }
  }
  return cells;
}

void add_values(const std::string& name, const Value& value, Values& values) {
  for (const auto& [key, inner] : value.members()) add_values(key, inner, values);
  for (const Value& item : value.items()) add_values(name, item, values);
  if (!value.text().empty()) values.emplace_back(name, value.text());
}

/// Numbers by which releases can be put in order, or empty for what is no version.
std::string rank_of(const std::string& written) {
  const std::string text = lowercase(written);
  if (is_one_of(text, {"stable", "latest", "current", "node", "*"})) return "9999";
  if (is_one_of(text, {"lts/*", "lts"})) return "9998";
  if (text.starts_with('x') || text.find_first_not_of("0123456789.x") != std::string::npos)
    return "";
  return replace_all(text, "x", "999");
}

bool names_a_tool(const std::string& key) {
  return any_of(ecosystems::words_in(key),
                [](const std::string& word) { return ecosystems::installable(word) != nullptr; });
}

}  // namespace

std::vector<Value> cells_of(const Value& matrix, Reading& reading) {
  if (!is_known(matrix.text())) return {unknown};
  std::vector<Value> cells = combinations(matrix, reading);
  for (const Value& unwanted : matrix["exclude"].items()) {
    std::erase_if(cells, [&](const Value& cell) {
      reading.spend(unwanted);
      return !unwanted.members().empty() && has_part(cell, unwanted);
    });
  }
  const Value& included = matrix["include"];
  const bool has_only_those = cells.size() == 1 && cells[0].members().empty();
  if (has_only_those && !is_known(included.text())) return {unknown};
  if (has_only_those && !included.items().empty()) cells.clear();
  const std::size_t first_added = cells.size();
  for (const Value& more : included.items()) {
    bool is_used = false;
    for (std::size_t i = 0; i < first_added; ++i) {
      reading.spend(more);
      const bool fits = all_of(more.members(), [&](const document::Member& member) {
        return matrix.find(member.key) == nullptr || has_part(cells[i][member.key], member.value);
      });
      if (!fits) continue;
      reading.spend(cells[i]);
      Value added = document::object();
      for (const auto& [key, value] : more.members()) {
        if (matrix.find(key) == nullptr) added.add(key, value);
      }
      cells[i] = with_members(cells[i], added);
      is_used = true;
    }
    if (!is_used) cells.push_back(more);
  }
  if (cells.size() > Reading::most_cells) refuse_size();
  return cells;
}

Values values_of(const Value& cell) {
  Values values;
  add_values("", cell, values);
  return values;
}

void Oddness::add(std::string_view words) {
  // The 64 of "x86_64" is not that of "arm64".
  const std::string plain = replace_all(replace_all(lowercase(words), "x86_64", ""), "x86-64", "");
  for (const std::string& word : ecosystems::words_in(plain)) {
    const auto starts_it = [&](std::string_view start) { return word.starts_with(start); };
    constexpr std::array<std::string_view, 19> starts{
        "aarch", "armv",    "arm64",  "mips",     "ppc",    "powerpc", "riscv",
        "s390",  "sparc",   "loong",  "wasm",     "emscri", "pypy",    "graal",
        "jruby", "truffle", "saniti", "valgrind", "fuzz"};
    const bool is_other =
        any_of(starts, starts_it) || word.ends_with("bsd") ||
        is_one_of(word, {"arm",     "armel",   "armhf",  "i386",         "i586",    "i686",
                         "x86",     "32bit",   "m32",    "cross",        "qemu",    "musl",
                         "mingw",   "msys2",   "cygwin", "android",      "ios",     "wasi",
                         "solaris", "miri",    "asan",   "ubsan",        "tsan",    "msan",
                         "loom",    "nightly", "beta",   "canary",       "preview", "ea",
                         "tinygo",  "codeql",  "msrv",   "experimental", "pyodide", "downstream",
                         "gotip",   "tip"});
    const bool is_lesser =
        is_one_of(word, {"min",      "minimal",  "minimum",   "oldest",  "lowest",   "old",
                         "legacy",   "pinned",   "dev",       "devel",   "master",   "next",
                         "pre",      "clang",    "docker",    "alpine",  "32",       "integration",
                         "e2e",      "smoke",    "compat",    "example", "examples", "disabled",
                         "without",  "no",       "slow",      "dist",    "static",   "cov",
                         "coverage", "versions", "oldstable", "upstream"}) ||
        ecosystems::names_a_check(word);
    is_foreign = is_foreign || is_other;
    count += is_other || is_lesser ? 1 : 0;
  }
}

void Oddness::add(const Values& values) {
  for (const auto& [key, value] : values) {
    if (value.starts_with("no ") || value.starts_with("no-")) continue;
    add(lowercase(value) == "true" ? key : value);
    // As in "3.14t" and "3.15.0-rc.1".
    const bool is_a_variant =
        names_a_tool(key) && contains("0123456789", value.substr(0, 1)) && rank_of(value).empty();
    is_foreign = is_foreign || is_a_variant;
    count += is_a_variant || is_one_of(value, {"main", "head"}) ? 1 : 0;
  }
}

void sort_cells(std::vector<Cell>& cells) {
  Words keys;
  for (const Cell& cell : cells) {
    for (const auto& [key, value] : cell.values) {
      if (keys.size() < 20 && !rank_of(value).empty() && !has_item(keys, key)) keys.push_back(key);
    }
  }
  std::stable_partition(keys.begin(), keys.end(), names_a_tool);
  struct Ranked {
    Oddness oddness;
    Words versions;
    Cell cell;
  };
  std::vector<Ranked> all;
  for (Cell& cell : cells) {
    Ranked& one = all.emplace_back();
    one.oddness.add(cell.values);
    const Environment values(cell.values.begin(), cell.values.end());
    for (const std::string& key : keys)
      one.versions.push_back(values.contains(key) ? rank_of(values.at(key)) : "");
    one.cell = std::move(cell);
  }
  std::stable_sort(all.begin(), all.end(), [](const Ranked& a, const Ranked& b) {
    const auto oddness = [](const Ranked& one) {
      return std::pair(one.oddness.is_foreign, one.oddness.count);
    };
    if (oddness(a) != oddness(b)) return oddness(a) < oddness(b);
    return std::lexicographical_compare(
        a.versions.begin(), a.versions.end(), b.versions.begin(), b.versions.end(),
        [](const auto& first, const auto& second) { return compare_versions(first, second) > 0; });
  });
  cells = mapped(all, &Ranked::cell);
}

}  // namespace cordon::importers
