// Listing what is in the background, and removing what is left of it.
#include <set>

#include "backend/argv.hpp"
#include "backend/container.hpp"
#include "backend/replies.hpp"
#include "cordon/background.hpp"
#include "host/environment.hpp"
#include "host/files.hpp"
#include "host/log.hpp"
#include "journal/entry.hpp"
#include "policy/validate.hpp"
#include "text/strings.hpp"

namespace cordon {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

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

/// The run ids of the containers and volumes that a dead process of this user's owned.
std::set<std::string> orphans(const backend::EngineFacts& engine, const std::stop_token& stop) {
  std::set<std::string> ids;
  for (const auto what : {backend::Listed::containers, backend::Listed::volumes}) {
    const auto listed = backend::ask(engine, backend::list_arguments(engine, what), {.stop = stop});
    if (!listed.ok()) throw backend::engine_fault(engine.program, listed);
    for (const backend::Marked& found : backend::parse_list(listed.out)) {
      // An image passes its labels on, so a container is Cordon's only if its name agrees.
      const bool is_own =
          what == backend::Listed::volumes || found.name == backend::container_name(found.run_id);
      if (is_own && host::is_dead_process_of_this_user(found.owner)) ids.insert(found.run_id);
    }
  }
  return ids;
}

void collect_containers(const backend::EngineFacts& engine, Collected& collected,
                        const std::stop_token& stop) {
  for (const std::string& id : orphans(engine, stop)) {
    if (backend::force_remove(engine, id) == Cleanup::confirmed) {
      collected.containers.push_back(backend::container_name(id));
    } else {
      collected.warnings.push_back(
          cat(engine.name(), " did not remove ", backend::container_name(id)));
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
    host::TemporaryPath::sweep();
    for (const std::string& name : backend::engine_candidates(policy.engine)) {
      try {
        collect_containers(backend::probe_engine(name, stop), collected, stop);
      } catch (const Refusal& refusal) {
        if (policy.engine != "auto") throw;
        if (refusal.reason().code != Code::engine_missing)
          collected.warnings.emplace_back(refusal.what());
      }
    }
    return collected;
  });
}

}  // namespace cordon
