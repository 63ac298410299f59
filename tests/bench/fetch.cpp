#include "bench/fetch.hpp"

namespace cordon::bench {
namespace {

using namespace test;

struct Registry {
  const char* name;
  Environment files;
  const char* lock;   ///< Run once.
  const char* fetch;  ///< The tool's own way to the same packages, with everything below $T.
};

std::vector<Registry> registries() {
  const auto clients = [](const char* name) {
    return read_file(fs::path(CORDON_SOURCE_DIR "/tests/clients") / name);
  };
  Environment npm{{"package.json", clients("package.json")},
                  {"package-lock.json", clients("package-lock.json")}};
  const Environment with_scripts = npm;
  npm[".cordon.yml"] = "environment: {fetch: {install: []}}";
  // No package's script runs on the host.
  constexpr const char* npm_ci =
      "cp package*.json $T && cd $T && npm ci --ignore-scripts --no-audit --no-fund --cache cache";
  return {
      {"npm", npm, "true", npm_ci},
      {"npm with install scripts", with_scripts, "true", npm_ci},
      {"pip",
       {{"requirements.txt",
         "django==4.2.16\nrequests==2.32.3\npytest==8.3.3\nsqlalchemy==2.0.35\n"}},
       "true",
       "python3 -m venv $T/v && $T/v/bin/pip install --only-binary=:all: -r requirements.txt"},
      {"Go",
       {{"a.go", "package a\nimport _ \"github.com/gin-gonic/gin\""},
        {"go.mod", "module a\ngo 1.19\nrequire github.com/gin-gonic/gin v1.9.1\n"}},
       "go mod tidy",
       "go mod download"},
      {"Cargo",
       {{"src/lib.rs", ""},
        {"Cargo.toml",
         "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\n"
         "serde_json = '1'\nregex = '1'\nclap = '4'\ntokio = {version = '1', features = "
         "['full']}\n"}},
       "cargo generate-lockfile",
       "cargo fetch"},
      {"Maven",
       {{"src/test/java/ATest.java", "class ATest { @org.junit.jupiter.api.Test void a() {} }"},
        {"pom.xml",
         R"(<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.10.2</version><scope>test</scope></dependency></dependencies>
<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build></project>)"}},
       "true",
       "cp -r pom.xml src $T && cd $T && mvn --batch-mode -Dmaven.repo.local=$T/m2 test"}};
}

}  // namespace

/// Each time with empty caches, and with the same programs on both sides.
void measure_fetch(const Yard& yard) {
  for (const Registry& registry : registries()) {
    const fs::path project = yard.root / "fetched" / registry.name;
    for (const auto& [name, content] : registry.files) write_file(project / name, content);
    const fs::path scratch = yard.root / "empty";
    const auto on_host = [&](const char* script) {
      fs::create_directories(scratch);
      const double taken =
          program({"env", cat("T=", scratch), cat("HOME=", scratch), "GOFLAGS=-modcacherw",
                   "GOSUMDB=off", "NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt",
                   "PIP_CERT=/etc/ssl/certs/ca-certificates.crt", "sh", "-c",
                   cat("cd \"$0\" && { ", script, "; } 2>&1"), project})();
      fs::remove_all(scratch);
      return taken;
    };
    on_host(registry.lock);
    const auto times = race(4, {program({yard.cordon, "image", "build", "--refresh", "--base-image",
                                         "host", "-w", project}),
                                [&] { return on_host(registry.fetch); }});
    row(cat("first fetch, ", registry.name), times[0], times[1], "its own on the host");
  }
}

void measure_tool_layer(const Yard& yard) {
  write_file(yard.root / "with-tool/.cordon.yml",
             "environment: {tools: {node: 24}}\n" + profile("[/bin/true]"));
  write_file(yard.root / "no-tool/.cordon.yml", profile("[/bin/true]"));
  const auto verify = [&](const char* folder, const Argv& more) {
    return program(Argv{yard.cordon, "verify", "--json", "-w", yard.root / folder} + more);
  };
  const auto times =
      race(41, {verify("with-tool", {"--build"}), verify("with-tool", {}), verify("no-tool", {})});
  row("verify --build with Node's layer ready", times[0], times[2], "no tool");
  row("verify with Node's layer ready", times[1], times[2], "no tool");
}

}  // namespace cordon::bench
