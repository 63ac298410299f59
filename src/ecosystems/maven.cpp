
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "ecosystems/ecosystem.hpp"
#include "ecosystems/maven_fetch.hpp"

namespace cordon::ecosystems::maven {
namespace {

const std::string& child_text(const document::Value& element, std::string_view name) {
  return element[name]["#text"].text();
}

using Poms = std::map<std::string, document::Value>;  ///< Each one's `project`, by its path.

/// The root's, and those that it leads to as modules and parents. With `of_profiles`, also the
/// modules that may not be built.
Poms read_poms(const Files& files, bool of_profiles = false) {
  Poms poms;
  for (Words waiting{"pom.xml"}; !waiting.empty() && poms.size() < 2000;) {
    const std::string path = std::move(waiting.back());
    waiting.pop_back();
    if (poms.contains(path) || !files.is_inside(path) || !files.has(path)) continue;
    const document::Value& project = poms[path] = document::Value(files.xml(path)["project"]);
    const auto follow = [&](const std::string& place) {
      waiting.push_back(path_from(folder_of(path),
                                  place.ends_with(".xml") ? place : child_path(place, "pom.xml")));
    };
    std::vector<const document::Value*> holders{&project};
    for (const document::Member& profile : project["profiles"].members()) {
      if (of_profiles) holders.push_back(&profile.value);
    }
    for (const document::Value* holder : holders) {
      for (const document::Member& module : (*holder)["modules"].members())
        follow(module.value["#text"].text());
    }
    if (const document::Value& parent = project["parent"]; !parent.is_null())
      follow(parent["relativePath"].is_null() ? ".." : child_text(parent, "relativePath"));
  }
  return poms;
}

/// Puts in the value of "${name}": the project's own, or else the root's.
std::string resolved(std::string text, const document::Value& project, const Poms& poms) {
  for (int depth = 0; depth < 5 && text.starts_with("${") && text.ends_with('}'); ++depth) {
    const std::string name = text.substr(2, text.size() - 3);
    const std::string& own = child_text(project["properties"], name);
    const std::string& value =
        own.empty() ? child_text(poms.at("pom.xml")["properties"], name) : own;
    if (!value.empty()) text = value;
  }
  return text;
}

/// The folders that the local repository must have, as "group/path/artifact[/version]".
std::set<std::string> declared_artifacts(const Poms& poms) {
  std::set<std::string> own;
  std::map<std::string, std::string> wanted{{"org/apache/maven/plugins/maven-surefire-plugin", ""}};
  for (const auto& entry : poms) {
    const document::Value& project = entry.second;
    own.insert(child_text(project, "artifactId"));
    std::vector<const document::Value*> needs{&project["parent"]};
    for (const document::Member& dependency : project["dependencies"].members())
      needs.push_back(&dependency.value);
    for (const document::Value* need : needs) {
      const std::string path = cat(replace_all(child_text(*need, "groupId"), ".", "/"), "/",
                                   child_text(*need, "artifactId"));
      const std::string version = resolved(child_text(*need, "version"), project, poms);
      if (path.starts_with('/') || contains(path, "$") || child_text(*need, "scope") == "system")
        continue;
      wanted[path] = contains_any(version, {"$", "[", "("}) ? "" : version;
    }
  }
  std::set<std::string> folders;
  for (const auto& [path, version] : wanted) {
    if (!own.contains(std::string(base_name(path)))) folders.insert(child_path(path, version));
  }
  return folders;
}

/// Version managers add the maker, as in "temurin-17.0.9+9" and "21.0.2-tem". Java 8 calls
/// itself 1.8.
std::string respell(const std::string& written) {
  if (contains_any(written, {"<", ">", "*"})) return written;
  const std::string version = find_version(written);
  if (version.starts_with("1.")) return major_version(version.substr(2));
  return version.starts_with("8.") ? "8" : version.empty() ? written : version;
}

/// The releases of Java that it is compiled for, and the lowest that its enforcer lets build it.
Words releases_in(const document::Value& project) {
  Words written;
  for (const char* key :
       {"maven.compiler.release", "maven.compiler.source", "maven.compiler.target", "java.version"})
    written.push_back(child_text(project["properties"], key));
  for (const document::Value* holder : {&project["build"], &project["build"]["pluginManagement"]}) {
    for (const document::Member& entry : (*holder)["plugins"].members()) {
      const document::Value& plugin = entry.value;
      for (const char* key : {"release", "source", "target"}) {
        if (child_text(plugin, "artifactId") == "maven-compiler-plugin")
          written.push_back(child_text(plugin["configuration"], key));
      }
      for (const document::Member& run : plugin["executions"].members())
        written.push_back(
            child_text(run.value["configuration"]["rules"]["requireJavaVersion"], "version"));
    }
  }
  return written;
}

std::vector<Tool> versions(const Files& files) {
  const std::string address = setting(files.text(wrapper_settings), "distributionUrl");
  std::vector<Tool> found{
      {"maven", find_version(base_name(address)), wrapper_settings, Tool::Kind::pin}};
  const Poms poms = read_poms(files);
  // A property for an old release is often overridden, so the highest one counts.
  int release = 0;
  std::string source;
  for (const auto& [path, project] : poms) {
    for (const std::string& written : releases_in(project)) {
      const std::string text = resolved(written, project, poms);
      const int number =
          to_number<int>(major_version(respell(text.substr(0, text.find(','))))).value_or(0);
      if (number <= release || contains(text, "$")) continue;
      release = number;
      source = path;
    }
  }
  // Later compilers refuse the oldest releases.
  const char* limit = release < 6 ? " <9" : release == 6 ? " <12" : release == 7 ? " <20" : "";
  if (release > 0) found.push_back({"java", cat(">=", release, limit), source});
  return found;
}

Suggestion suggest(const Files& /*files*/) {
  return {.programs = {"mvn", "javac"},
          .compile = {"mvn --batch-mode --offline test-compile"},
          .commands = {"mvn --batch-mode --offline test"}};
}

void inspect(Inspection& inspection) {
  for (const Tool& tool : versions(inspection.files)) {
    if (tool.name == "java")
      inspection.check_version(Finding::Kind::tool, "javac",
                               tool.version.substr(0, tool.version.find(' ')), tool.source);
  }
  if (!inspection.is_offline) return;
  const std::string remedy =
      cat(inspection.advice("mvn test"), " once if you trust it, and pass --toolchain auto");
  inspection.expect_complaints(
      {"in offline mode", "repository system is offline", "Could not transfer artifact",
       "Could not transfer metadata", "No plugin found for prefix",
       "Error resolving version for plugin", "No versions available for", "Failed to fetch http"},
      "pom.xml", remedy);
  constexpr std::string_view option = "-Dmaven.repo.local=";
  if (inspection.is_fetched) {
    // A profile may set the variable for its own ends.
    if (std::string& given = inspection.env["MAVEN_OPTS"]; !contains(given, option))
      given += cat(" ", option, inspection.env["MAVEN_USER_HOME"], "/repository");
    return;
  }
  if (inspection.calls_program("mvnw")) {
    inspection.report_missing({"a Maven to download"}, ".mvn/wrapper",
                              "call 'mvn' in place of './mvnw'");
  }
  std::string options =
      inspection.env["MAVEN_OPTS"] + " " + inspection.files.text(".mvn/maven.config");
  for (const Call& call : inspection.calls) options += " " + join(call.words, " ");
  // A settings file can put the repository anywhere.
  if (contains_any(options, {" -s ", " --settings"})) return;
  const auto at = options.rfind(option);
  const std::string named = at == std::string::npos ? "" : options.substr(at + option.size());
  const std::string repository = named.empty() ? inspection.env["HOME"] + "/.m2/repository"
                                               : named.substr(0, named.find_first_of(" \n"));
  inspection.report_missing(
      inspection.absent_below(repository, declared_artifacts(read_poms(inspection.files))),
      "pom.xml", remedy);
}

/// Maven locks nothing, so the whole repository is lent. The settings beside it are not.
void lend(const Files& /*files*/, Loan& loan) {
  const auto repository = host::real_path(host::home_folder().value_or("/") / ".m2/repository");
  if (!repository) return;
  loan.mounts.push_back({*repository, "/.m2"});
  // Without the settings, Maven would not know the mirror that it noted for each file.
  loan.env["MAVEN_OPTS"] =
      "-Dmaven.repo.local=/.m2 -Daether.enhancedLocalRepository.trackingFilename=none";
}

bool only_builds(const Files& /*files*/, const Call& call) {
  const Words goals = call.operands();
  return call.has("-DskipTests") || all_of(goals, [](const auto& goal) {
           return is_one_of(goal, {"clean", "compile", "test-compile"});
         });
}

Words build_part(const Inspection& /*inspection*/, const Call& call, const Words& /*cached*/) {
  return call.with_option_after(call.program(), "-DskipTests");
}

void find_tool(const Files& /*files*/, const std::string& tool, Candidates& candidates) {
  const auto home = host::variable("JAVA_HOME");
  if (home && tool != "mvn")
    candidates.insert(candidates.begin(), {(fs::path(*home) / "bin" / tool).lexically_normal()});
}

void lend_tools(const CallersTools& tools, Loan& loan) {
  const auto java = tools.find("java");
  if (java && java->rank == 0) loan.env["JAVA_HOME"] = java->path.parent_path().parent_path();
}

Recipe recipe(const Files& files, const project::Config& config) {
  return rehearsal_of(files, mapped(read_poms(files, true), &Poms::value_type::first), config);
}

/// The first phase that runs the same tests as `phase`. The later ones add manuals and signatures.
std::string phase_for_tests(const Files& files, const std::string& phase) {
  const std::string poms =
      join(mapped(files.named("pom.xml"), [&](auto& path) { return files.text(path); }), "");
  if (phase != "test" && phase != "package" && contains(poms, "maven-failsafe-plugin"))
    return "verify";
  // One module may need another's archive.
  const bool needs_archives =
      contains(poms, "<module>") &&
      contains_any(poms, {"test-jar", "<classifier>", "maven-shade-plugin", "moditect"});
  return phase != "test" && needs_archives ? "package" : "test";
}

Purpose purpose(const Files& files, const Call& call) {
  using Kind = Purpose::Kind;
  if (!is_one_of(call.name(), {"mvn", "mvnw", "mvnd"})) return {};
  const Words goals = plain_arguments(call.words, 1,
                                      {"-P", "--activate-profiles", "-pl", "--projects", "-D", "-f",
                                       "--file", "-s", "--settings", "-T", "-t", "--toolchains"});
  Words words{"mvn", "--batch-mode", "--offline"};
  for (const std::string& profile : values_of(call.words, {"-P", "--activate-profiles"}))
    words.push_back("-P" + profile);
  for (const std::string& property : values_of(call.words, {"-D"}))
    words.push_back("-D" + property);
  for (const std::string& word : call.words) {
    if (word.size() > 2 && (word.starts_with("-P") || word.starts_with("-D")))
      words.push_back(word);
  }
  std::erase_if(words, [](const std::string& word) {
    return contains(word, "maven.repo.local") ||
           (word.starts_with("-P") && any_of(words_in(word.substr(2)), names_a_check));
  });
  if (const Words modules = values_of(call.words, {"-pl", "--projects"}); !modules.empty())
    append(words, {"-pl", join(modules, ","), "-am"});
  const bool skips = any_of(words, [](const std::string& word) {
    return contains_any(word, {"skipTests", "test.skip"}) && !word.ends_with("false");
  });
  std::string phase = goals.empty() && !call.has("-v") && !call.has("--version") ? "test" : "";
  for (const std::string& goal : goals) {
    if (is_one_of(goal, {"test", "package", "integration-test", "verify", "install"})) phase = goal;
  }
  if (phase.empty())
    return {.kind = has_item(goals, "compile") || goals.empty() ? Kind::nothing : Kind::checks};
  if (skips) {
    words.emplace_back("package");
    return {.kind = Kind::builds, .instead = words, .is_done_by_tests = true};
  }
  const Words file = values_of(call.words, {"-f", "--file"});
  if (!file.empty() && path_from("", file[0]) != "pom.xml")
    return {.kind = Kind::tests, .is_usual = true};
  phase = phase_for_tests(files, phase);
  if (phase != "test") words.emplace_back("-Dmaven.javadoc.skip");
  Purpose made{.kind = Kind::tests, .instead = words, .compile = words};
  // As CI's runners have, and many a plugin demands.
  made.wishes.versions = {"maven 3.9"};
  made.instead.push_back(phase);
  append(made.compile, contains(files.text("pom.xml"), "<module>") && phase != "test"
                           ? Words{"-DskipTests", "package"}
                           : Words{"test-compile"});
  return made;
}

}  // namespace

extern const Ecosystem ecosystem{.name = "Maven",
                                 .family = "Java",
                                 .manifests = {"pom.xml"},
                                 .programs = {"mvn", "mvnw"},
                                 .builds_subfolders = true,
                                 .keeps_to_itself = true,
                                 .tools = {"javac", "java", "mvn"},
                                 .version_option = "-version",
                                 .parts_of_installation = {"bin/java", "conf", "jmods", "release"},
                                 .installs = {{.name = "java",
                                               .other_names = {"jdk", "openjdk"},
                                               .programs = {"javac", "java", "jar"},
                                               .version_files = {".java-version"},
                                               .probe = "javac -version 2>&1",
                                               .packages = {"openjdk {}"},
                                               .usual = "17",
                                               .respell = respell},
                                              {.name = "maven",
                                               .other_names = {"mvn"},
                                               .programs = {"mvn"},

                                               .packages = {"maven {}"},
                                               .stands_alone = true,
                                               .needs = {"java"},
                                               .usual = "3"}},
                                 .mirror = {.kind = "maven", .setup = use_mirror},
                                 .own_variables = {"MAVEN_", "MVNW_", "JAVA_HOME"},
                                 .versions = versions,
                                 .suggest = suggest,
                                 .inspect = inspect,
                                 .find_tool = find_tool,
                                 .lend_tools = lend_tools,
                                 .lend = lend,
                                 .recipe = recipe,
                                 .only_builds = only_builds,
                                 .build_part = build_part,
                                 .purpose = purpose};

}  // namespace cordon::ecosystems::maven
