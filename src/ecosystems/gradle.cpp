
#include <array>

#include "base/host/files.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::gradle {
namespace {

constexpr const char* wrapper_settings = "gradle/wrapper/gradle-wrapper.properties";

std::string wrapper_version(const Files& files) {
  const std::string settings = files.text(wrapper_settings);
  const auto at = settings.find("/gradle-");
  return at == std::string::npos ? "" : find_version(settings.substr(at));
}

bool is_a_script(std::string_view path) {
  return path.ends_with(".gradle") || path.ends_with(".gradle.kts");
}

/// Each release of Java, and the first Gradle that runs on it.
constexpr std::array<std::pair<int, const char*>, 16> first_gradles{{{11, "5.0"},
                                                                     {12, "5.4"},
                                                                     {13, "6.0"},
                                                                     {14, "6.3"},
                                                                     {15, "6.7"},
                                                                     {16, "7.0"},
                                                                     {17, "7.3"},
                                                                     {18, "7.5"},
                                                                     {19, "7.6"},
                                                                     {20, "8.3"},
                                                                     {21, "8.5"},
                                                                     {22, "8.8"},
                                                                     {23, "8.10"},
                                                                     {24, "8.14"},
                                                                     {25, "9.1"},
                                                                     {26, "9.4"}}};

std::string javas_for(const std::string& gradle) {
  std::string lowest = compare_versions(gradle, "9") < 0 ? ">=8" : ">=17";
  for (const auto& [java, first] : first_gradles) {
    if (compare_versions(gradle, first) < 0) return cat(lowest, " <", java);
  }
  return lowest;
}

/// What a line of a script asks for: a toolchain must be that very release.
std::string java_in(std::string_view line) {
  const auto after = [&](std::string_view sign) {
    const auto rest = line.substr(std::min(line.find(sign), line.size()));
    const std::string number = find_version(replace_all(rest.substr(0, rest.find(')')), "_", "."));
    return major_version(number.starts_with("1.") ? number.substr(2) : number);
  };
  for (const char* sign : {"JavaLanguageVersion.of(", "jvmToolchain("}) {
    if (!after(sign).empty()) return after(sign);
  }
  for (const char* sign : {"sourceCompatibility", "targetCompatibility", "options.release"}) {
    if (!after(sign).empty()) return ">=" + after(sign);
  }
  return "";
}

std::vector<Tool> versions(const Files& files) {
  const std::string pinned = wrapper_version(files);
  std::vector<Tool> found{{"gradle", pinned, wrapper_settings, Tool::Kind::pin}};
  // A sandbox has one Java, so the highest counts.
  Tool java{"java"};
  for (const std::string& path : files.list()) {
    const std::string text = is_a_script(path) ? files.text(path) : "";
    for (const auto line : split(text, '\n')) {
      const std::string range = java_in(line.substr(0, line.find("//")));
      const int order = compare_versions(find_version(range), find_version(java.version));
      if (!range.empty() && (order > 0 || (order == 0 && !range.starts_with('>'))))
        java = {"java", range, path};
    }
  }
  found.push_back(java);
  if (!pinned.empty()) found.push_back({"java", javas_for(pinned), wrapper_settings});
  for (const auto& [release, first] : first_gradles) {
    if (pinned.empty() && cat(release) == find_version(java.version))
      found.push_back({"gradle", cat(">=", first), java.source});
  }
  return found;
}

// Not the wrapper, which downloads Gradle.
Suggestion suggest(const Files& files) {
  const std::string gradle = "gradle --offline --no-daemon --console=plain ";
  Suggestion made{.programs = {"gradle", "javac"}, .commands = {gradle + "test"}};
  // Those two have no such task.
  if (none_of(files.list(), [&](const std::string& path) {
        return is_a_script(path) && contains_any(files.text(path), {"android", "multiplatform"});
      }))
    made.compile = {gradle + "testClasses"};
  return made;
}

// Its scripts are programs, so only Gradle can tell what they need.
void inspect(Inspection& inspection) {
  for (const Tool& tool : versions(inspection.files)) {
    if (tool.name == "java" && tool.source != wrapper_settings)
      inspection.check_version(Finding::Kind::missing, "javac", tool.version, tool.source);
  }
  const std::string pinned = wrapper_version(inspection.files);
  if (inspection.calls_program("gradlew")) {
    if (inspection.is_offline)
      inspection.report_missing({"a Gradle to download"}, "gradle/wrapper",
                                "call 'gradle' in place of './gradlew', and pass --toolchain auto");
  } else if (const std::string present = inspection.version_of("gradle"); !present.empty()) {
    inspection.check_version(Finding::Kind::missing, "javac", javas_for(present),
                             "Gradle " + present);
    if (major_version(present) != major_version(pinned))
      inspection.check_version(Finding::Kind::missing, "gradle", major_version(pinned),
                               wrapper_settings);
  }
  if (!inspection.is_offline) return;
  inspection.expect_complaints(
      {"for offline mode", "could not resolve plugin artifact", "Could not GET 'http",
       "Could not HEAD 'http", "No matching toolchains found", "Cannot find a Java installation"},
      "the Gradle build",
      cat(inspection.advice("gradle test"), " once if you trust it, and pass --toolchain auto"));
}

/// Gradle locks nothing by default, so all its modules are lent. gradle.properties is not.
void lend(const Files& files, Loan& loan) {
  const fs::path home = Home{"GRADLE_USER_HOME", ".gradle"}.path();
  if (const auto modules = host::real_path(home / "caches/modules-2")) {
    loan.mounts.push_back({*modules, "/.gradle/modules-2"});
    loan.env["GRADLE_RO_DEP_CACHE"] = "/.gradle";
  }
  const std::string name = "gradle-" + wrapper_version(files);
  for (const char* kind : {"-bin", "-all"}) {
    for (const auto& entry : entries_of(home / "wrapper/dists" / (name + kind))) {
      if (host::status_of(entry.path() / name / "bin/gradle"))
        loan.programs.push_back(entry.path() / name / "bin/gradle");
    }
  }
}

// Gradle keeps each module under its repository's address, so this script stays in the layer.
constexpr const char* use_mirrors =
    R"sh(mkdir -p "$GRADLE_USER_HOME/init.d" && cd "$GRADLE_USER_HOME" || exit
[ -n "$CORDON_MIRROR_MAVEN$CORDON_MIRROR_GRADLE" ] || exit 0
printf %s "$CORDON_MIRROR_MAVEN" > central && printf %s "$CORDON_MIRROR_GRADLE" > portal
cat > init.d/mirrors.gradle << 'END'
def central = new File(gradle.gradleUserHomeDir, 'central').text
def portal = new File(gradle.gradleUserHomeDir, 'portal').text
if (portal) System.setProperty('org.gradle.internal.plugins.portal.url.override', portal)
def redirect = { repositories ->
  repositories.withType(MavenArtifactRepository).all { one ->
    def mirror = ['repo.maven.apache.org': central, 'repo1.maven.org': central,
                  'plugins.gradle.org': portal][one.url?.host]
    if (mirror) { one.url = mirror; one.allowInsecureProtocol = true }
  }
}
beforeSettings { settings ->
  redirect(settings.buildscript.repositories)
  redirect(settings.pluginManagement.repositories)
  if (settings.hasProperty('dependencyResolutionManagement'))
    redirect(settings.dependencyResolutionManagement.repositories)
}
allprojects { project -> redirect(project.buildscript.repositories); redirect(project.repositories) }
END)sh";

// Many a plugin has a configuration that cannot be resolved, and that no test needs.
constexpr const char* resolve_all = R"sh(cat > /tmp/fetch.gradle << 'END'
allprojects { project ->
  project.tasks.register('cordonFetch') {
    doLast {
      project.configurations.toList().findAll { it.canBeResolved }.each { one ->
        try {
          one.incoming.artifactView { view ->
            view.componentFilter { it instanceof org.gradle.api.artifacts.component.ModuleComponentIdentifier }
          }.files.files
        } catch (Exception error) {
          if (one.name ==~ /(compile|runtime|testCompile|testRuntime)Classpath/) throw error
        }
      }
    }
  }
}
END
gradle --no-daemon --console=plain -Dorg.gradle.configuration-cache=false --init-script /tmp/fetch.gradle cordonFetch || exit
cd "$GRADLE_USER_HOME" && rm -rf daemon native .tmp && find caches -mindepth 1 -maxdepth 1 ! -name modules-2 -exec rm -rf {} +)sh";

Recipe recipe(const Files& files, const project::Config& /*config*/) {
  Recipe made{.programs = {"gradle", "javac"},
              .commands = {use_mirrors, resolve_all},
              .use = {.env = {{"GRADLE_USER_HOME", "/cordon-deps/gradle"}}}};
  for (const std::string& path : files.list()) {
    const std::string whole = '/' + path;
    if (is_a_script(path) || path.ends_with(".lockfile") || path.ends_with(".versions.toml") ||
        is_one_of(lowercase(base_name(path)),
                  {"gradle.properties", "version", "version.txt", "version.properties"}) ||
        path.starts_with("gradle/") || contains_any(whole, {"/buildSrc/", "/build-logic/"})) {
      made.add_input(files, path);
    } else if (const auto end = path.find("/src/"); end != std::string::npos) {
      made.inputs[path.substr(0, end) + "/.keep"];  // A project needs no script, but a folder.
    }
  }
  return made;
}

bool only_builds(const Files& /*files*/, const Call& call) {
  return all_of(call.operands(), [](const std::string& task) {
    return is_one_of(task, {"clean", "classes", "testClasses", "assemble"});
  });
}

Purpose purpose(const Files& /*files*/, const Call& call) {
  if (!is_one_of(call.name(), {"gradle", "gradlew"})) return {};
  Words words{"gradle", "--offline", "--no-daemon", "--console=plain"};
  bool tests = false;
  for (const std::string& task : plain_arguments(call.words, 1, {"-x", "-p"})) {
    const bool is_usual = task == "test" || task.ends_with("check") || task.ends_with("build");
    tests = tests || is_usual;
    if (!is_usual && (task.ends_with("Test") || task.ends_with(":test"))) words.push_back(task);
  }
  if (words.size() == 4)
    return {.kind = tests && call.value_of("-x") != "test" ? Purpose::Kind::tests
                                                           : Purpose::Kind::nothing,
            .is_usual = true};
  if (tests) words.insert(words.begin() + 4, "test");
  std::copy_if(call.words.begin(), call.words.end(), std::back_inserter(words),
               [](auto& word) { return word.starts_with("-P"); });
  return {.kind = Purpose::Kind::tests, .instead = words, .needs_instead = true};
}

}  // namespace

extern const Ecosystem ecosystem{
    .name = "Gradle",
    .family = "Java",
    .manifests = {"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"},
    .programs = {"gradle", "gradlew"},
    .builds_subfolders = true,
    .keeps_to_itself = true,
    .tools = {"gradle"},
    .installs = {{.name = "gradle",
                  .programs = {"gradle"},
                  .packages = {"gradle {}"},
                  .stands_alone = true,
                  .needs = {"java"},
                  .usual = "8"}},
    .mirror = {"gradle"},
    .own_variables = {"GRADLE_USER_HOME"},
    .versions = versions,
    .suggest = suggest,
    .inspect = inspect,
    .lend = lend,
    .recipe = recipe,
    .only_builds = only_builds,
    .purpose = purpose};

}  // namespace cordon::ecosystems::gradle
