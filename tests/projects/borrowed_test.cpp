// No test passes on borrowed files that the tree does not declare.
#include "projects/project.hpp"

namespace cordon::test {
namespace {

class Borrowing : public Project {
 protected:
  /// Packs a package into vendor/, from which the real managers install without a registry.
  void pack(const std::string& name, const std::string& version, const std::string& code) const {
    write_file(root / "package/package.json",
               cat(R"({"name": ")", name, R"(", "version": ")", version, R"("})"));
    write_file(root / "package/index.js", code);
    on_host(cat("mkdir -p vendor; tar czf vendor/", name, ".tgz -C ", root, " package"));
  }
  void declare(const std::string& dependencies) const {
    write("package.json", cat(R"({"name": "p", "dependencies": {)", dependencies, "}}"));
  }
  /// A package as pip would have installed it.
  void install_by_hand(const std::string& name, const std::string& module,
                       const std::string& needs = "") const {
    const fs::path site = sh("echo .venv/lib/*/site-packages", workspace);
    write(site / module / "__init__.py", "");
    write(site / cat(name, "-1.0.dist-info/RECORD"), module + "/__init__.py,,\n");
    write(site / cat(name, "-1.0.dist-info/METADATA"),
          needs.empty() ? "" : cat("Requires-Dist: ", needs, " (>=1)\n"));
  }
};
INSTANTIATE_TEST_SUITE_P(On, Borrowing, testing::Values(engine_under_test()), name_of_engine);

TEST_P(Borrowing, ANodePackageThatIsNoLongerDeclaredOrIsAnOldCopyPassesNothing) {
  put_on_path(CORDON_SOURCE_DIR "/tests/clients/node_modules/.bin");
  caller.env["npm_config_audit"] = "false";
  const std::string yarn = CORDON_SOURCE_DIR "/tests/clients/node_modules/yarn/bin/yarn.js";
  for (const std::string& install : {cat("npm install"), cat("pnpm install"), yarn + " install"}) {
    SCOPED_TRACE(install);
    start_project({{".gitignore", "node_modules\n"},
                   {".cordon.yml", profile("[node test.js]")},
                   {"own/package.json", R"({"name": "own", "version": "1.0.0"})"},
                   {"own/index.js", ""},
                   {"test.js", "require('own'); require('dep')"}});
    pack("dep", "1.0.0", "");
    declare(R"("own": "file:./own")");
    on_host(install + " --ignore-scripts --offline");
    commit();
    declare(R"("own": "file:./own", "dep": "file:./vendor/dep.tgz")");
    on_host(install + " --ignore-scripts --offline");
    commit();
    EXPECT_TRUE(gives("pass"));

    on_host("git checkout -q HEAD~");
    EXPECT_TRUE(gives("dependency-drift"));
    EXPECT_TRUE(has(detail(), "dep is not declared"));
    EXPECT_TRUE(gives("dependency-drift", {"--mode", "read-only"}));
    write("test.js", "require('own')");
    EXPECT_TRUE(gives("pass"));
    EXPECT_TRUE(fs::exists(workspace / "node_modules/dep"));
    on_host("rm own/index.js; echo 'throw new Error(\"planted\")' > own/index.js");
    const bool is_linked = install.starts_with("npm");
    EXPECT_TRUE(gives(is_linked ? "fail" : "dependency-drift"));
    EXPECT_TRUE(has(detail(), is_linked ? "planted" : "old copy of own/index.js"));
  }
}

TEST_P(Borrowing, APinOrAnArchiveThatMovedWithoutTheLockfileIsDrift) {
  write_all({{".gitignore", "node_modules\n"}, {".cordon.yml", profile("[node -e 1]")}});
  pack("dep", "1.0.0", "");
  declare(R"("dep": "file:vendor/dep.tgz")");
  on_host("npm install --ignore-scripts --offline --no-audit");
  commit();
  EXPECT_TRUE(gives("pass"));
  for (const char* moved : {"2.0.0", "^1.1", "1.0.0-rc.1", "npm:other@2", "github:a/dep#v2"}) {
    declare(cat(R"("dep": ")", moved, '"'));
    EXPECT_TRUE(gives("dependency-drift")) << moved;
  }
  declare(R"("dep": "^1")");
  EXPECT_TRUE(gives("pass"));
  declare(R"("dep": "file:vendor/dep.tgz")");
  pack("dep", "1.0.0", "throw 1");
  EXPECT_TRUE(gives("dependency-drift"));
}

TEST_P(Borrowing, APythonPackageCountsOnlyIfAManifestLeadsToIt) {
  write_all({{".gitignore", ".venv\n"},
             {".cordon.yml", profile("[python3 a.py]")},
             {"a.py", "import yaml, inner\n"},
             {"requirements.txt", "# one\rPyYAML==1.0\router\r"}});
  on_host("python3 -m venv --without-pip .venv");
  install_by_hand("PyYAML", "yaml");
  install_by_hand("outer", "outer", "inner");
  install_by_hand("inner", "inner");
  install_by_hand("ipython", "IPython");
  commit();
  EXPECT_TRUE(gives("pass"));
  EXPECT_TRUE(lacks(warnings(), "not declared"));
  for (const char* moved :
       {"outer\n# PyYAML\n", "PyYAML\n", "outer\rPyYAML>=2\r", "outer\nPyYAML\n-c pins.txt\n"}) {
    write_all({{"requirements.txt", moved}, {"pins.txt", "inner==1.0.post1\n"}});
    EXPECT_TRUE(gives("dependency-drift")) << moved;
  }
  write_all({{"requirements.txt", "outer\n"}, {"a.py", "__import__('yaml')"}});
  EXPECT_TRUE(gives("dependency-drift"));
  fs::remove(workspace / "requirements.txt");
  write("pyproject.toml", "[tool.black]\nline-length = 100\n");
  commit();
  EXPECT_TRUE(gives("pass"));
}

TEST_P(Borrowing, APluginOfPytestThatIsNoLongerDeclaredIsLeftOut) {
  write_all({{".gitignore", ".venv\n"},
             {".cordon.yml", profile("[python3 -m pytest]")},
             {"test_a.py", "def test_a(own): pass"},
             {"requirements.txt", "pytest\npytest-own\n"}});
  on_host("/usr/bin/python3 -m venv --without-pip --system-site-packages .venv");
  install_by_hand("pytest_own", "pytest_own");
  const fs::path site = sh("echo .venv/lib/*/site-packages", workspace);
  write(site / "pytest_own/__init__.py", "import pytest\n@pytest.fixture\ndef own(): pass");
  write(site / "pytest_own-1.0.dist-info/entry_points.txt", "[pytest11]\nown = pytest_own\n");
  commit();
  EXPECT_TRUE(gives("pass"));
  write("requirements.txt", "pytest\n");
  EXPECT_TRUE(gives("dependency-drift"));
  write("test_a.py", "def test_a(): pass");
  EXPECT_TRUE(gives("pass"));
}

TEST_P(Borrowing, AnInstalledCopyOfThePythonProjectIsNotTestedInItsPlace) {
  write_all({{".gitignore", ".venv\nbuild\n*.egg-info\n"},
             {".cordon.yml", profile("[python3 -c 'import own']")},
             {"setup.py",
              "import setuptools; setuptools.setup(name='own', version='1', packages=['own'], "
              "package_dir={'': 'src'})"},
             {"src/own/__init__.py", ""}});
  on_host(
      "/usr/bin/python3 -m venv --system-site-packages .venv; .venv/bin/pip install --no-index "
      "--no-build-isolation --use-pep517 .");
  commit();
  EXPECT_TRUE(gives("pass"));
  write("src/own/__init__.py", "raise Exception('planted')");
  EXPECT_TRUE(gives("dependency-drift"));
  EXPECT_TRUE(has(detail(), "older than its source"));
}

TEST_P(Borrowing, AnExtensionThatIsOlderThanItsSourceIsLeftOut) {
  const std::string test = "python3 -c 'import ctypes; ctypes.CDLL(\"pkg/e.so\")'";
  write_all({{".gitignore", "*.so\n"},
             {".cordon.yml", profile(cat("[", test, "]"))},
             {"pyproject.toml", ""},
             {"pkg/__init__.py", ""},
             {"pkg/e.c", "int f;\n"}});
  on_host(
      "touch -d '2 hours ago' pkg/e.c; cc -shared -o pkg/e.so pkg/e.c; touch -d '1 hour ago' "
      "pkg/e.so");
  commit();
  EXPECT_TRUE(gives("pass"));
  write("pkg/e.h", "this does not compile");
  EXPECT_TRUE(gives("dependency-drift"));
  write(".cordon.yml", profile(cat("[", test, "]"), "setup: [cc -shared -o pkg/e.so pkg/e.c]"));
  EXPECT_TRUE(gives("pass"));
}

TEST_P(Borrowing, WhatIsMissingExcusesAFailedTestOnlyIfTheOutputComplainsOfIt) {
  write(
      "package.json",
      R"({"scripts": {"test": "node --test && prettier --check ."}, "devDependencies": {"prettier": "3"}})");
  write("a.test.js", "require('node:test')('is prettier', () => require('assert').equal(1, 2))");
  EXPECT_TRUE(gives("fail", drafted));
  write("a.test.js", "require('node:test')('a', () => require('./typo'))");
  EXPECT_TRUE(gives("fail", drafted));
  write("a.test.js", "require('node:test')('a', () => require('prettier/plugins'))");
  EXPECT_TRUE(gives("dependencies-missing", drafted));

  start_project({{"requirements.txt", "pytest>6\nabsent-package\n"},
                 {"pyproject.toml", "[project]\nrequires-python = '>3'\n"},
                 {"test_a.py", "def test_a(): assert 0\n"}});
  EXPECT_TRUE(gives("fail", drafted));
  write("test_a.py", "def test_a(): import its_module\n");
  EXPECT_TRUE(gives("dependencies-missing", drafted));
}

}  // namespace
}  // namespace cordon::test
