#include "ecosystems/purpose.hpp"

#include <set>

#include "base/text/strings.hpp"

namespace cordon::ecosystems {

void Wishes::add(const Wishes& more) {
  for (const auto list : {&Wishes::system_packages, &Wishes::programs, &Wishes::versions,
                          &Wishes::python_requirements, &Wishes::python_packages,
                          &Wishes::python_groups, &Wishes::node_packages}) {
    for (const std::string& item : more.*list) {
      if ((this->*list).size() < 100 && !has_item(this->*list, item)) (this->*list).push_back(item);
    }
  }
}

Words words_in(std::string_view name) {
  std::string plain = lowercase(name);
  for (char& c : plain) {
    if ((c < 'a' || c > 'z') && (c < '0' || c > '9')) c = ' ';
  }
  return words_of(plain, ' ');
}

bool names_a_check(std::string_view word) {
  static const std::set<std::string_view> words{
      "attw",      "audit",     "bench",        "benchmark", "benchmarks",  "biome",
      "black",     "changelog", "checkstyle",   "clippy",    "codecov",     "coveralls",
      "cppcheck",  "cs",        "deploy",       "doc",       "docs",        "documentation",
      "doxygen",   "dts",       "editorconfig", "flake8",    "flow",        "fuzz",
      "gcov",      "gcovr",     "genhtml",      "goveralls", "govulncheck", "isort",
      "knip",      "lcov",      "license",      "licenses",  "manypkg",     "mkdocs",
      "mypy",      "perf",      "phpstan",      "prettier",  "psalm",       "publish",
      "pyright",   "release",   "report",       "rubocop",   "ruff",        "shellcheck",
      "site",      "size",      "sonar",        "sphinx",    "spotless",    "staticcheck",
      "style",     "tidy",      "tsd",          "twine",     "type",        "typecheck",
      "types",     "typing",    "upload",       "vet",       "website",     "storybook",
      "packaging", "phpcs",     "goimports"};
  return words.contains(word) || contains_any(word, {"lint", "spell"}) ||
         word.starts_with("format") || word.ends_with("fmt");
}

std::string name_of_script(std::string_view path) {
  const std::string folder = folder_of(path);
  return cat(is_one_of(base_name(folder), {"test", "tests"}) ? "test " : "", base_name(path));
}

Purpose::Kind kind_by_name(std::string_view name) {
  using Kind = Purpose::Kind;
  const Words words = words_in(name);
  const auto has = [&](std::initializer_list<std::string_view> wanted) {
    return any_of(words, [&](const std::string& word) { return is_one_of(word, wanted); });
  };
  const bool tests =
      has({"spec", "specs", "rspec", "unit", "e2e"}) || any_of(words, [](const std::string& word) {
        return (word.ends_with("test") || word.ends_with("tests") || word == "testsuite") &&
               word != "latest" && word != "attest";
      });
  const bool builds = has({"build", "compile", "bundle"});
  const bool generates = has({"gen", "generate", "codegen"});
  if ((builds || generates) && !tests && has({"types", "dts", "release"})) return Kind::builds;
  if (any_of(words, names_a_check)) return Kind::checks;
  if (has({"install", "ensure", "deps", "dependencies"}) && !builds) return Kind::installs;
  if (builds && (!tests || has({"compile"}) || !has({"and"}))) return Kind::builds;
  return tests && !generates &&
                 !has({"setup", "prepare", "init", "data", "start", "stop", "wait", "download",
                       "create", "certs", "fixtures", "clean"})
             ? Kind::tests
             : Kind::unknown;
}

Words after_options(const Words& words, std::size_t start,
                    std::initializer_list<std::string_view> with_value) {
  while (start < words.size() && words[start].starts_with('-'))
    start += is_one_of(words[start], with_value) ? 2 : 1;
  return {words.begin() + static_cast<std::ptrdiff_t>(std::min(start, words.size())), words.end()};
}

Words plain_arguments(const Words& words, std::size_t start,
                      std::initializer_list<std::string_view> with_value) {
  Words found;
  for (std::size_t i = start; i < words.size(); i += is_one_of(words[i], with_value) ? 2 : 1) {
    if (!words[i].starts_with('-')) found.push_back(words[i]);
  }
  return found;
}

Words values_of(const Words& words, std::initializer_list<std::string_view> options) {
  Words values;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto equals = words[i].find('=');
    if (!is_one_of(words[i].substr(0, equals), options)) continue;
    const std::string value = equals != std::string::npos ? words[i].substr(equals + 1)
                              : i + 1 < words.size()      ? words[i + 1]
                                                          : "";
    if (is_literal(value))
      append(values, contains_any(value, {"[", "<", ">"}) ? Words{value} : words_of(value, ','));
  }
  return values;
}

Words without_options(const Words& words, std::initializer_list<std::string_view> switches,
                      std::initializer_list<std::string_view> with_value) {
  Words kept;
  bool is_past_them = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    is_past_them = is_past_them || words[i] == "--";
    std::string_view name = words[i];
    name = name.substr(0, name.find('=')).substr(name.starts_with(as_written) ? 1 : 0);
    if (is_past_them || (!is_one_of(words[i], switches) && !is_one_of(name, with_value))) {
      kept.push_back(words[i]);
    } else if (is_one_of(words[i], with_value)) {
      ++i;
    }
  }
  return kept;
}

}  // namespace cordon::ecosystems
