// What the host decides about a workspace before any container starts.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/host/write_record.hpp"
#include "base/os/beneath.hpp"
#include "base/text/hash.hpp"
#include "git/binary.hpp"
#include "git/caller.hpp"
#include "git/index_copy.hpp"
#include "git/objects.hpp"
#include "support/fixture.hpp"
#include "workspace/hiding.hpp"
#include "workspace/own_files.hpp"

namespace cordon::test {
namespace {

class Workspace : public HostMode {
 protected:
  std::string lenders(const std::string& name) const {
    const auto found = git::find_alternates(git::open_root(root / name).value());
    return replace_all(join(found.folders, " "), root.native(), "");
  }
  std::string hidden_by(const std::string& pattern) const {
    return join(
        workspace::follow_hidden_links({.workspace = workspace, .hide = {pattern}}, {}).patterns,
        " ");
  }
};

TEST_F(Workspace, OnlyObjectFoldersThatNoCommandCanHaveNamedAreBorrowed) {
  commit();
  sh("git clone -q --shared project clone; mkdir -p area plain/objects; ln -s ../project "
     "area/link\n"
     "git clone -q --shared project area/clone",
     root);
  const auto name = [&](const std::string& folder) {
    write_file(root / "clone/.git/objects/info/alternates", cat(root / folder, "\n"));
    return lenders("clone");
  };
  EXPECT_EQ(name("plain/objects"), "");
  EXPECT_EQ(name("project"), "");
  EXPECT_EQ(name("area/link/.git/objects"), "/project/.git/objects");
  host::record_writable(root / "area", host::Spared::dot_git);
  EXPECT_EQ(name("area/link/.git/objects"), "");
  EXPECT_EQ(name("area/clone/.git/objects"), "/area/clone/.git/objects");
  fs::rename(root / "area", root / "renamed");
  EXPECT_EQ(lenders("renamed/clone"), "");
}

TEST_F(Workspace, ASeparateGitFolderIsBelievedOnlyForItsOwnTree) {
  sh("git init -q --separate-git-dir ../store; echo a > file; git add .; git commit -qm first\n"
     "cp -a . ../claimant",
     workspace);
  EXPECT_TRUE(git::open_root(workspace));
  EXPECT_FALSE(git::open_root(root / "claimant"));
  write("file", "its only file is edited");
  EXPECT_TRUE(git::open_root(workspace));
  sh("git add .; rm .git; ln -s ../store .git", workspace);
  EXPECT_TRUE(git::open_root(workspace));
}

TEST_F(Workspace, AnIndexOfAnyFormatKeepsItsMeaningInACopy) {
  int count = 0;
  for (const char* init : {"git init -q", "git init -q --object-format=sha256",
                           "git init -q; git config index.version 4"}) {
    const fs::path folder = root / cat("r", ++count);
    write_file(folder / ".gitattributes", "*.bin filter=none\n");
    sh(cat(init,
           "; mkdir d; echo a | tee d/one d/other; touch -d @1000 d/*; git add .\n"
           "git commit -qm first; touch new; git add -N new; echo b > d/other; touch -d @1000 d/*"),
       folder);
    const auto copy = git::index_for_copy(git::open_root(folder).value(), "").value();
    write_file(folder / ".git/index", copy.content.value());
    EXPECT_EQ(
        sh("git fsck; git -c core.checkStat=minimal -c core.trustctime=false status -s", folder),
        "M d/other\n A new")
        << init;
  }
  EXPECT_EQ(to_hex(git::sha1(std::string(56, 'a'))), "c2db330f6083854c99d4b5bfb6e8f29f201be699");
}

TEST_F(Workspace, OnlyHarmlessSettingsOfTheCallerGoInside) {
  commit();
  write_file(root / "included",
             "[core]\nautocrlf = input\n[filter \"lfs\"]\nclean = git-lfs clean -- %f\nrequired\n"
             "[filter \"key\"]\nclean = openssl enc -k hunter2\n[http]\nextraHeader = hunter2\n");
  write_file(root / "gitconfig", cat("[includeIf \"gitdir:", workspace, "/\"]\npath = included\n"));
  write_file(root / "private", "hunter2\n");
  sh("git config core.excludesFile $PWD/../private", workspace);
  ::setenv("GIT_CONFIG_GLOBAL", (root / "gitconfig").c_str(), 1);
  const auto files = git::caller_settings(git::open_root(workspace).value(), {}).home_files("/h");
  ::unsetenv("GIT_CONFIG_GLOBAL");
  EXPECT_TRUE(has(files.at(".gitconfig"), "autocrlf = \"input\""));
  EXPECT_TRUE(has(files.at(".gitconfig"), "|| exec cat; git-lfs clean -- %f"));
  for (const auto& [name, content] : files) EXPECT_TRUE(lacks(content, "hunter2")) << name;
}

TEST_F(Workspace, APatternReachesThroughLinks) {
  sh("mkdir -p 'real[1]' conf; touch 'real[1]/env' conf/key; ln -s 'real[1]/env' step; ln -s step "
     ".env\n"
     "ln -s /workspace/conf/key inner; ln -s conf settings; ln -s . self; ln -s /etc/passwd out",
     workspace);
  EXPECT_EQ(hidden_by(".env"), "/real\\[1]/env");
  EXPECT_EQ(hidden_by("inner"), "/conf/key");
  EXPECT_EQ(hidden_by("settings/k*"), "/conf/k*");
  for (const char* pattern : {"self", "out", "key"}) EXPECT_EQ(hidden_by(pattern), "") << pattern;
}

TEST_F(Workspace, ALinkToNowhereOnTheWayToTheConfigRefusesTheRun) {
  for (const char* link : {"config/cordon/config.yml", "config/cordon", "config"}) {
    fs::remove_all(root / "config");
    fs::create_directories((root / link).parent_path());
    fs::create_symlink("gone", root / link);
    EXPECT_EQ(brief(result_of("true", on_host)), "not_started policy-invalid") << link;
  }
}

TEST_F(Workspace, ARunThatCouldRedirectTheConfigIsRefused) {
  const auto outcome = [](const fs::path& writable) {
    return refusal_of([&] { workspace::find_own_files({writable}); });
  };
  fs::create_directories(root / "elsewhere/cordon");
  fs::create_symlink("elsewhere", root / "config");
  EXPECT_EQ(outcome(workspace), "accepted");
  EXPECT_TRUE(has(outcome(root), "replace the link"));
  EXPECT_TRUE(has(outcome(root / "elsewhere/cordon"), "could create"));
}

TEST_F(Workspace, AnErrorInAFolderIsNotItsEnd) {
  // A descriptor that can name a folder but not read it.
  EXPECT_THROW(os::list_folder(os::Fd(::open("/", O_PATH | O_CLOEXEC))), std::system_error);
  write("a/file", "");
  os::Beneath tree(workspace);
  rlimit before{};
  ::getrlimit(RLIMIT_NOFILE, &before);
  const rlimit none{0, before.rlim_max};
  const auto starve = [&](const std::string&, bool) {
    return ::setrlimit(RLIMIT_NOFILE, &none) == 0;
  };
  EXPECT_THROW(tree.walk("", starve), std::system_error);
  ::setrlimit(RLIMIT_NOFILE, &before);
}

TEST_F(Workspace, ClimbingADeepTreeNeverLeavesIt) {
  const std::string deep = "a/" + join(std::vector<std::string>(100, "d"), "/");
  write(deep + "/file", "");
  write_file(root / "outside/secret", "");
  os::Beneath tree(workspace);
  EXPECT_TRUE(tree.status(deep + "/file"));
  fs::rename(workspace / "a/d", root / "outside/d");
  EXPECT_FALSE(tree.status("a/secret"));
  EXPECT_FALSE(tree.status("a/../../outside/secret"));
}

}  // namespace
}  // namespace cordon::test
