// Nobody's work is lost: containers die under a writer, and apply races saves and itself.
#include <fcntl.h>

#include <atomic>
#include <csignal>
#include <future>
#include <iostream>
#include <random>
#include <thread>

#include "base/host/environment.hpp"
#include "changes/store.hpp"
#include "soak/arguments.hpp"
#include "support/each_engine.hpp"

namespace cordon::test {
namespace {

using std::chrono::milliseconds;

/// As docs/changes.md states it.
constexpr auto stated_interval = 5s;
constexpr int raced_files = 100;

class WorkSoak : public EachEngine {
 protected:
  /// Each trial has a generator of its own, so the seed fixes it whichever thread it gets.
  static void run_trials(unsigned count, unsigned threads,
                         const std::function<void(unsigned, std::mt19937&)>& trial) {
    std::atomic<unsigned> next = 0;
    std::vector<std::future<void>> workers;
    while (workers.size() < threads) {
      workers.push_back(std::async(std::launch::async, [&] {
        for (unsigned number = 0; (number = next++) < count;) {
          SCOPED_TRACE(number);
          std::mt19937 random(number_after("--seed", 1) * 1'000'003 + number);
          trial(number, random);
        }
      }));
    }
    for (auto& worker : workers) worker.get();
  }

  /// A store for `folder` in which each file has become `text`, but the first is new and the second
  /// deleted.
  std::string changes_to(const fs::path& folder, const std::string& text) const {
    std::string id = host::new_id();
    const changes::Store store(root / "state/cordon/changes" / id);
    store.create({.workspace = folder, .is_copy = true});
    changes::Blobs blobs = store.blobs();
    const auto state_with = [&](const std::string& content) {
      blobs.begin();
      blobs.add(content);
      return changes::FileState{changes::FileState::Kind::file, blobs.finish()};
    };
    changes::ChangeSet set;
    for (int i = 0; i < raced_files; ++i)
      set.changes.push_back({name_of(i), state_with("old\n"), state_with(text)});
    set.changes[0].before = {};
    set.changes[1].after = {};
    store.set_changes(set, {});
    store.mark_as_final();
    return id;
  }

  static std::string name_of(std::size_t number) { return cat("f", 1000 + number); }

  fs::path new_checkout(unsigned number) const {
    fs::path folder = root / cat("checkout", number);
    for (int i = 1; i < raced_files; ++i) write_file(folder / name_of(i), "old\n");
    return folder;
  }
};
INSTANTIATE_TEST_SUITE_P(On, WorkSoak, testing::Values(engine_under_test()), name_of_engine);

/// Appending, overwriting, or writing another file and renaming that, as editors variously do.
void save(const fs::path& file, unsigned way) {
  const fs::path written = way == 2 ? fs::path(file).replace_filename("draft") : file;
  {
    const os::Fd opened(::open(
        written.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (way == 0 ? O_APPEND : O_TRUNC), 0644));
    os::write_all(opened.get(), "saved\n", "cannot save");
  }
  if (way == 2) fs::rename(written, file);
}

TEST_P(WorkSoak, NoEditOlderThanTheIntervalDiesWithItsContainer) {
  write("log", "");
  std::mutex mutex;
  milliseconds oldest_lost{};
  const unsigned count = number_after("--runs", 6);
  run_trials(count, 6, [&](unsigned number, std::mt19937& random) {
    const std::string job = cat("cordon.job=", host::new_id());
    const std::string id(trim(cordon({"open", "--mode", "scratch", "--label", job}).out));
    // It ends by itself, and says each edit after making it.
    const std::string script =
        "n=0; while [ $((n += 1)) -le 600 ]; do echo $n >> log; mkdir d$n; echo $n > d$n/f; "
        "echo $n; sleep 0.2; done";
    Running writer = start_cordon({"run", "--in", id, "-c", script});
    std::vector<os::Clock::time_point> made;
    for (auto edits = 1 + random() % 50; made.size() < edits; made.push_back(os::Clock::now()))
      writer.read_line();
    const std::string container = engine({"ps", "--quiet", "--filter", "label=" + job});
    const pid_t owner = owner_of(id);
    const auto killed = os::Clock::now();
    if (number % 2 == 0) run_program({engine_name(), "kill", container});
    if (number % 2 == 1) ::kill(owner, SIGKILL);
    writer.finish();
    const std::string patch = cordon({"diff", id}).out;
    for (std::size_t n = 1; n <= made.size(); ++n) {
      if (contains(patch, cat("b/d", n, "/f\n@@ -0,0 +1 @@\n+", n, '\n')) &&
          contains(patch.substr(std::min(patch.find("+++ b/log"), patch.size())),
                   cat("\n+", n, '\n')))
        continue;
      const auto age = std::chrono::duration_cast<milliseconds>(killed - made[n - 1]);
      EXPECT_LT(age, stated_interval) << "edit " << n << " was lost";
      const std::lock_guard lock(mutex);
      oldest_lost = std::max(oldest_lost, age);
    }
    cordon({"close", "--discard", id});
  });
  EXPECT_TRUE(eventually([] { return containers().empty(); }));
  std::cout << count << " kills; the oldest edit that was lost had " << oldest_lost.count()
            << " ms\n";
}

// Through `serve`, which is killed too. A checkpoint that was confirmed is whole afterwards.
TEST_P(WorkSoak, NoKillDamagesACheckpointOrLeavesAContainer) {
  write("count", "0\n");
  const unsigned count = number_after("--runs", 6);
  run_trials(count, 3, [&](unsigned number, std::mt19937& random) {
    Running server({cordon_path(), "serve"}, in_workspace(), os::make_pipe());
    const auto send = [&](const char* method, const document::Value& params) {
      server.write(document::serialize(document::object(
                       {{"jsonrpc", "2.0"}, {"id", 1}, {"method", method}, {"params", params}})) +
                   '\n');
    };
    const auto call = [&](const char* method, const document::Value& params) {
      send(method, params);
      return parse_json(server.read_line())["result"];
    };
    const std::string id =
        call("open", document::parse(R"({"options": {"mode": "scratch"}})"))["id"].text();
    const auto with = [&](const char* key, const std::string& value) {
      return document::object({{"sandbox", id}, {key, value}});
    };
    const unsigned confirmed = 1 + random() % 3;
    for (unsigned n = 1; n <= confirmed; ++n) {
      call("run",
           with("shell", cat("for f in count ~/count $(seq 50); do echo ", n, " > $f; done")));
      call("checkpoint", with("name", "last"));
    }
    const pid_t owner = owner_of(id);
    send("checkpoint", with("name", "other"));
    send("restore", with("name", "last"));
    send("open", document::object({{"options", document::object({{"from", id}})}}));
    std::this_thread::sleep_for(milliseconds(random() % 600));
    if (number % 2 == 1) ::kill(owner, SIGKILL);
    server.signal(SIGKILL);
    server.finish();
    const std::string fork(trim(cordon({"open", "--from", id + "@last"}).out));
    EXPECT_EQ(output_of("cat count ~/count $(seq 50) | uniq -c", {"--in", fork}),
              cat("52 ", confirmed));
    for (const std::string& one : {fork, id}) cordon({"close", "--discard", one});
  });
  // A kill during a start leaves its container to the next collection.
  EXPECT_TRUE(eventually(
      [this] { return cordon({"gc"}).status == 0 && containers().empty() && volumes().empty(); }));
}

TEST_P(WorkSoak, ApplyLosesNoSaveAndMixesWithNoOtherApply) {
  std::atomic<unsigned> conflicts = 0;
  const unsigned count = number_after("--runs", 48);
  run_trials(count, 2, [&](unsigned number, std::mt19937& random) {
    const fs::path folder = new_checkout(number);
    const std::string one = changes_to(folder, "one\n");
    const std::string other = changes_to(folder, "other\n");
    Running first = start_cordon({"apply", one});
    Running second = start_cordon({"apply", other});
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 60'000));
    // The files that are added and deleted get their share of the saves.
    const fs::path saved = folder / name_of(random() % (number % 4 == 0 ? 2 : raced_files));
    save(saved, random() % 3);
    const int wins = (first.finish().status == 0 ? 1 : 0) + (second.finish().status == 0 ? 1 : 0);
    EXPECT_TRUE(has(read_file(saved), "saved\n"));
    EXPECT_LE(wins, 1);
    conflicts += wins == 0 ? 1 : 0;
    std::set<std::string> contents;
    for (const auto& entry : fs::directory_iterator(folder)) {
      EXPECT_TRUE(entry.is_regular_file() && entry.path().filename().native().size() == 5)
          << entry.path();
      if (entry.path() != saved && entry.is_regular_file())
        contents.insert(read_file(entry.path()));
    }
    EXPECT_EQ(contents.size(), 1U);
    EXPECT_EQ(contents.contains("old\n"), wins == 0);
    for (const fs::path& done :
         {folder, root / "state/cordon/changes" / one, root / "state/cordon/changes" / other})
      fs::remove_all(done);
  });
  std::cout << count << " races; in " << conflicts << " the save came first\n";
}

}  // namespace
}  // namespace cordon::test
