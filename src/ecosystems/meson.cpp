
#include "ecosystems/branches.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::meson {
namespace {

/// Without comments and blanks, so that `name('a', key: 1)` can be searched for.
std::string packed(const std::string& source) {
  std::string text;
  for (const auto line : split(source, '\n')) text += cat(line.substr(0, line.find('#')), '\n');
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t'; });
  return text;
}

/// Without the branches that are taken only on Windows or macOS.
std::string for_linux(const std::string& packed_source) {
  std::string text;
  Branches branches;
  for (const auto line : split(packed_source, '\n')) {
    const bool is_foreign = contains_any(line, {"=='windows'", "=='darwin'", "=='msvc'"}) &&
                            !contains_any(line, {"'or", "not"});
    if (line.starts_with("if")) branches.open(is_foreign);
    if (line.starts_with("elif") || line == "else") branches.turn(is_foreign);
    if (line == "endif") branches.close();
    if (!branches.is_skipped()) text += cat(line, '\n');
  }
  return text;
}

std::string build_files(const Files& files) {
  std::string text;
  for (const std::string& path : files.named("meson.build")) {
    if (!path.starts_with("subprojects/")) text += for_linux(packed(files.text(path)));
  }
  return text;
}

struct Use {
  std::string first;  ///< Its first argument, if that is a string.
  std::string rest;
};

std::vector<Use> uses_of(const std::string& text, const std::string& function) {
  std::vector<Use> uses;
  for (auto at = text.find(function + '('); at != std::string::npos;
       at = text.find(function + '(', at + 1)) {
    if (at > 0 && !contains("\n=[(,:", text.substr(at - 1, 1))) continue;
    const auto start = at + function.size() + 1;
    const std::string arguments =
        replace_all(text.substr(start, text.find(')', start) - start), "\n", "");
    uses.push_back(
        {arguments.starts_with('\'') ? arguments.substr(1, arguments.find('\'', 1) - 1) : "",
         arguments});
  }
  return uses;
}

Words libraries_in(const Files& files, const std::string& text) {
  std::set<std::string> wanted;
  for (const Use& use : uses_of(text, "dependency")) {
    const bool is_optional =
        contains(use.rest, "required:") && !contains(use.rest, "required:true");
    if (!is_optional &&
        !is_one_of(use.first, {"", "threads", "dl", "openmp", "iconv", "intl", "boost"}) &&
        !files.has_folder("subprojects/" + use.first))
      wanted.insert(use.first);
  }
  return {wanted.begin(), wanted.end()};
}

Suggestion suggest(const Files& files) {
  const std::string text = build_files(files);
  std::string setup = "meson setup build-cordon";
  for (const Use& option :
       uses_of(packed(files.text("meson.options") + files.text("meson_options.txt")), "option")) {
    const std::string name = replace_all(option.first, "-", "_");
    if (!is_one_of(name, {"test", "tests", "build_tests", "enable_tests", "unit_tests",
                          "with_tests", "testing"}))
      continue;
    if (contains(option.rest, "value:false")) setup += cat(" -D", option.first, "=true");
    if (contains(option.rest, "value:'disabled'")) setup += cat(" -D", option.first, "=enabled");
  }
  Suggestion made{.programs = {"meson", "ninja"},
                  .compile = {setup, "meson compile -C build-cordon"},
                  .libraries = libraries_in(files, text),
                  .cache = {"build-cordon"}};
  if (contains(text, "'c'")) made.programs.emplace_back("cc");
  if (contains(text, "'cpp'")) made.programs.emplace_back("c++");
  if (uses_of(text, "test").empty()) {
    made.no_tests = "no meson.build defines a test";
  } else {
    made.commands.emplace_back("meson test -C build-cordon --print-errorlogs");
  }
  return made;
}

std::vector<Tool> versions(const Files& files) {
  const std::string top = packed(files.text("meson.build"));
  const auto at = top.find("meson_version:'");
  if (at == std::string::npos) return {};
  return {{"meson", top.substr(at + 15, top.find('\'', at + 15) - at - 15), "meson.build"}};
}

void inspect(Inspection& inspection) {
  const std::string text = build_files(inspection.files);
  for (const Tool& tool : versions(inspection.files))
    inspection.check_version(Finding::Kind::tool, "meson", tool.version, tool.source);
  const Words wanted = libraries_in(inspection.files, text);
  inspection.report_missing(
      inspection.lines_of(R"(for name; do pkg-config --exists -- "$name" || echo "$name"; done)",
                          wanted),
      "meson.build",
      "install the development packages, or pass --image with an image that has them",
      [](const Call& call) {
        return call.name() == "meson" && !call.has("compile") && !call.has("test");
      });
}

bool only_builds(const Files& /*files*/, const Call& call) {
  return !call.has("test") && !call.has("dist");
}

Words build_part(const Inspection& /*inspection*/, const Call& call, const Words& /*cached*/) {
  const std::string folder = call.value_of("-C");
  return {"ninja", "-C", folder.empty() ? "." : folder, "meson-test-prereq"};
}

Purpose purpose(const Files& /*files*/, const Call& call) {
  using Kind = Purpose::Kind;
  if (!is_one_of(call.name(), {"meson", "ninja"})) return {};
  const Words words = plain_arguments(call.words, 1, {"-C", "-j"});
  if (has_item(words, "install") || has_item(words, "dist")) return {.kind = Kind::checks};
  return {.kind = has_item(words, "test") || has_item(words, "check") ? Kind::tests : Kind::builds};
}

}  // namespace

extern const Ecosystem ecosystem{
    .name = "Meson",
    .family = "C",
    .manifests = {"meson.build"},
    .programs = {"meson"},
    .is_a_build_system = true,
    .builds_subfolders = true,
    .tools = {"meson", "ninja"},
    .dialect = Dialect::pep440,
    .installs = {{.name = "meson",
                  .programs = {"meson"},
                  .packages = {"meson {}"},
                  .needs = {"ninja"},
                  .dialect = Dialect::pep440},
                 {.name = "ninja", .programs = {"ninja"}, .packages = {"ninja {}"}}},
    .versions = versions,
    .suggest = suggest,
    .inspect = inspect,
    .only_builds = only_builds,
    .build_part = build_part,
    .purpose = purpose};

}  // namespace cordon::ecosystems::meson
