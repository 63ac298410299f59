#include "ecosystems/test_settings.hpp"

#include <fnmatch.h>

#include "base/document/value.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::ecosystems {
namespace {

constexpr std::string_view names_with_settings =
    "package.json deno.json deno.jsonc bunfig.toml jest.config.* jest.setup.* vitest.* "
    "vite.config.* "
    ".mocharc* mocha.opts ava.config.* .taprc .nycrc* .c8rc* .npmrc turbo.json "
    "pyproject.toml setup.cfg pytest.ini .pytest.ini pytest.toml tox.ini tox.toml noxfile.py "
    "conftest.py sitecustomize.py manage.py hatch.toml .coveragerc Cargo.toml nextest.toml "
    "Makefile GNUmakefile makefile *.mk Makefile.am configure.ac CMakeLists.txt *.cmake "
    "CMakePresets.json meson.build meson.options meson_options.txt pom.xml maven.config "
    "*.gradle *.gradle.kts gradle.properties Rakefile .rspec composer.json phpunit*.xml* "
    "*.csproj *.fsproj *.sln *.slnx *.runsettings Directory.Build.*";

struct Parted {
  std::string settings;
  std::string rest;
};

Parted part_package_json(std::string_view content) {
  Parted parted;
  const document::Value whole = document::parse(without_bom(content));
  for (const auto& [key, value] : whole.members()) {
    const bool is_for_tests =
        is_one_of(key, {"scripts", "jest", "mocha", "ava", "tap", "nyc", "c8"});
    (is_for_tests ? parted.settings : parted.rest) += cat(key, document::serialize(value));
  }
  for (const char* name : {"preinstall", "install", "postinstall", "prepare"})
    parted.rest += document::serialize(whole["scripts"][name]);
  return parted;
}

/// By the heading of each table, so that no value is lost in a parser.
template <class Holds>
Parted part_tables(std::string_view content, const Holds& holds_settings) {
  Parted parted;
  bool is_in_settings = false;
  for (const auto line : split(content, '\n')) {
    if (line.starts_with('[')) is_in_settings = holds_settings(line);
    if (!trim(line).empty()) (is_in_settings ? parted.settings : parted.rest) += cat(line, '\n');
  }
  return parted;
}

}  // namespace

bool may_hold_test_settings(std::string_view path) {
  const std::string name(base_name(path));
  return path.ends_with(".cargo/config.toml") ||
         any_of(split(names_with_settings, ' '), [&](std::string_view pattern) {
           return ::fnmatch(std::string(pattern).c_str(), name.c_str(), 0) == 0;
         });
}

std::string test_settings_in(std::string_view path, std::string_view content) {
  const std::string_view name = base_name(path);
  try {
    if (name == "package.json") return part_package_json(content).settings;
    if (name == "composer.json") return document::serialize(document::parse(content)["scripts"]);
  } catch (const document::Invalid&) {
    return std::string(content);
  }
  if (name == "pyproject.toml")
    return part_tables(content,
                       [](std::string_view heading) {
                         return heading.starts_with("[tool]") ||
                                contains_any(heading, {"pytest", "tox", "coverage", "hatch.envs"});
                       })
        .settings;
  if (name != "Cargo.toml") return std::string(content);
  std::string settings;
  const Parted parted = part_tables(
      content, [](std::string_view heading) { return !contains(heading, "dependencies"); });
  for (const auto line : split(parted.settings, '\n'))
    settings += line.starts_with("version") ? "" : line;
  return settings;
}

std::string without_test_settings(std::string_view path, std::string_view content) {
  if (base_name(path) == "pyproject.toml")
    return part_tables(content,
                       [](std::string_view heading) {
                         return heading.starts_with("[tool.pytest") ||
                                heading.starts_with("[tool.coverage");
                       })
        .rest;
  try {
    if (base_name(path) == "package.json") return part_package_json(content).rest;
  } catch (const document::Invalid&) {
    // Its package manager will say what is wrong.
  }
  return std::string(content);
}

}  // namespace cordon::ecosystems
