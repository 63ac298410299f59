// What a diff holds, and what applying it does.
#include <random>

#include "cordon/background.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

const Argv open_copy{"open", "--mode", "scratch"};

/// Each file with its content and whether it is executable, and each link with its target.
constexpr const char* describe_tree =
    "export LC_ALL=C; { find . -type f -exec cksum {} +; find . -type f -perm -u+x; "
    "find . -type l -printf '%p -> %l\\n'; } | sort";

std::string listed(const Ran& diff) {
  std::string text;
  const document::Value found = diff.json();
  for (const document::Value& file : found["files"].items())
    text += cat(file["change"].text(), " ", file["path"].text(), "\n");
  return text;
}

TEST_P(Core, ADiffIsAgainstTheCopyAsItWasSent) {
  write(".gitignore", "*.log\n");
  for (const char* name : {"edited", "gone", "mode", "same-size", "touched"}) write(name, "one\n");
  commit();
  write("edited", "uncommitted\n");
  write("untracked", "there before\n");
  const std::string id = detach(open_copy);
  EXPECT_EQ(cordon({"diff", id}).out, "");
  output_of(
      "echo more >> edited; rm gone; chmod +x mode; touch touched; printf '\\0\\1' > binary; "
      "cp -p same-size /tmp/; echo two > same-size; touch -r /tmp/same-size same-size; "
      "ln -s edited link; echo x > run.log; echo binary >> .gitignore; git add -A; git commit -m x",
      {"--in", id});
  EXPECT_EQ(listed(cordon({"diff", id, "--json"})),
            "modified .gitignore\nadded binary\nmodified edited\ndeleted gone\nadded link\n"
            "modified mode\nmodified same-size\n");
  EXPECT_TRUE(has(cordon({"diff", id, "edited"}).out, "\n uncommitted\n+more\n"));
  EXPECT_TRUE(has(cordon({"diff", id, "--stat"}).out, "7 files changed"));
  EXPECT_TRUE(has(cordon({"diff", id, "absent"}).err, "not among the changes"));
  EXPECT_EQ(cordon({"apply", id}).status, 0);
  EXPECT_EQ(sh("git status --short; git rev-list --count HEAD", workspace),
            "M .gitignore\n M edited\n D gone\n M mode\n M same-size\n?? link\n?? untracked\n1");
  cordon({"close", id});
}

TEST_P(AnyEngine, AConflictStopsAllAndApplyingAgainTakesOnlyWhatIsNew) {
  for (const char* name : {"a", "b", "c"}) write(name, "1\n2\n3\n4\n5\n6\n7\n8\n");
  const std::string id = detach(open_copy);
  const auto inside = [&](const std::string& script) { output_of(script, {"--in", id}); };
  inside("sed -i s/1/one/ a b; touch new");
  sh("sed -i s/1/eight/ b c", workspace);
  const Ran refused = cordon({"apply", id});
  EXPECT_EQ(refused.status, 1);
  EXPECT_TRUE(has(refused.err, "conflict: 'b'"));
  EXPECT_EQ(sh("ls -A; head -1 a", workspace), "a\nb\nc\n1");

  EXPECT_EQ(cordon({"apply", id, "a", "new"}).out, "a\nnew\n");
  write("b", "1\n2\n3\n4\n5\n6\n7\n8\n");

  EXPECT_EQ(cordon({"apply", id}).out, "b\n");
  EXPECT_TRUE(has(cordon({"apply", id}).err, "nothing to apply"));
  write("b", "the host's own\n");
  inside("echo 9 >> a; rm new");
  EXPECT_EQ(cordon({"apply", id}).out, "a\nnew\n");
  EXPECT_EQ(sh("ls; tail -qn1 a b c", workspace), "a\nb\nc\n9\nthe host's own\n8");
  cordon({"close", id});
}

TEST_P(AnyEngine, RunWritesAPatchAlsoAfterAFailure) {
  NEEDS(see_host_files);
  write("file", "old\n");
  const Ran ran = cordon({"run", "--patch", "-", "-c", "echo new > file; echo said; exit 3"});
  EXPECT_EQ(ran.status, 3);
  EXPECT_TRUE(has(ran.err, "said"));
  EXPECT_EQ(run_program({"git", "apply"}, in_workspace({.input = ran.out})).status, 0);
  EXPECT_EQ(read_file(workspace / "file"), "new\n");
  EXPECT_TRUE(has(cordon({"run", "--patch", "-", "--mode", "read-only", "--", "true"}).err,
                  "only a scratch copy"));
}

TEST_P(AnyEngine, AnIdleSandboxKeepsItsChangesUntilTheyAge) {
  // A call can only come too late for the idle timeout, so it is tried until one is in time.
  std::string id;
  for (int patience = 200; id.empty(); patience *= 2) {
    id = detach(open_copy + Argv{"--idle-timeout", cat(patience, "ms")});
    if (cordon({"run", "--in", id, "--", "touch", "work"}).status != 0) id.clear();
  }
  ASSERT_TRUE(eventually([&] { return value_or_throw(list_kept_changes()).size() == 1; }));
  ASSERT_TRUE(eventually([&] { return containers().empty(); }));
  EXPECT_EQ(listed(cordon({"diff", id, "--json"})), "added work\n");
  const Argv gc{"gc", "--engine", root / "no-engine"};
  cordon(gc);
  EXPECT_TRUE(has(cordon({"ps"}).out, id));
  cordon(gc + Argv{"--older-than", "1ms"});
  EXPECT_EQ(cordon({"diff", id}).status, 125);
}

/// A shell script that makes, replaces and deletes things, at few enough paths that they collide.
std::string random_edits(std::mt19937& random, const std::string& top, int count) {
  const Argv names{"a", "b", "'-c d'", "'q\"\\'", "'t\tn\n'", "'caf\xE9'", "'\xC3\xBC*'"};
  const Argv contents{
      "", "x", "x\\n", "x\\r\\ny\\r\\n", "\\0\\377", "1\\n2\\n3\\n", "--- a\\n@@\\n"};
  const auto any = [&](const Argv& among) { return among[random() % among.size()]; };
  std::string script;
  for (int i = 0; i < count; ++i) {
    std::string path = top;
    for (auto depth = random() % 3; depth > 0; --depth) {
      path += "/" + any(names);
      script +=
          cat("[ -d ", path, " -a ! -L ", path, " ] || { rm -f ", path, "; mkdir ", path, "; }\n");
    }
    path += "/" + any(names);
    const std::string print = cat("printf -- '", any(contents), "'");
    const std::string if_file = cat("[ ! -f ", path, " -o -L ", path, " ] || ");
    script += any({cat("rm -rf ", path), cat("rm -rf ", path, "; ", print, " > ", path),
                   cat("rm -rf ", path, "; ", print, " > ", path, "; chmod +x ", path),
                   cat("rm -rf ", path, "; ln -s ../", any(names), " ", path),
                   cat(if_file, print, " >> ", path), cat(if_file, "chmod -x ", path)});
    script += '\n';
  }
  return script;
}

TEST_P(AnyEngine, ApplyAndGitApplyBothGiveTheSandboxsTree) {
  for (unsigned seed = 1; seed <= 3; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    workspace = root / cat("tree", seed);
    const auto for_each_tree = [&](int count) {
      std::string script = "set -e\n";
      for (int tree = 0; tree < 10; ++tree)
        script += cat("mkdir -p ", tree, "\n", random_edits(random, cat(tree), count));
      return script;
    };
    fs::create_directories(workspace);
    sh(for_each_tree(20), workspace);
    sh(cat("cp -a ", workspace, " ", workspace, ".sent"));
    Sandbox sandbox = value_or_throw(Sandbox::open(policy(Mode::scratch)));
    for (int round = 0; round < 2; ++round) {
      ASSERT_EQ(brief(sandbox.run(shell(for_each_tree(12)))), "exited 0");
      const std::string wanted(trim(sandbox.run(shell(cat(describe_tree, " | cksum"))).out.text()));
      const Diff diff = value_or_throw(sandbox.diff());
      EXPECT_GT(diff.files.size(), 30U);
      write_file(root / "patch", diff.patch);
      // Git does not replace a folder that holds an empty one.
      EXPECT_EQ(sh(cat("rm -rf other; cp -a ", workspace, ".sent other; cd other; ",
                       "find . -type d -empty -delete; ",
                       "git apply --whitespace=nowarn ../patch && ", describe_tree, " | cksum"),
                   root),
                wanted);
      EXPECT_EQ(value_or_throw(sandbox.apply()).conflicts, Argv());
      EXPECT_EQ(sh(cat(describe_tree, " | cksum"), workspace), wanted);
    }
  }
}

}  // namespace
}  // namespace cordon::test
