
#include "base/host/files.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::gradle {
namespace {

std::string wrapper_version(const Files& files) {
  const std::string settings = files.text("gradle/wrapper/gradle-wrapper.properties");
  const auto at = settings.find("/gradle-");
  return at == std::string::npos ? "" : find_version(settings.substr(at));
}

/// As "group/name", from the strings "group:name" and "group:name:version" where dependencies are.
std::set<std::string> declared_modules(const Files& files) {
  std::set<std::string> modules;
  for (const std::string& path : files.list()) {
    if (!is_one_of(base_name(path), {"build.gradle", "build.gradle.kts", "libs.versions.toml"}))
      continue;
    const std::string text = replace_all(files.text(path), "'", "\"");
    for (const auto line : split(text, '\n')) {
      const auto pieces = split(line, '"');
      if (pieces.size() < 2 || contains(pieces[0], "//") ||
          !contains_any(lowercase(pieces[0]),
                        {"implementation", "api", "compile", "runtime", "classpath", "module"}))
        continue;
      const auto parts = split(pieces[1], ':');
      if (parts.size() >= 2 && !pieces[1].starts_with(':') &&
          !contains_any(cat(parts[0], parts[1]), {"$", " ", "/"}))
        modules.insert(cat(parts[0], "/", parts[1]));
    }
  }
  return modules;
}

std::vector<Tool> versions(const Files& files) {
  return {{"gradle", wrapper_version(files), "gradle/wrapper/gradle-wrapper.properties",
           Tool::Kind::pin}};
}

// Not the wrapper, which downloads Gradle.
Suggestion suggest(const Files& /*files*/) {
  return {.programs = {"gradle", "javac"},
          .commands = {"gradle --offline --no-daemon --console=plain test"},
          .reports = {"**/build/test-results/**/*.xml"}};
}

void inspect(Inspection& inspection) {
  if (!inspection.is_offline) return;
  const std::string pinned = wrapper_version(inspection.files);
  if (inspection.calls_program("gradlew")) {
    inspection.report_missing({"a Gradle to download"}, "gradle/wrapper",
                              "call 'gradle' in place of './gradlew', and pass --toolchain auto");
  } else if (!pinned.empty()) {
    inspection.check_version(Finding::Kind::missing, "gradle", major_version(pinned),
                             "gradle-wrapper.properties");
  }
  Environment& env = inspection.env;
  const std::string cache = env.contains("GRADLE_RO_DEP_CACHE") ? env["GRADLE_RO_DEP_CACHE"]
                            : env.contains("GRADLE_USER_HOME") ? env["GRADLE_USER_HOME"] + "/caches"
                                                               : "/nonexistent";
  inspection.report_missing(
      inspection.absent_below(cache + "/modules-2/files-2.1", declared_modules(inspection.files)),
      "the Gradle build",
      "run its tests once where you trust the project, and pass --toolchain auto");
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

}  // namespace

extern const Ecosystem ecosystem{
    .name = "Gradle",
    .family = "Java",
    .manifests = {"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"},
    .programs = {"gradle", "gradlew"},
    .builds_subfolders = true,
    .tools = {"gradle"},
    .installs = {{.name = "gradle",
                  .programs = {"gradle"},
                  .packages = {"gradle {}"},
                  .stands_alone = true,
                  .needs = {"java"},
                  .usual = "8"}},
    .versions = versions,
    .suggest = suggest,
    .inspect = inspect,
    .lend = lend};

}  // namespace cordon::ecosystems::gradle
