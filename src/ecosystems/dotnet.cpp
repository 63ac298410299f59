// .NET, with NuGet's packages.
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::dotnet {

extern const Ecosystem ecosystem;

namespace {

bool is_a_solution(std::string_view path) {
  return path.ends_with(".sln") || path.ends_with(".slnx");
}

/// The files in its quotes, by their paths from the component's folder: a solution's projects, and
/// a project's references and imports.
Words named_by(const Files& files, const std::string& path) {
  const std::string text = replace_all(files.text(path), "\\", "/");
  Words paths;
  for (const auto piece : split(text, '"')) {
    if (piece.ends_with("proj") || piece.ends_with(".props") || piece.ends_with(".targets"))
      paths.push_back(
          path_from(folder_of(path), replace_all(piece, "$(MSBuildThisFileDirectory)", "./")));
  }
  std::erase_if(paths, [&](const std::string& one) { return !files.is_listed(one); });
  return paths;
}

/// Those files, and all that they lead to.
std::set<std::string> reached_from(const Files& files, Words waiting) {
  std::set<std::string> reached;
  while (!waiting.empty()) {
    const std::string path = std::move(waiting.back());
    waiting.pop_back();
    if (reached.insert(path).second) append(waiting, named_by(files, path));
  }
  return reached;
}

/// Many a C project has a solution too, for Visual Studio.
std::string manager(const Files& files) {
  const auto is_its_own = [](const std::string& path) {
    return !is_a_solution(path) && ecosystem.is_manifest(base_name(path));
  };
  return any_of(reached_from(files, ecosystem.manifests_in(files)), is_its_own) ? ecosystem.name
                                                                                : "";
}

/// That name in its folder, and in each above it.
Words at_and_above(const Files& files, const std::string& name) {
  Words paths;
  for (std::string path = name; files.is_inside(path) && paths.size() < 50; path.insert(0, "../")) {
    if (files.is_listed(path)) paths.push_back(path);
  }
  return paths;
}

/// A project may get its test SDK from a file of its folder's, which only its name then shows.
bool has_tests(const Files& files, const std::string& path) {
  const std::string text = lowercase(files.text(path));
  return path.ends_with("proj") && !contains(text, "<istestproject>false") &&
         (contains_any(text, {"microsoft.net.test.sdk", "<istestproject>true", "mstest.sdk",
                              "\"xunit.v3\"", "\"tunit\"", "\"mstest\""}) ||
          contains_any(lowercase(base_name(path)), {"tests.", ".test."}));
}

/// What is built: a solution that has tests, else the projects that do, else its first manifest.
Words targets_of(const Files& files) {
  const auto is_a_test = [&](const std::string& path) { return has_tests(files, path); };
  const Words manifests = ecosystem.manifests_in(files);
  for (const std::string& path : manifests) {
    if (is_a_solution(path) && any_of(named_by(files, path), is_a_test)) return {path};
  }
  Words tests;
  std::copy_if(files.list().begin(), files.list().end(), std::back_inserter(tests), is_a_test);
  return tests.empty() ? Words{manifests.at(0)} : tests;
}

/// The range that global.json's `rollForward` allows.
std::string sdk_range(const document::Value& sdk) {
  std::string version = find_version(sdk["version"].text());
  const auto numbers = mapped(split(version, '.'),
                              [](auto one) { return to_number<std::uint16_t>(one).value_or(0); });
  if (numbers.size() != 3) return "";
  const std::string policy = replace_all(lowercase(sdk["rollForward"].text()), "latest", "");
  if (policy == "disable") return version;
  if (policy == "major") return ">=" + version;
  if (policy == "minor") return "^" + version;
  if (policy == "feature") return "~" + version;
  return cat(">=", version, " <", numbers[0], ".", numbers[1], ".", numbers[2] / 100 * 100 + 100);
}

/// Of "net8.0" and "netcoreapp3.1". The others are no runtimes, or only Windows has them.
std::string newest_framework(std::string_view text) {
  std::string newest;
  for (const auto element : split(text, '<')) {
    if (!element.starts_with("TargetFramework")) continue;
    for (const auto written : split(element.substr(element.rfind('>') + 1), ';')) {
      const auto name = trim(written.substr(0, written.find('-')));
      const std::string version = find_version(name);
      if (name.starts_with("net") && !name.starts_with("netstandard") && contains(version, ".") &&
          compare_versions(version, newest) > 0)
        newest = version;
    }
  }
  return newest;
}

std::vector<Tool> versions(const Files& files) {
  std::vector<Tool> found;
  if (const Words settings = at_and_above(files, "global.json"); !settings.empty()) {
    const document::Value all = document::parse(files.text(settings[0]), document::Comments::allow,
                                                document::Duplicates::keep);
    if (const std::string range = sdk_range(all["sdk"]); !range.empty())
      found.push_back({"dotnet", range, settings[0]});
  }
  Words start = targets_of(files);
  append(start, at_and_above(files, "Directory.Build.props"));
  Tool framework{"dotnet"};
  for (const std::string& path : reached_from(files, start)) {
    const std::string version = newest_framework(files.text(path));
    if (compare_versions(version, framework.version) > 0) framework = {"dotnet", version, path};
  }
  // An SDK brings only its own runtime.
  if (!found.empty() && !framework.version.empty()) framework.version.insert(0, ">=");
  found.push_back(framework);
  return found;
}

Suggestion suggest(const Files& files) {
  Suggestion made{.programs = {"dotnet"}};
  for (const std::string& target : targets_of(files)) {
    made.compile.push_back("dotnet build " + shell_word("./" + target));
    if (any_of(reached_from(files, {target}), [&](auto& path) { return has_tests(files, path); }))
      made.commands.push_back("dotnet test --no-build " + shell_word("./" + target));
  }
  if (made.commands.empty()) made.no_tests = "no .NET test project was found";
  return made;
}

// Each build restores the packages by itself, so none can drift.
void inspect(Inspection& inspection) {
  // Below a global.json that it does not suit, the program does not tell its version.
  const Words sdks = inspection.lines_of("dotnet --list-sdks", {});
  for (const Tool& tool : versions(inspection.files)) {
    const bool is_refused = tool.source.ends_with("global.json");
    if (tool.version.empty() || sdks.empty() || !all_of(sdks, [&](const std::string& sdk) {
          return violates(find_version(sdk), tool.version, Dialect::semver);
        }))
      continue;
    inspection.findings.push_back(
        {.kind = is_refused ? Finding::Kind::tool : Finding::Kind::missing,
         .problem = cat(tool.source, " asks for dotnet ", quote(tool.version),
                        ", and the sandbox has ", find_version(sdks.back())),
         .program = "dotnet",
         .wanted_version = tool.version});
  }
  if (!inspection.is_offline) return;
  inspection.expect_complaints(
      {"error NU1101", "error NU1102", "error NU1301", "error MSB4236", "error NETSDK1004",
       "You must install or update .NET", "Could not find 'mono' host"},
      ecosystem.manifest_in(inspection.files), "pass --build");
}

/// Its installation has no `bin`. The program lies beside these folders.
void lend_tools(const CallersTools& tools, Loan& loan) {
  const auto program = tools.find("dotnet");
  const auto links = program ? tools.links_of(program->path) : std::vector<fs::path>();
  for (const char* name : {"host", "sdk", "sdk-manifests", "shared", "packs"}) {
    if (!links.empty() && fs::is_directory(links.back().parent_path() / name))
      loan.folders.push_back(links.back().parent_path() / name);
  }
}

// MSBuild takes a variable for a property. The folder of packages is a source too, and the only one
// that each later restore asks.
Recipe recipe(const Files& files, const project::Config& /*config*/) {
  Recipe made{.programs = {"dotnet"},
              .commands = {R"(mkdir -p "$NUGET_PACKAGES")"},
              .use = {.env = {{"NUGET_PACKAGES", "/cordon-deps/nuget"},
                              {"RestoreSources", "/cordon-deps/nuget"},
                              {"NuGetAudit", "false"},
                              {"DOTNET_ROLL_FORWARD", "Major"},
                              {"DOTNET_CLI_TELEMETRY_OPTOUT", "1"},
                              {"DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true"},
                              {"NUGET_CERT_REVOCATION_MODE", "offline"}}}};
  Words start = targets_of(files);
  for (const std::string& target : start)
    made.commands.push_back("RestoreSources=$CORDON_MIRROR_NUGET dotnet restore " +
                            shell_word("./" + target));
  for (const char* name :
       {"global.json", "Directory.Build.props", "Directory.Build.targets",
        "Directory.Packages.props", "nuget.config", "NuGet.config", "NuGet.Config"})
    append(start, at_and_above(files, name));
  std::copy_if(files.list().begin(), files.list().end(), std::back_inserter(start),
               [](const std::string& path) {
                 return path.ends_with(".props") || path.ends_with(".targets") ||
                        is_one_of(lowercase(base_name(path)),
                                  {"packages.lock.json", "nuget.config"});
               });
  for (const std::string& path : reached_from(files, start)) made.add_input(files, path);
  return made;
}

bool only_builds(const Files& /*files*/, const Call& call) {
  const Words words = call.operands();
  return !words.empty() && is_one_of(words[0], {"build", "restore", "publish", "pack"});
}

Purpose purpose(const Files& /*files*/, const Call& call) {
  if (call.name() != "dotnet") return {};
  return {.kind = call.has("test") ? Purpose::Kind::tests : Purpose::Kind::nothing,
          .is_usual = true};
}

}  // namespace

const Ecosystem ecosystem{.name = ".NET",
                          .manifests = {"*.sln", "*.slnx", "*.csproj", "*.fsproj", "*.vbproj"},
                          .programs = {"dotnet"},
                          .builds_subfolders = true,
                          .keeps_to_itself = true,
                          .tools = {"dotnet"},
                          .installs = {{.name = "dotnet",
                                        .other_names = {"dotnet-core", "dotnet-sdk"},
                                        .programs = {"dotnet"},
                                        .packages = {"dotnet-sdk {}", "dotnet-aspnetcore"},
                                        .finish = "ln -s ../../lib/dotnet/dotnet cordon/bin/",
                                        .usual = "8"}},
                          .mirror = {"nuget"},
                          .own_variables = {"NUGET_", "DOTNET_ROOT"},
                          .manager = manager,
                          .versions = versions,
                          .suggest = suggest,
                          .inspect = inspect,
                          .lend_tools = lend_tools,
                          .recipe = recipe,
                          .only_builds = only_builds,
                          .purpose = purpose};

}  // namespace cordon::ecosystems::dotnet
