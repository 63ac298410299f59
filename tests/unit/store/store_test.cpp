// What the store keeps, and what it lets go.
#include "store/store.hpp"
#include "unit/own_cache.hpp"

namespace cordon::test {
namespace {

class Stored : public OwnCache {
 protected:
  /// An entry of about 1 KiB that no run holds.
  static void put_used_before(const std::string& key, std::chrono::hours age) {
    const fs::path path = store::put(key, std::string(1000, 'x'), 1_GiB).path;
    fs::last_write_time(path, fs::last_write_time(path) - age);
  }
  static std::string keys() {
    std::set<std::string> all;
    for (const store::Listed& one : store::list()) all.insert(one.key);
    return join(all, " ");
  }
};

TEST_F(Stored, AnEntryIsWholeOrAbsent) {
  store::Writer().frames().add(1, protocol::Type::out, "abandoned");
  store::Writer writer;
  for (int i = 0; i < 3; ++i)
    writer.frames().add(1, protocol::Type::out, std::string(protocol::chunk_size, 'x'));
  EXPECT_EQ(keys(), "");
  writer.commit("a", "about a", 1_GiB);
  EXPECT_EQ(keys(), "a");
  const store::Entry found = store::find("a").value_or(store::Entry());
  ASSERT_EQ(found.description, "about a");
  EXPECT_GT(fs::file_size(found.path), 3 * protocol::chunk_size);
}

TEST_F(Stored, ADamagedEntryIsNotFoundAndCanBeWrittenAgain) {
  const fs::path path = store::put("a", "about a", 1_GiB).path;
  const std::string whole = read_file(path);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    for (const std::string& damaged : {changed, whole.substr(0, at)}) {
      write_file(path, damaged);
      EXPECT_FALSE(store::find("a")) << at;
    }
  }
  EXPECT_TRUE(store::has("a"));
  store::put("a", "about a", 1_GiB);
  EXPECT_TRUE(store::find("a"));
}

TEST_F(Stored, WhatWasUsedLeastRecentlyGoesFirst) {
  put_used_before("used", 4h);
  put_used_before("peeked", 3h);
  put_used_before("recent", 2h);
  store::find("used");
  store::find("peeked", store::Counts::not_as_use);
  store::put("new", "", {2500});
  EXPECT_EQ(keys(), "new recent used");
}

TEST_F(Stored, SharedCopiesGetHalfOfTheRoomHoweverFullTheStoreIs) {
  put_used_before("oldest", 5h);
  put_used_before("older", 4h);
  put_used_before("old", 3h);
  put_used_before("shared-a", 2h);
  put_used_before("shared-b", 1h);
  store::put("new", "", {3600});
  EXPECT_EQ(keys(), "new old older shared-b");
}

TEST_F(Stored, AnEntryThatARunHoldsStaysOverTheLimit) {
  put_used_before("held", 2h);
  put_used_before("idle", 1h);
  auto held = store::find("held", store::Counts::not_as_use);
  store::put("a", "", {1});
  EXPECT_EQ(keys(), "a held");
  held.reset();
  store::put("b", "", {1});
  EXPECT_EQ(keys(), "b");
}

TEST_F(Stored, PutWritesOnlyWhatDiffers) {
  const fs::path path = store::put("a", "one", 1_GiB).path;
  fs::create_hard_link(path, root / "first");
  store::put("a", "one", 1_GiB);
  EXPECT_TRUE(fs::equivalent(path, root / "first"));
  store::put("a", "two", 1_GiB);
  EXPECT_EQ(store::find("a").value_or(store::Entry()).description, "two");
  EXPECT_TRUE(has(read_file(root / "first"), "one"));
}

TEST_F(Stored, AFolderWithAChangedFileIsRemoved) {
  const auto fill = [](const fs::path& in) {
    write_file(in / "b/c", "whole");
    return "";
  };
  const fs::path files = store::folder("a", fill, 1_GiB).path;
  EXPECT_FALSE(store::remove_if_damaged(files));
  write_file(files / "b/c", "cut");
  EXPECT_TRUE(store::remove_if_damaged(files));
  EXPECT_EQ(keys(), "");
}

TEST_F(Stored, AFolderIsFilledOnceAndCountsWithItsFiles) {
  const auto fail = [](const fs::path& folder) -> std::string {
    write_file(folder / "half", "");
    throw std::runtime_error("cannot fill it");
  };
  EXPECT_THROW(store::folder("a", fail, 1_GiB), std::runtime_error);
  EXPECT_EQ(keys(), "");
  const auto fill = [](const fs::path& in) {
    write_file(in / "b/c", std::string(99'999, 'x'));
    return "about";
  };
  store::folder("a", fill, 1_GiB);
  EXPECT_TRUE(fs::exists(store::folder("a", fail, 1_GiB).path / "b/c"));
  EXPECT_EQ(store::find("a").value_or(store::Entry()).description, "about");
  store::put("b", "", {90'000});
  EXPECT_EQ(keys(), "b");
}

TEST_F(Stored, AKeyNamesNothingOutsideTheStore) {
  const fs::path outside = store::put("a", "", 1_GiB).path.parent_path() / "../outside";
  write_file(outside, "");
  EXPECT_FALSE(store::has("../outside"));
  store::remove("../outside");
  EXPECT_TRUE(fs::exists(outside));
}

}  // namespace
}  // namespace cordon::test
