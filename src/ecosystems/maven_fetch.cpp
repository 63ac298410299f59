#include "ecosystems/maven_fetch.hpp"

#include <array>
#include <sstream>
#include <utility>

namespace cordon::ecosystems::maven {
namespace {

// An extension of Maven's. Without the sources many a plugin fails, and Maven would stop there. So
// only a failed download counts. The compiler and Surefire resolve nothing unless they find a file,
// and get an empty one. Nothing that was built from it may get into the local repository.
constexpr const char* extension = R"java(import java.lang.reflect.*;
import java.nio.file.*;
import javax.inject.*;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.lifecycle.internal.MojoExecutor;
import org.apache.maven.plugin.*;
import org.apache.maven.project.MavenProject;

@Named("cordon") @Singleton
public class Rehearsal extends org.apache.maven.AbstractMavenLifecycleParticipant {
  @Inject MojoExecutor executor;
  @Inject BuildPluginManager plugins;

  public void afterProjectsRead(MavenSession session) {
    try {
      Field field = MojoExecutor.class.getDeclaredField("pluginManager");
      field.setAccessible(true);
      field.set(executor, Proxy.newProxyInstance(getClass().getClassLoader(),
          new Class<?>[] {BuildPluginManager.class}, new InvocationHandler() {
        public Object invoke(Object proxy, Method method, Object[] given) throws Throwable {
          if (!method.getName().equals("executeMojo")) return method.invoke(plugins, given);
          rehearse((MavenSession) given[0], (MojoExecution) given[1]);
          return null;
        }
      }));
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException(error);
    }
  }

  void rehearse(MavenSession session, MojoExecution step) throws Exception {
    MavenProject project = session.getCurrentProject();
    String plugin = step.getArtifactId();
    plugins.getPluginRealm(session, step.getMojoDescriptor().getPluginDescriptor());
    if (plugin.matches("maven-(install|deploy)-plugin")) return;
    if (plugin.equals("maven-compiler-plugin"))
      Files.write(place(step.getGoal().equals("compile") ? project.getBuild().getSourceDirectory()
          : project.getBuild().getTestSourceDirectory(), "Empty.java"), new byte[0]);
    if (plugin.matches("maven-(surefire|failsafe)-plugin"))
      Files.copy(getClass().getResourceAsStream("/Empty.class"),
          place(project.getBuild().getTestOutputDirectory(), "Empty.class"),
          StandardCopyOption.REPLACE_EXISTING);
    try {
      plugins.executeMojo(session, step);
    } catch (Exception error) {
      for (Throwable cause = error; cause != null; cause = cause.getCause())
        if (cause instanceof org.eclipse.aether.RepositoryException) throw error;
    }
  }

  static Path place(String folder, String name) throws Exception {
    return Files.createDirectories(Paths.get(folder)).resolve(name);
  }
}
class Empty {}
)java";

// Maven finds no extension whose classes are for a Java that is newer than itself.
constexpr const char* build_extension = R"sh(set -e
own=$(mvn_of_project --batch-mode --version | sed -n 's/^.*Maven home: //p')
mkdir -p /tmp/rehearsal/META-INF/sisu && cd /tmp/rehearsal
echo Rehearsal > META-INF/sisu/javax.inject.Named && printf %s "$extension" > Rehearsal.java
javac -nowarn -proc:none -source 8 -target 8 -cp "$own/lib/*:$own/boot/*" Rehearsal.java)sh";

// These notes would tie each file to the repository that it came from, which may be a mirror.
constexpr const char* forget_origins =
    R"sh(find "$MAVEN_USER_HOME" -name _remote.repositories -delete)sh";

/// The wrapper names its folder after the hash of the address, which a mirror changes.
std::string download_with_wrapper(const Files& files) {
  std::uint32_t hash = 0;
  for (const unsigned char c : setting(files.text(wrapper_settings), "distributionUrl"))
    hash = hash * 31 + c;
  std::ostringstream name;
  name << std::hex << hash;
  return cat(R"sh(MVNW_REPOURL=${CORDON_MIRROR_MAVEN%/} sh ./mvnw --version || exit
for own in "$MAVEN_USER_HOME"/wrapper/dists/*/*; do usual=${own%/*}/)sh",
             name.str(), R"sh(
  [ -e "$usual" ] || ln -s "$own" "$usual"; done)sh");
}

constexpr std::array<std::string_view, 7> phases{
    "test", "prepare-package", "package", "integration-test", "verify", "install", "deploy"};

/// Empty files, for those by which the POM switches a profile on.
void add_switches(Recipe& recipe, const Files& files, const std::string& pom) {
  const document::Value whole = files.xml(pom);
  for (const document::Member& profile : whole["project"]["profiles"].members()) {
    const std::string& written = profile.value["activation"]["file"]["exists"]["#text"].text();
    const std::string path =
        path_from(folder_of(pom),
                  replace_all(replace_all(written, "${basedir}", "."), "${project.basedir}", "."));
    if (written.empty() || !files.is_inside(path)) continue;
    if (files.is_listed(path)) recipe.inputs[path];
    if (files.has_folder(path)) recipe.inputs[child_path(path, ".keep")];
  }
}

struct Goals {
  std::size_t phase = 0;  ///< The last one.
  std::set<std::string> others;
};

/// By the program and those of its options that can change what is resolved.
std::map<Words, Goals> goals_in(const project::Config& config, const std::string& folder) {
  std::vector<Call> calls;
  for (const project::Profile& profile : config.profiles) {
    for (const project::Command& step : profile.steps())
      append(calls, find_calls(step.run, step.in));
  }
  std::map<Words, Goals> all;
  for (const Call& call : calls) {
    if (!is_one_of(call.name(), {"mvn", "mvnw"}) || !is_in(call.folder, folder)) continue;
    Words start{std::string(call.name())};
    Words goals;
    for (std::size_t i = 1; i < call.words.size(); ++i) {
      const std::string& word = call.words[i];
      const std::string& before = call.words[i - 1];
      if (is_one_of(before, {"-P", "--activate-profiles"})) {
        start.push_back("-P" + word);
      } else if (is_one_of(before, {"-pl", "--projects"}) && word.starts_with('!')) {
        append(start, {"-pl", word});
      } else if (word.size() > 2 && (word.starts_with("-P") || word.starts_with("-D"))) {
        if (!contains_any(word, {"skip", "test=", "maven.repo.local"})) start.push_back(word);
      } else if (!word.starts_with('-') && !is_one_of(before, {"-pl", "--projects", "-rf", "-D"})) {
        goals.push_back(word);
      }
    }
    Goals& wanted = all[start];
    for (const std::string& goal : goals) {
      for (std::size_t i = wanted.phase; i < phases.size(); ++i) {
        if (phases.at(i) == goal) wanted.phase = i;
      }
      if (goal == "clean" || contains(goal, ":")) wanted.others.insert(goal);
    }
  }
  if (all.empty()) all[{"mvn"}];
  return all;
}

}  // namespace

Recipe rehearsal_of(const Files& files, const Words& poms, const project::Config& config) {
  Recipe made{.programs = {"javac"},
              .commands = {R"(mkdir -p "$MAVEN_USER_HOME")", use_mirror},
              .fetch_env = {{"extension", extension}},
              .use = {.env = {{"MAVEN_USER_HOME", "/cordon-deps/maven"},
                              {"MAVEN_OPTS", "-Dmaven.repo.local=/cordon-deps/maven/repository"}}}};
  made.needs_no_refused_host = true;
  for (const std::string& path : poms) made.add_manifest(files, path);
  for (const std::string& path : files.list()) {
    if (path.starts_with(".mvn/") || base_name(path) == "pom.xml") made.add_input(files, path);
    // A parent POM from elsewhere may switch a profile on by such a file.
    if (base_name(path).starts_with("profile.")) made.inputs[path];
    // The plugin for another language resolves its compiler only if it finds a source.
    const auto at = std::min(cat('/', path).find("/src/main/"), cat('/', path).find("/src/test/"));
    const auto end = at == std::string::npos ? at : path.find('/', at + 9);
    if (end != std::string::npos &&
        !contains_any(path.substr(at + 9, end - at - 9), {"java", "resources"}))
      made.inputs[cat(path.substr(0, end), "/empty", fs::path(path).extension())];
  }
  for (const std::string& path : poms) add_switches(made, files, path);
  std::string built_for;
  for (const auto& [start, goals] : goals_in(config, files.folder())) {
    const bool is_wrapped = start[0] == "mvnw" && made.add_manifest(files, "mvnw");
    const std::string program = is_wrapped ? "sh ./mvnw" : "mvn";
    if (std::exchange(built_for, program) != program) {
      if (is_wrapped) {
        made.commands.push_back(download_with_wrapper(files));
        made.kept = {"workspace/.mvn/wrapper/maven-wrapper.jar"};
      } else {
        made.programs.emplace_back("mvn");
      }
      made.commands.push_back(replace_all(build_extension, "mvn_of_project", program));
    }
    Words words(start.begin() + 1, start.end());
    if (goals.others.contains("clean")) words.emplace_back("clean");
    words.emplace_back(phases.at(goals.phase));
    std::copy_if(goals.others.begin(), goals.others.end(), std::back_inserter(words),
                 [](const std::string& goal) { return goal != "clean"; });
    made.commands.push_back(
        cat(R"(MAVEN_OPTS="$MAVEN_OPTS -XX:TieredStopAtLevel=1" )", program,
            " --batch-mode -Dmaven.ext.class.path=/tmp/rehearsal -Dtest=Empty -Dit.test=Empty ",
            shell_words(words)));
  }
  made.commands.emplace_back(forget_origins);
  return made;
}

}  // namespace cordon::ecosystems::maven
