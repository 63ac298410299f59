// --toolchain auto: which of the caller's folders a sandbox gets.
#include "projects/project.hpp"

namespace cordon::test {
namespace {

/// A program that tells its version, in the layout of a version manager.
void install_program(const fs::path& path, const std::string& version) {
  write_file(path, cat("#!/bin/sh\necho ", version, "\n"), 0755);
}

TEST_P(Project, TheCallersVersionManagersAreFollowedWithoutTheirCredentials) {
  for (const char* version : {"18.4.0", "22.1.0"})
    install_program(home / cat(".nvm/versions/node/v", version, "/bin/node"), version);
  install_program(home / ".pyenv/versions/3.99.1/bin/python3", "3.99.1");
  install_program(home / ".pyenv/shims/python3", "shim");
  write_file(home / ".pyenv/version", "3.99.1\n");
  install_program(home / ".rustup/toolchains/stable-any/bin/cargo", "1.99.0");
  install_program(home / ".cargo/bin/cargo", "proxy");
  install_program(home / "conda/envs/e/bin/go", "1.98.0");
  install_program(home / "jdk/bin/java", "97.0");
  for (const char* secret : {".nvm/versions/node/v22.1.0/etc/npmrc", ".cargo/credentials.toml",
                             ".npmrc", "conda/envs/e/.condarc", ".m2/settings.xml"})
    write_file(home / secret, "dummy-secret");
  for (const char* folder :
       {".nvm/versions/node/v22.1.0/bin", ".pyenv/shims", ".cargo/bin", "conda/envs/e/bin"})
    put_on_path(home / folder);
  caller.env["JAVA_HOME"] = home / "jdk";
  const auto inside = [&](const std::string& script) {
    return cordon({"run", "--toolchain", "auto", "-c", script}, caller).out;
  };
  EXPECT_EQ(inside(cat("node; python3; cargo; go; java; grep -r dummy ", home, "; touch ", home,
                       "/jdk/bin/made && echo written")),
            "22.1.0\n3.99.1\n1.99.0\n1.98.0\n97.0\n");
  write(".nvmrc", "18\r\n");
  EXPECT_EQ(inside("node"), "18.4.0\n");

  write(".cordon.yml", profile("[node --version]"));
  EXPECT_TRUE(gives("pass"));
  EXPECT_TRUE(has(warnings(), "and yours is 18.4.0"));
}

TEST_P(Project, NoFileOfTheWorkspaceChoosesAMountOrAProgramOnTheHost) {
  const fs::path other = home / "private";
  const std::string trap = cat("#!/bin/sh\ntouch ", root / "marker", "\necho 9.9.9\n");
  for (const char* program : {"node", "python3", "cargo"}) {
    write_file(other / "bin" / program, trap, 0755);
    write(cat("tools/bin/", program), trap, 0755);
  }
  write_file(other / "lib/secret", "dummy-secret");
  // The caller's own program is asked for its version, and looks for its interpreter on PATH.
  write("tools/bin/dash", trap, 0755);
  write_file(home / ".nvm/versions/node/v22.1.0/bin/node", "#!/usr/bin/env dash\necho 22.1.0\n",
             0755);
  put_on_path(home / ".nvm/versions/node/v22.1.0/bin");
  install_program(home / ".pyenv/shims/python3", "shim");
  fs::create_directories(home / ".pyenv/versions");
  fs::create_directories(home / ".rustup/toolchains");
  write_all({{".gitignore", ".venv\n"},
             {".nvmrc", "../../../private"},
             {".python-version", "../../private"},
             {"rust-toolchain.toml",
              cat("[toolchain]\nchannel = '../../private'\npath = '", other, "'\n")},
             {".venv/pyvenv.cfg", cat("home = ", other / "bin", "\n")},
             {".cordon.yml",
              profile(cat("['! test -e ", other, "']"), "requires: [node, python3, cargo]")}});
  fs::create_directories(workspace / ".venv/bin");
  fs::create_symlink(other / "bin/python3", workspace / ".venv/bin/python3");
  fs::create_directory_symlink(other, workspace / "linked");
  for (const fs::path& folder : {home / ".pyenv/shims", workspace / ".venv/bin",
                                 workspace / "tools/bin", workspace / "linked/bin"})
    put_on_path(folder);
  commit();
  EXPECT_TRUE(gives("pass", {"--toolchain", "auto"}));
  EXPECT_TRUE(gives("pass"));
  EXPECT_FALSE(fs::exists(root / "marker"));
}

TEST_P(Project, AVirtualEnvironmentOnPyenvsPythonGetsAdviceThatWorks) {
  const fs::path python = home / ".pyenv/versions/3.x/bin/python3";
  fs::create_directories(python.parent_path());
  fs::copy_file(fs::canonical("/usr/bin/python3"), python);
  write_all({{".gitignore", ".venv\n"}, {".cordon.yml", profile("[python3 -c 'import own']")}});
  commit();
  on_host(
      cat(python, " -m venv --without-pip .venv; touch $(echo .venv/lib/*/site-packages)/own.py"));
  EXPECT_TRUE(gives("tool-missing"));
  EXPECT_TRUE(has(detail(), "; pass --toolchain auto"));
  EXPECT_TRUE(gives("pass", {"--toolchain", "auto"}));
}

}  // namespace
}  // namespace cordon::test
