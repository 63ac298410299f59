#include "checkpoints/storage.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

class StoredCheckpoint : public Fixture {
 protected:
  StoredCheckpoint() {
    ::setenv("XDG_CACHE_HOME", (root / "cache").c_str(), 1);
    fs::copy(CORDON_SOURCE_DIR "/tests/golden/checkpoint-1", root, fs::copy_options::recursive);
  }

  const changes::Store kept{root / "state/cordon/changes/00000000000000d1"};
};

TEST_F(StoredCheckpoint, OfFormatOneOpensWhole) {
  const checkpoints::Contents contents;
  const checkpoints::Checkpoint first = checkpoints::Names(kept).load("first", contents);
  std::string files;
  for (const checkpoints::File& file : first.files) {
    if (file.link_target.empty() && file.content.empty()) continue;
    files += cat(file.path, ' ', file.mode, ' ', file.link_target);
    if (!file.content.empty())
      contents.read(file.content, [&](std::string_view bytes) { files += bytes; });
  }
  EXPECT_EQ(files, "/home/cordon/note 420 note\nedited 420 new\nkept 420 kept\nlink 511 kept");
  EXPECT_TRUE(first.summary.is_whole);
  EXPECT_TRUE(has_item(mapped(first.originals, &checkpoints::Original::path), "gone"));

  const changes::Origin origin = kept.origin();
  const Policy& policy = origin.policy;
  EXPECT_EQ(cat(origin.image, ' ', origin.variables.at(0), ' ', policy.allow_read.at(0), ' ',
                policy.mounts.at(0).target, ' ', policy.publish.at(0).port, ' ',
                policy.limits.memory.count),
            "localhost/cordon-test-busybox TOKEN example.org /misc 80 1073741824");
}

TEST_F(StoredCheckpoint, OfALaterFormatIsRefused) {
  const fs::path head =
      root / "cache/cordon/store/checkpoints.1/sandboxes/00000000000000d1/heads/first";
  write_file(head, replace_all(read_file(head), "checkpoint 1", "checkpoint 2"));
  EXPECT_TRUE(
      has(refusal_of([&] { checkpoints::Names(kept).summary("first"); }), "its format is unknown"));
}

TEST_F(StoredCheckpoint, KeepsWhatItNeedsFromBeingEvicted) {
  store::put("layer-a", "needed", 1_GiB);
  store::put("layer-b", "other", 1_GiB);
  checkpoints::Names(kept).note_needs({"layer-a"});
  store::put("layer-c", "new", Bytes{1});
  EXPECT_TRUE(store::has("layer-a"));
  EXPECT_FALSE(store::has("layer-b"));
  EXPECT_EQ(checkpoints::Names(kept).load("first", checkpoints::Contents()).find("kept")->size, 5U);
}

}  // namespace
}  // namespace cordon::test
