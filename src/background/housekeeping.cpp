// Listing what is in the background, and removing what is left of it.
#include "backend/leftovers.hpp"
#include "background/client.hpp"
#include "background/journal/entry.hpp"
#include "background/pool/server.hpp"
#include "base/host/files.hpp"
#include "base/host/log.hpp"
#include "base/text/strings.hpp"
#include "changes/store.hpp"
#include "checkpoints/storage.hpp"
#include "cordon/background.hpp"
#include "policy/validate.hpp"

namespace cordon {
namespace {

/// Since the last write to the folder or to a file in it.
std::chrono::milliseconds age_of(const fs::path& folder) {
  std::error_code gone;
  auto newest = fs::last_write_time(folder, gone);
  for (const auto& file : fs::directory_iterator(folder, gone))
    newest = std::max(newest, file.last_write_time(gone));
  return gone ? 0ms
              : std::chrono::duration_cast<std::chrono::milliseconds>(
                    fs::file_time_type::clock::now() - newest);
}

bool is_garbage(const std::string& id, std::chrono::milliseconds age) {
  const fs::path folder = journal::entries_folder() / id;
  if (journal::open_control(folder)) return false;
  // Its owner may be making it right now.
  if (!fs::exists(folder / journal::names::meta)) return age_of(folder) > 1h;
  return journal::Entry(id).meta().kind == journal::Kind::sandbox || age_of(folder) >= age;
}

void collect_kept_changes(std::chrono::milliseconds age, Collected& collected) {
  for (const std::string& id : journal::all_ids(journal::changes_folder())) {
    const fs::path folder = journal::changes_folder() / id;
    if (journal::open_control(journal::entries_folder() / id)) continue;
    const auto has_work = guarded([&] { return changes::Store(folder).has_work(); });
    const bool is_wanted =
        !has_work || *has_work || !checkpoints::Names(changes::Store(folder)).names().empty();
    if (is_wanted && age_of(folder) < age) continue;
    if (fs::remove_all(folder) > 0 && is_wanted) collected.journals.push_back(id);
  }
}

void count_changes(std::vector<BackgroundEntry>& listed) {
  const auto has_copy = [](const BackgroundEntry& entry) {
    return entry.kind == journal::Kind::sandbox && entry.sandbox.mode == Mode::scratch;
  };
  std::vector<std::string> open;
  for (const BackgroundEntry& entry : listed) {
    if (has_copy(entry) && !entry.ending) open.push_back(entry.id);
  }
  background::glance_at(open);
  for (BackgroundEntry& entry : listed) {
    const changes::Store store = background::store_of(entry.id);
    if (!has_copy(entry)) continue;
    succeeds([&] { entry.changed_files = store.changes().changes.size(); });
    entry.checkpoints = checkpoints::Names(store).names();
  }
}

void collect_sandboxes(backend::Backend& holder, Collected& collected) {
  for (const backend::Leftover& found : backend::remove_leftovers(holder)) {
    if (found.cleanup == Cleanup::confirmed) {
      collected.containers.push_back(found.name);
    } else {
      collected.warnings.push_back("the engine did not remove " + found.name);
    }
  }
}

}  // namespace

Expected<std::vector<BackgroundEntry>> list_background() {
  return guarded([] {
    std::vector<BackgroundEntry> listed;
    for (const std::string& id : journal::all_ids()) {
      try {
        const journal::Entry entry(id);
        const journal::Meta& meta = entry.meta();
        BackgroundEntry item{id,        meta.kind,           meta.started, meta.workspace,
                             meta.argv, meta.if_lost.sandbox};
        item.warm_id = meta.warm_id;
        item.name = journal::name_of(id);
        item.labels = meta.labels;
        if (entry.has_ended()) {
          const Result result = entry.result();
          item.sandbox = result.sandbox;
          item.ending = result.ending;
        }
        listed.push_back(std::move(item));
      } catch (const Refusal& unreadable) {
        if (fs::exists(journal::entries_folder() / id / journal::names::meta))
          log::warn(unreadable.what());
      }
    }
    count_changes(listed);
    std::sort(listed.begin(), listed.end(),
              [](const auto& a, const auto& b) { return a.started < b.started; });
    return listed;
  });
}

Expected<Collected> collect_garbage(const Policy& policy, std::chrono::milliseconds age,
                                    const std::stop_token& stop) {
  return guarded([&] {
    policy::validate(policy);
    Collected collected;
    for (const std::string& id : journal::all_ids()) {
      try {
        if (is_garbage(id, age) && fs::remove_all(journal::entries_folder() / id) > 0)
          collected.journals.push_back(id);
      } catch (const Refusal& unreadable) {
        collected.warnings.push_back(cat("kept: ", unreadable.what()));
      }
    }
    collect_kept_changes(age, collected);
    checkpoints::Names::sweep(checkpoints::Names::Sweep::now);
    host::TemporaryPath::sweep();
    pool::remove_dead_folders();
    fs::remove_all(journal::losses_folder());
    for (const auto& holder : backend::all_usable(policy, collected.warnings, stop)) {
      try {
        collect_sandboxes(*holder, collected);
      } catch (const Refusal& refusal) {
        if (policy.engine != "auto") throw;
        collected.warnings.emplace_back(refusal.what());
      }
    }
    return collected;
  });
}

}  // namespace cordon
