
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::maven {
namespace {

const std::string& child_text(const document::Value& element, std::string_view name) {
  return element[name]["#text"].text();
}

/// The folders that the local repository must have, as "group/path/artifact[/version]".
std::set<std::string> declared_artifacts(const Files& files) {
  std::set<std::string> own;
  std::map<std::string, std::string> wanted{{"org/apache/maven/plugins/maven-surefire-plugin", ""}};
  Words modules{""};
  for (std::size_t i = 0; i < modules.size() && i < 1000; ++i) {
    const document::Value document =
        document::parse_xml(files.read(child_path(modules[i], "pom.xml")).value_or("<project/>"));
    const document::Value& project = document["project"];
    own.insert(child_text(project, "artifactId"));
    for (const document::Member& module : project["modules"].members()) {
      if (module.key == "module")
        modules.push_back(path_from(modules[i], module.value["#text"].text()));
    }
    std::vector<const document::Value*> needs{&project["parent"]};
    for (const document::Member& dependency : project["dependencies"].members())
      needs.push_back(&dependency.value);
    for (const document::Value* need : needs) {
      const std::string path = cat(replace_all(child_text(*need, "groupId"), ".", "/"), "/",
                                   child_text(*need, "artifactId"));
      std::string version = child_text(*need, "version");
      if (version.starts_with("${"))
        version = child_text(project["properties"], version.substr(2, version.size() - 3));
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

std::vector<Tool> versions(const Files& files) {
  const char* wrapper = ".mvn/wrapper/maven-wrapper.properties";
  const std::string address = setting(files.text(wrapper), "distributionUrl");
  std::vector<Tool> found{{"maven", find_version(base_name(address)), wrapper, Tool::Kind::pin}};
  const document::Value document = document::parse_xml(files.require("pom.xml"));
  for (const char* key : {"maven.compiler.release", "maven.compiler.source",
                          "maven.compiler.target", "java.version"}) {
    const auto release =
        to_number<int>(respell(child_text(document["project"]["properties"], key)));
    // Later compilers refuse the oldest releases.
    if (release)
      found.push_back({"java",
                       cat(">=", *release,
                           *release < 6    ? " <9"
                           : *release == 6 ? " <12"
                           : *release == 7 ? " <20"
                                           : ""),
                       "pom.xml"});
  }
  return found;
}

Suggestion suggest(const Files& /*files*/) {
  return {.programs = {"mvn", "javac"},
          .compile = {"mvn --batch-mode --offline test-compile"},
          .commands = {"mvn --batch-mode --offline test"},
          .reports = {"**/target/surefire-reports/*.xml"}};
}

void inspect(Inspection& inspection) {
  const document::Value document = document::parse_xml(inspection.files.require("pom.xml"));
  for (const char* key :
       {"maven.compiler.release", "maven.compiler.source", "maven.compiler.target"}) {
    if (const std::string& release = child_text(document["project"]["properties"], key);
        !release.empty())
      inspection.check_version(Finding::Kind::tool, "javac", ">=" + release, "pom.xml");
  }
  if (!inspection.is_offline) return;
  if (inspection.calls_program("mvnw")) {
    inspection.report_missing({"a Maven to download"}, ".mvn/wrapper",
                              "call 'mvn' in place of './mvnw'");
  }
  std::string options =
      inspection.env["MAVEN_OPTS"] + " " + inspection.files.text(".mvn/maven.config");
  for (const Call& call : inspection.calls) options += " " + join(call.words, " ");
  // A settings file can put the repository anywhere.
  if (contains_any(options, {" -s ", " --settings"})) return;
  constexpr std::string_view option = "-Dmaven.repo.local=";
  const auto at = options.rfind(option);
  const std::string named = at == std::string::npos ? "" : options.substr(at + option.size());
  const std::string repository = named.empty() ? inspection.env["HOME"] + "/.m2/repository"
                                               : named.substr(0, named.find_first_of(" \n"));
  inspection.report_missing(
      inspection.absent_below(repository, declared_artifacts(inspection.files)), "pom.xml",
      "run 'mvn test' once where you trust the project, and pass --toolchain auto");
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

constexpr const char* use_mirror = R"sh([ -z "$CORDON_MIRROR_MAVEN" ] || {
mkdir -p ~/.m2 && echo "<settings><mirrors><mirror><id>mirror</id><mirrorOf>*</mirrorOf>
<url><![CDATA[$CORDON_MIRROR_MAVEN]]></url></mirror></mirrors></settings>" > ~/.m2/settings.xml; })sh";

}  // namespace

extern const Ecosystem ecosystem{.name = "Maven",
                                 .family = "Java",
                                 .manifests = {"pom.xml"},
                                 .programs = {"mvn", "mvnw"},
                                 .builds_subfolders = true,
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
                                 .versions = versions,
                                 .suggest = suggest,
                                 .inspect = inspect,
                                 .find_tool = find_tool,
                                 .lend_tools = lend_tools,
                                 .lend = lend,
                                 .only_builds = only_builds,
                                 .build_part = build_part};

}  // namespace cordon::ecosystems::maven
