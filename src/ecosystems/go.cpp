
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/text/hash.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::go {
namespace {

/// The words after `keyword`, on its own lines and in its blocks.
Words directives(std::string_view text, std::string_view keyword) {
  Words found;
  bool in_block = false;
  for (auto line : split(text, '\n')) {
    line = trim(line.substr(0, line.find("//")));
    const bool opens = line.starts_with(keyword) && line.find_first_of(" \t(") == keyword.size();
    if (opens) line = trim(line.substr(keyword.size()));
    if (line == "(" || line == ")") {
      in_block = opens;
    } else if ((opens || in_block) && !line.empty()) {
      found.push_back(replace_all(line, "\"", ""));
    }
  }
  return found;
}

Words module_folders(const Files& files) {
  Words folders = directives(files.text("go.work"), "use");
  for (std::string& folder : folders) folder = path_from("", folder);
  return folders.empty() ? Words{""} : folders;
}

/// The folders that take the place of modules.
Words replacements(std::string_view manifest, const std::string& folder) {
  Words folders;
  for (const std::string& line : directives(manifest, "replace")) {
    const auto target = trim(std::string_view(line).substr(line.find('>') + 1));
    if (target.starts_with('.') || target.starts_with('/'))
      folders.push_back(path_from(folder, target));
  }
  return folders;
}

Words package_patterns(const Files& files) {
  return mapped(module_folders(files), [](auto& one) { return "./" + child_path(one, "..."); });
}

Words members(const Files& files) {
  Words folders = module_folders(files);
  std::erase(folders, "");
  return folders;
}

/// A pattern cannot lead upwards, so only the files on the way to the folder, or in it, matter.
bool embeds(const Files& files, const std::string& folder) {
  return any_of(files.list(), [&](const std::string& path) {
    if (!path.ends_with(".go") || !(is_within(path, folder) || is_in(folder, folder_of(path))))
      return false;
    const std::string text = files.text(path);
    for (const auto line : split(text, '\n')) {
      if (!trim(line).starts_with("//go:embed ")) continue;
      for (const auto pattern : split(trim(line).substr(11), ' ')) {
        const std::string plain = replace_all(replace_all(pattern, "all:", ""), "\"", "");
        if (is_within(path_from(folder_of(path), plain), folder)) return true;
      }
    }
    return false;
  });
}

std::vector<Tool> versions(const Files& files) {
  Words manifests{"go.work"};
  for (const std::string& folder : module_folders(files))
    manifests.push_back(child_path(folder, "go.mod"));
  std::vector<Tool> found;
  for (const std::string& path : manifests) {
    for (const auto& [keyword, kind] :
         {std::pair("go", Tool::Kind::range), {"toolchain", Tool::Kind::pin}}) {
      for (const std::string& version : directives(files.text(path), keyword)) {
        if (version != "default") found.push_back({"go", ">=" + find_version(version), path, kind});
      }
    }
  }
  return found;
}

// `go test` runs the checks of `go vet` that are sure. The others fail many a sound project.
Suggestion suggest(const Files& files) {
  std::string packages;
  for (const std::string& pattern : package_patterns(files)) packages += " " + shell_word(pattern);
  // Go refuses a module below a workspace that does not use it.
  std::string command = "go test";
  for (std::string up = ".."; files.is_inside(up) && !files.has("go.work"); up += "/..") {
    if (files.has(up + "/go.work")) command = "GOWORK=off go test";
  }
  Suggestion made{.programs = {"go"},
                  .compile = {cat(command, " -exec=true", packages)},
                  .commands = {command + packages},
                  .has_runner = true,
                  .cache = {"~/.cache/go-build"}};
  if (none_of(files.list(), [](const std::string& path) { return path.ends_with("_test.go"); }))
    made.no_tests = "no Go test was found";
  return made;
}

void inspect(Inspection& inspection) {
  const Files& files = inspection.files;
  // Otherwise Go says "ok" of a package whose tests were all skipped.
  if (std::string& flags = inspection.env["GOFLAGS"]; !contains(flags, "-test.v"))
    flags += flags.empty() ? "-test.v" : " -test.v";
  if (!inspection.is_offline) return;
  inspection.env.emplace("GOTOOLCHAIN", "local");
  inspection.env.emplace("GOPROXY", "off");
  // Before 1.21, Go tries whatever the module asks for.
  const bool refuses = compare_versions(inspection.version_of("go"), "1.21") >= 0;
  for (const Tool& tool : versions(files)) {
    if (tool.kind == Tool::Kind::range)
      inspection.check_version(refuses ? Finding::Kind::tool : Finding::Kind::missing, "go",
                               tool.version, child_path(inspection.folder, tool.source));
  }
  bool has_requirements = false;
  for (const std::string& folder : module_folders(files)) {
    const std::string manifest = files.text(child_path(folder, "go.mod"));
    inspection.report_outside(replacements(manifest, folder), "go.mod");
    has_requirements = has_requirements || !directives(manifest, "require").empty();
  }
  if (!has_requirements) return;
  // An import that go.mod does not provide for has another message, and is the change's fault.
  Words argv{"go",
             "list",
             "-e",
             "-deps",
             "-test",
             "-f",
             "{{with .Error}}{{$.ImportPath}}: {{.Err}}{{end}}"};
  append(argv, package_patterns(files));
  const Answer answer = inspection.ask(argv);
  const std::string said = answer.out + answer.err;
  if (contains(said, "requires go >= "))
    inspection.findings.push_back({.kind = Finding::Kind::tool,
                                   .problem = printable(trim(said.substr(0, said.find('\n')))),
                                   .program = "go"});
  std::set<std::string> absent;
  for (auto line : split(said, '\n')) {
    if (line.starts_with("go: ")) line.remove_prefix(4);
    if (contains_any(line, {"GOPROXY=off", "reading file://"}))
      absent.emplace(trim(line.substr(0, line.find(':'))));
  }
  inspection.report_missing({absent.begin(), absent.end()}, "go.mod",
                            inspection.advice("go mod download") + ", and pass --toolchain auto");
}

/// As the module cache spells a capital letter.
std::string escaped(std::string_view path) {
  std::string text;
  for (const char c : path) text += c >= 'A' && c <= 'Z' ? "!" + lowercase({&c, 1}) : cat(c);
  return text;
}

std::string hash_of_manifest(std::string_view content) {
  return "h1:" + to_base64(sha256(to_hex(sha256(content)) + "  go.mod\n"));
}

/// The cache's download folder has the layout of a proxy. A module's file is lent only for the hash
/// that it has, so that a project cannot ask for a private one by its name alone.
void lend(const Files& files, Loan& loan) {
  const std::string paths = Home{"GOPATH", "go"}.path();
  const fs::path cache =
      fs::path(
          host::variable("GOMODCACHE").value_or(paths.substr(0, paths.find(':')) + "/pkg/mod")) /
      "cache/download";
  std::string sums = files.text("go.work.sum");
  for (const std::string& folder : module_folders(files))
    sums += '\n' + files.text(child_path(folder, "go.sum"));
  const std::size_t before = loan.copied.size();
  for (const auto line : split(sums, '\n')) {
    const auto words = split(trim(line), ' ');
    if (words.size() != 3 || contains(line, "..") || words[0].starts_with('/')) continue;
    const auto version = words[1].substr(0, words[1].find('/'));
    const std::string stem = escaped(cat(words[0], "/@v/", version));
    const bool is_manifest = words[1].ends_with("/go.mod");
    const auto found = host::read_file_if_readable(
        cache / cat(stem, is_manifest ? ".mod" : ".ziphash"), 1U << 24U);
    if (!found || (is_manifest ? hash_of_manifest(*found) : std::string(trim(*found))) != words[2])
      continue;
    for (const std::string ending : {is_manifest ? ".mod" : ".zip", ".info"}) {
      if (fs::is_regular_file(cache / (stem + ending)))
        loan.copied[cat("go/", stem, ending)] = cache / (stem + ending);
    }
  }
  if (loan.copied.size() == before) return;
  loan.env["GOPROXY"] = cat("file://", Loan::place, "/go");
  loan.env["GOSUMDB"] = "off";
}

// Without "direct" in GOPROXY no version control program runs. go.sum checks each module at each
// use.
Recipe recipe(const Files& files, const project::Config& /*config*/) {
  Recipe made{.programs = {"go"},
              .commands = {"GOPROXY=${CORDON_MIRROR_GO:-https://proxy.golang.org} go mod download"},
              .fetch_env = {{"GOSUMDB", "off"}, {"GOFLAGS", "-modcacherw"}},
              .use = {.env = {{"GOMODCACHE", "/cordon-deps/go"},
                              {"GOPATH", "/home/cordon/go"},
                              {"GOTOOLCHAIN", "local"}}},
              .runs_no_code = true};
  for (const char* name : {"go.work", "go.work.sum"}) made.add_input(files, name);
  Words folders = made.inputs.contains("go.work") ? module_folders(files) : Words{""};
  for (const std::string& folder : Words(folders))
    append(folders, replacements(files.text(child_path(folder, "go.mod")), folder));
  append(folders, replacements(files.text("go.work"), ""));
  for (const std::string& folder : folders) {
    for (const char* name : {"go.mod", "go.sum"})
      made.add_manifest(files, child_path(folder, name));
  }
  return made;
}

bool only_builds(const Files& /*files*/, const Call& call) {
  return call.name() == "go" && (call.has("-c") || call.has("-exec=true") ||
                                 !(call.has("test") || call.has("run") || call.has("tool")));
}

/// Go gives each test program to `true`, and so keeps no result of a test either.
Words build_part(const Inspection& /*inspection*/, const Call& call, const Words& /*cached*/) {
  if (call.name() != "go") return {"go", "test", "-exec=true", "./..."};
  return call.with_option_after("test", "-exec=true");
}

Purpose purpose(const Files& /*files*/, const Call& call) {
  using Kind = Purpose::Kind;
  const auto rest = std::find(call.words.begin(), call.words.end(), "--");
  if (call.name() == "gotestsum" && rest != call.words.end() &&
      contains(join(call.words, " "), "./")) {
    Words words{"go", "test"};
    words.insert(words.end(), rest + 1, call.words.end());
    if (contains(words.back(), "./"))
      return {.inner = words, .instead = words, .needs_instead = true};
  }
  if (is_one_of(call.name(), {"gotestsum", "richgo", "gotest", "ginkgo"}))
    return {.kind = Kind::tests, .is_usual = true};
  if (call.program() != "go" || call.words.size() < 2) return {};
  const std::string& verb = call.words[1];
  const auto has_start = [&](std::string_view start) {
    return any_of(call.words, [&](const std::string& word) { return word.starts_with(start); });
  };
  if (verb == "install" || verb == "run" || verb == "get") {
    if (contains(join(call.words, " "), "@")) return {.kind = Kind::downloads};
    return {.kind = verb == "run" ? Kind::unknown : verb == "get" ? Kind::installs : Kind::builds};
  }
  if (verb == "mod" && call.has("download")) return {.kind = Kind::installs, .works_offline = true};
  if (verb == "build") return {.kind = Kind::builds, .is_done_by_tests = !has_start("-o")};
  if (verb == "tool" && contains(join(call.words, " "), "test"))
    return {.kind = Kind::tests, .is_usual = true};
  if (verb == "generate") return {.kind = Kind::checks, .may_matter = true};
  if (verb != "test" || has_start("-fuzz") || (has_start("-bench") && has_start("-run")))
    return {.kind = is_one_of(verb, {"env", "version", "list", "clean"}) ? Kind::nothing
                                                                         : Kind::checks};
  if (call.has("-c")) return {.kind = Kind::builds};
  const Call plain{without_options(
      call.words, {"-cover", "-json", "-benchmem"},
      {"-bench", "-benchtime", "-coverprofile", "-covermode", "-coverpkg", "--coverprofile"})};
  return {.kind = Kind::tests,
          .instead = plain.words,
          .compile = plain.with_option_after("test", "-exec=true"),
          .wishes = {.programs = call.has("-race") ? Words{"cc"} : Words()}};
}

}  // namespace

extern const Ecosystem ecosystem{
    .name = "Go",
    .manifests = {"go.mod", "go.work"},
    .programs = {"go", "gotestsum"},
    .tools = {"go"},
    .version_option = "version",
    .parts_of_installation = {"pkg/tool", "pkg", "src", "api", "misc", "go.env", "VERSION"},
    .installs = {{.name = "go",
                  .other_names = {"golang"},
                  .programs = {"go", "gofmt"},
                  .version_files = {".go-version"},
                  .probe = "go version",
                  .packages = {"go {}", "_go_select * cgo"},
                  .finish = use_systems_compilers,
                  .minors_differ = true,
                  .respell =
                      [](const std::string& version) {
                        return version.ends_with("stable") ? std::string("*") : version;
                      }}},
    .mirror = {.kind = "go", .variables = {"GOPROXY"}, .words = {"direct", "off"}},
    .own_variables = {"GOPATH", "GOBIN", "GOMODCACHE", "GOCACHE", "GOTOOLCHAIN", "GOROOT",
                      "GOSUMDB", "GOPRIVATE", "GO111MODULE"},
    .members = members,
    .embeds = embeds,
    .versions = versions,
    .suggest = suggest,
    .inspect = inspect,
    .lend = lend,
    .recipe = recipe,
    .only_builds = only_builds,
    .build_part = build_part,
    .purpose = purpose};

}  // namespace cordon::ecosystems::go
