// The built-in fetches of Maven, Go and Cargo from their real registries, and those of Gradle,
// Bundler, Composer and .NET, whose own registries tests cannot reach.
#include "projects/project.hpp"
#include "support/package_source.hpp"

namespace cordon::test {
namespace {

/// These install their tools and system packages first, and take minutes.
class OnBareBase : public Project {
 protected:
  OnBareBase() {
    caller.hangs_after = 5 * hang_limit;
    if (run_program({engine_name(), "image", "inspect", image}).status != 0)
      engine({"import", CORDON_BINARY_DIR "/test-bare.tar", image});
  }

  const std::string image = "localhost/cordon-test-bare";
  const Argv building{"--build", "--base-image", image};
};
INSTANTIATE_TEST_SUITE_P(On, OnBareBase, testing::Values(engine_under_test()), name_of_engine);

std::string module_with(const std::string& name, const std::string& more) {
  return cat(
      "<project><modelVersion>4.0.0</modelVersion><parent><groupId>g</groupId><artifactId>all</"
      "artifactId>"
      "<version>1</version></parent><artifactId>",
      name, "</artifactId>", more, "</project>");
}

std::string java_test(int expected) {
  return cat(
      "class SumTest { @org.junit.jupiter.api.Test void adds() { "
      "org.junit.jupiter.api.Assertions.assertEquals(",
      expected, ", Sum.of(1, 2)); } }");
}

constexpr const char* java_sum =
    "public class Sum { public static int of(int a, int b) { return a + b; } }";

/// Its enforcer fails without the sources, and only Surefire knows that JUnit needs an engine.
ProjectFiles maven_modules() {
  return {
      {"pom.xml",
       R"(<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>all</artifactId>
<version>1</version><packaging>pom</packaging><modules><module>sum</module><module>app</module></modules>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin>
<plugin><artifactId>maven-enforcer-plugin</artifactId><version>3.4.1</version><inherited>false</inherited>
<executions><execution><goals><goal>enforce</goal></goals><configuration><rules><requireFilesExist><files>
<file>sum/src/main/java/Sum.java</file></files></requireFilesExist></rules></configuration></execution></executions>
</plugin></plugins></build></project>)"},
      {"sum/pom.xml", module_with("sum", "")},
      {"sum/src/main/java/Sum.java", java_sum},
      {"app/pom.xml", module_with("app", R"(<dependencies>
<dependency><groupId>g</groupId><artifactId>sum</artifactId><version>1</version></dependency>
<dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-api</artifactId>
<version>5.10.2</version><scope>test</scope></dependency></dependencies>)")},
      {"app/src/test/java/SumTest.java", java_test(3)}};
}

TEST_P(AnyEngineProject, MavenGetsWhatItsPluginsResolveOnlyAsTheyRun) {
  caller.hangs_after = 3 * hang_limit;
  write_all(maven_modules());
  write(".cordon.yml", profile("[mvn -B -o test]"));
  ASSERT_TRUE(gives("pass", {"--build"}));
  EXPECT_TRUE(has(last["commands"].items().at(0)["stdout"]["text"].text(), "Tests run: 1,"));
  // The fetch cannot see into a script.
  write("goal", "javadoc:javadoc");
  write(".cordon.yml", profile("['mvn -B -o $(cat goal) test']"));
  EXPECT_TRUE(gives("dependencies-missing"));
  EXPECT_TRUE(has(detail(), "the fetch did not bring that"));
}

TEST_P(AnyEngineProject, GoAndCargoFetchFromTheirRegistriesAndAdviceNamesTheFolder) {
  write_all(
      {{"api/go.mod", "module a\ngo 1.19\nrequire(\n\tgithub.com/google/uuid v1.6.0\n)\n"},
       {"api/go.sum",
        "github.com/google/uuid v1.6.0 h1:NIvaJDMOsjHA8n1jAhLSgzrAzy1Hgr+hNrb57e+94F0=\n"
        "github.com/google/uuid v1.6.0/go.mod h1:TIyPZe4MgqvfeYDBFedMoGGpEw/LqOeaOT+nhxU+yHo=\n"},
       {"api/a.go", "package a\nimport _ \"github.com/google/uuid\"\n"},
       {"core/Cargo.toml",
        "[package]\nname = 'a'\nversion = '1.0.0'\n[dependencies]\nitoa = '=1.0.11'\n"},
       {"core/src/lib.rs", "extern crate itoa;"}});
  for (const auto& [command, advice] :
       {std::pair("{run: go list -deps ., in: api}", "'go mod download' in 'api'"),
        {"{run: cargo check, in: core}", "'cargo fetch' in 'core'"}}) {
    write(".cordon.yml", profile(cat("[", command, "]")));
    EXPECT_TRUE(gives("dependencies-missing"));
    EXPECT_TRUE(has(detail(), advice));
    EXPECT_TRUE(gives("pass", {"--build"}));
  }
}

TEST_P(AnyEngineProject, ARustThatIsTooOldForAMemberOrADependencyIsNotTheChangesFault) {
  const std::string package = "[package]\nname = 'b'\nversion = '1.0.0'\nrust-version = '1.999'\n";
  write_all({{"Cargo.toml", "[workspace]\nmembers = ['b']\n"},
             {"b/Cargo.toml", package},
             {"b/src/lib.rs", ""},
             {"src/lib.rs", ""},
             {".cordon.yml", profile("[cargo test]")}});
  EXPECT_TRUE(gives("tool-missing"));
  write("Cargo.toml",
        "[package]\nname = 'a'\nversion = '1.0.0'\n[dependencies]\nb = {path = 'b'}\n");
  EXPECT_TRUE(gives("tool-missing"));
  EXPECT_TRUE(has(detail(), "a dependency needs a newer Rust"));
}

TEST_P(AnyEngineProject, ComposersFolderIsBorrowedAndComparedWithItsLockfile) {
  const auto list = [](const char* version) {
    return cat(R"({"packages": [{"name": "a/tool", "version": ")", version, "\"}]}");
  };
  write_all({{"composer.json", R"({"require-dev": {"a/tool": "*"}})"},
             {"composer.lock", list("1.0")},
             {".gitignore", "vendor/\n"},
             {"Makefile", "test:\n\tsh -c true && vendor/bin/tool\n"},
             {".cordon.yml", profile("[make test]")}});
  on_host("git init -q");
  EXPECT_TRUE(gives("dependencies-missing"));
  EXPECT_TRUE(has(detail(), "run 'composer install'"));
  write("vendor/composer/installed.json", list("1.0"));
  write_file(workspace / "vendor/bin/tool", "#!/bin/sh\ntest -e good\n", 0755);
  EXPECT_TRUE(gives("fail"));
  write("good", "");
  EXPECT_TRUE(gives("pass"));
  write("composer.lock", list("1.1"));
  EXPECT_TRUE(gives("dependency-drift"));
}

TEST_P(OnBareBase, MavensWrapperRunsOfflineAndNothingOfTheRehearsalIsInstalled) {
  write_all(maven_modules());
  on_host(cat("mvn -B -q -N -Dmaven.repo.local=", root / "m2",
              " org.apache.maven.plugins:maven-wrapper-plugin:3.3.2:wrapper -Dmaven=3.9.9"));
  write(".cordon.yml", "environment: {tools: {java: 21}}\n" +
                           profile("['test ! -e $MAVEN_USER_HOME/repository/g', ./mvnw -B install]",
                                   "env: {MAVEN_OPTS: -Xmx1g}"));
  ASSERT_TRUE(gives("pass", building));
  write("app/src/test/java/SumTest.java", java_test(4));
  EXPECT_TRUE(gives("fail", building));
}

TEST_P(OnBareBase, GradleGetsItsModulesAndAJavaThatItRunsOn) {
  const std::string scripts = R"(subprojects { apply plugin: 'java'; repositories { mavenCentral() }
  compileJava.options.compilerArgs << '-Xlint:unchecked'
  test { useJUnitPlatform() } }
project(':app') { dependencies { implementation project(':sum')
  testImplementation 'org.junit.jupiter:junit-jupiter:5.10.2'
  testRuntimeOnly 'org.junit.platform:junit-platform-launcher:1.10.2' } }
)";
  write_all({{"settings.gradle", "include 'sum', 'app'"},
             {"build.gradle", scripts},
             {"gradle/wrapper/gradle-wrapper.properties",
              "distributionUrl=https://example.invalid/gradle-7.0.2-bin.zip"},
             {"sum/src/main/java/Sum.java", java_sum},
             {"app/src/test/java/SumTest.java", java_test(3)}});
  ASSERT_TRUE(gives("pass", building));
  EXPECT_TRUE(has(document::serialize(last["tools"]), R"("java","version":"11.)"));
  write("app/src/test/java/SumTest.java", java_test(4));
  EXPECT_TRUE(gives("fail", building));
  EXPECT_TRUE(has(document::serialize(last["tests"]["failures"]),
                  R"("file":"app/src/test/java/SumTest.java")"));
  write("build.gradle", "plugins { id 'test.absent' version '1.0' }\n" + scripts);
  EXPECT_TRUE(gives("dependencies-missing", {"--image", last["image"].text()}));
}

TEST_P(OnBareBase, GradleKeepsToItsMirrors) {
  const PackageSource source(root);
  write_all({{"build.gradle",
              "apply plugin: 'java'\nrepositories { mavenCentral() }\n"
              "dependencies { implementation 'test:greet:1.0.0' }\n"
              "task resolve { doLast { configurations.compileClasspath.files } }"},
             {".cordon.yml", profile("[gradle --offline --no-daemon resolve]")}});
  EXPECT_TRUE(gives("pass", building + source.as_mirror()));
  write("build.gradle", "plugins { id 'test.absent' version '1.0' }");
  EXPECT_TRUE(gives("sandbox-image-build-failed", building + source.as_mirror()));
  EXPECT_TRUE(has(source.requests(), "/gradle/test/absent/"));
}

TEST_P(OnBareBase, BundlerBuildsNativeCodeOfflineWithTheProjectsRuby) {
  const PackageSource source(root);
  const auto test = [](const char* version) {
    return cat(
        "$:.concat Dir[\"#{Gem.default_dir}/gems/minitest-*/lib\"]\nrequire 'minitest/autorun'\n"
        "require 'greet'\nclass T < Minitest::Test\ndef test_it() assert_equal ['",
        version, "', '3.2'], [GREET, RUBY_VERSION[0, 3]] end\nend\n");
  };
  write_all({{"Gemfile", "source 'https://rubygems.org'\ngemspec\n"},
             {".ruby-version", "ruby-3.2.2\n"},
             {"a.gemspec",
              "require_relative 'lib/a/about'\nGem::Specification.new('a', ABOUT) do |s|\n"
              "s.summary = s.author = 'a'\ns.add_dependency 'greet', '1.0.0'\nend\n"},
             {"lib/a/about.rb", "ABOUT = '1.0'"},
             {"test/a_test.rb", test("1.0.0")}});
  ASSERT_TRUE(gives("pass", building + source.as_mirror()));
  write("test/a_test.rb", test("planted"));
  EXPECT_TRUE(gives("fail"));
  write("Gemfile", "source 'https://rubygems.org'\ngem 'absent'\n");
  write(".cordon.yml",
        "environment: {fetch: {install: []}}\n" + profile("[bundle exec ruby -e 0]"));
  EXPECT_TRUE(gives("dependencies-missing", {"--image", last["image"].text()}));
}

TEST_P(OnBareBase, ComposerRunsItsScriptsOfflineWithTheProjectsPhp) {
  const PackageSource source(root);
  write_all(
      {{"composer.json",
        R"({"require": {"php": "~8.3", "test/greet": "1.0.0"}, "autoload": {"classmap": ["src"]},
"scripts": {"post-install-cmd": "test -z \"$HTTPS_PROXY\" && touch scripted", "test": "@php test.php"}})"},
       {"src/Own.php", "<?php class Own { const WANTS = '1.0.0'; }"},
       {"test.php",
        "<?php require 'vendor/autoload.php';\n"
        "exit(GREET === Own::WANTS && file_exists('scripted') && PHP_VERSION_ID >= 80300 ? 0 : "
        "1);"}});
  ASSERT_TRUE(gives("pass", building + source.as_mirror()));
  write("src/Own.php", "<?php class Own { const WANTS = 'planted'; }");
  EXPECT_TRUE(gives("fail"));
}

TEST_P(OnBareBase, DotnetRestoresOfflineWithTheSdkOfGlobalJson) {
  const PackageSource source(root);
  const std::string start =
      R"(<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net8.0</TargetFramework>)";
  write_all({{"global.json", R"({"sdk": {"version": "8.0.100", "rollForward": "latestFeature"}})"},
             {"Own/Own.csproj", start + "</PropertyGroup></Project>"},
             {"Own/Own.cs", R"(public static class Own { public static string Wants = "1.0.0"; })"},
             {"Own.Tests/Own.Tests.csproj",
              start + R"(<OutputType>Exe</OutputType></PropertyGroup><ItemGroup>
<PackageReference Include="greet" Version="1.0.0"/><ProjectReference Include="..\Own\Own.csproj"/></ItemGroup></Project>)"},
             {"Own.Tests/Test.cs", "return Greet.Version == Own.Wants ? 0 : 1;"}});
  ASSERT_TRUE(gives("pass", building + source.as_mirror()));
  write("Own/Own.cs", R"(public static class Own { public static string Wants = "planted"; })");
  EXPECT_TRUE(gives("fail"));
  const std::string snapshot = last["image"].text();
  write(
      "Own/Own.csproj",
      start +
          R"(</PropertyGroup><ItemGroup><PackageReference Include="absent" Version="1"/></ItemGroup></Project>)");
  EXPECT_TRUE(gives("dependencies-missing", {"--image", snapshot}));
}

TEST_P(OnBareBase, AutotoolsGetTheirSystemPrograms) {
  write_all(
      {{"configure.ac",
        "AC_INIT([a], "
        "[1])\nAM_INIT_AUTOMAKE([foreign])\nLT_INIT\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"},
       {"Makefile.am",
        "lib_LTLIBRARIES = liba.la\nliba_la_SOURCES = a.c\ncheck_PROGRAMS = t\nt_LDADD = "
        "liba.la\nTESTS = t\n"},
       {"a.c", "int a(void) { return 0; }"},
       {"t.c", "int a(void); int main(void) { return a(); }"}});
  ASSERT_TRUE(gives("pass", building));
  write("a.c", "int a(void) { return 1; }");
  EXPECT_TRUE(gives("fail", building));
}

}  // namespace
}  // namespace cordon::test
