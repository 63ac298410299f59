// Merging a copy's changes with the host's, in both directions.
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

TEST_P(EachEngine, ApplyMergesWhatTwoSandboxesAndTheHostDidToOneFile) {
  sh("seq 30 > lines; seq 30 | sed 's/$/\\r/' > crlf", workspace);
  commit();
  const std::string one = open_warm_with({"--mode", "scratch"});
  const std::string two = open_warm_with({"--mode", "scratch"});
  output_of("sed -i s/^3/one/ lines crlf", {"--in", one});
  output_of("sed -i s/^15$/two/ lines; chmod +x lines", {"--in", two});
  sh("sed -i s/^22/host/ lines crlf", workspace);
  commit();
  EXPECT_EQ(document::serialize(cordon({"apply", "--json", one}).json()["merged"]),
            R"(["crlf","lines"])");
  EXPECT_EQ(cordon({"apply", two}).status, 0);
  // A second apply goes on from the first, also where it takes that back.
  output_of("sed -i s/^two$/again/ lines", {"--in", two});
  output_of("git checkout crlf", {"--in", one});
  for (const std::string& id : {one, two}) EXPECT_EQ(cordon({"apply", id}).status, 0);
  EXPECT_EQ(sh("test -x lines && grep -h '[a-z]' lines crlf", workspace),
            "one\nagain\nhost\none0\nhost");
}

TEST_P(AnyEngine, AConflictNamesItsLinesAndIsSettledInTheCopy) {
  sh("seq 30 > lines; printf 'a\\0' > binary; echo a > gone; echo a > same; echo a > private",
     workspace);
  write(".cordon.yml", profile("[grep top lines]"));
  const std::string id = open_warm_with({"--mode", "scratch", "--hide", "private"});
  output_of("sed -i '5,8d; s/^2[01]$/own/' lines; echo new > new; printf 'b\\0' > binary",
            {"--in", id});
  sh("sed -i -e '1i top' -e 's/^2[01]$/host/' lines; printf 'c\\0' > binary; rm gone; mkdir d; "
     "echo b | tee d/added private",
     workspace);
  const Ran refused = cordon({"apply", id});
  EXPECT_EQ(refused.status, 1);
  EXPECT_TRUE(has(refused.err, "'lines' changed on the host too, at lines 21-22\n"));
  EXPECT_TRUE(has(refused.err, "'binary' changed on the host too\n"));
  EXPECT_FALSE(fs::exists(workspace / "new"));

  const auto updated = cordon({"update", "--json", id}).json();
  EXPECT_EQ(document::serialize(updated["written"]), R"(["d/added","gone","lines"])");
  EXPECT_EQ(document::serialize(updated["conflicts"]), R"(["binary","lines"])");
  EXPECT_EQ(output_of("grep -v '^[0-9]' lines; ls", {"--in", id}),
            "top\n<<<<<<< host\nhost\nhost\n=======\nown\nown\n>>>>>>> "
            "sandbox\nbinary\nd\nlines\nnew\nsame");
  EXPECT_TRUE(has(cordon({"apply", id, "lines"}).err, "still has the marks"));
  output_of("sed -i '/^[<=>h]/d' lines; printf 'c\\0' > binary", {"--in", id});
  EXPECT_EQ(cordon({"apply", id}).out, "lines\nnew\n");
  EXPECT_EQ(sh("grep -c . lines; grep -v '^[0-9]' lines", workspace), "27\ntop\nown\nown");
}

TEST_P(AnyEngine, AnUpdateBringsTheHostsCommitsAndRulesAndSparesIgnoredFiles) {
  sh("seq 9 > lines; echo '*.log' > .gitignore", workspace);
  commit();
  const std::string id = open_warm_with({"--mode", "scratch"});
  output_of("echo own > a.log", {"--in", id});
  for (const char* own : {"true", "sed -i s/5/own/ lines; git commit -qam own"}) {
    output_of(own, {"--in", id});
    sh("echo host | tee -a lines > new$$; echo build >> .gitignore", workspace);
    commit();
    EXPECT_EQ(cordon({"update", id}).status, 0);
    EXPECT_EQ(output_of("mkdir -p build; touch build/a; git status --short", {"--in", id}), "");
  }
  sh("echo host > a.log; git add -f a.log", workspace);
  EXPECT_TRUE(
      has(cordon({"update", id}).err, "'a.log' changed on the host too; the copy keeps its own"));
  EXPECT_EQ(cordon({"apply", id, "lines"}).status, 0);
  EXPECT_TRUE(lacks(cordon({"diff", id}).out, "build"));
  EXPECT_EQ(sh("grep '[a-z]' lines", workspace), "own\nhost\nhost");
}

TEST_P(AnyEngine, AVerificationOfChangesTestsWhatApplyWouldWrite) {
  sh("seq 9 > lines", workspace);
  write(".cordon.yml", profile("[grep own lines, grep host lines]"));
  const std::string id = open_warm_with({"--mode", "scratch"});
  output_of("sed -i s/1/own/ lines", {"--in", id});
  sh("sed -i s/9/host/ lines", workspace);
  EXPECT_EQ(verdict_of({"--in", id})["status"].text(), "pass");
}

}  // namespace
}  // namespace cordon::test
