#include "changes/update.hpp"

#include <fcntl.h>

#include <ctime>

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/host_commits.hpp"
#include "changes/merge.hpp"
#include "workspace/scratch.hpp"

namespace cordon::changes {
namespace {

using HostFiles = std::map<std::string, workspace::Manifest::Entry>;

/// Those of the host's files that differ from `sent`, as a new copy would get them: without what is
/// hidden, and without credentials. `blobs` gets their contents.
HostFiles newer_on_host(const policy::Plan& plan, const SentFiles& sent, Blobs blobs,
                        git::IgnoreRules& rules, const std::stop_token& stop) {
  const workspace::ScratchCopy copy(plan, stop, workspace::ScratchCopy::Part::without_packages);
  const auto go_through = [&](workspace::Manifest* manifest, const auto& take) {
    protocol::Outbox outbox;
    copy.send(
        outbox,
        [&] {
          if (stop.stop_requested()) throw Interrupted();
          std::string_view frames = outbox.pending();
          while (const auto frame = protocol::take_frame(frames)) take(*frame);
          outbox.consume(outbox.pending().size());
        },
        manifest);
  };
  const auto manifest = copy.new_manifest(plan, stop);
  go_through(manifest.get(), [](const protocol::Frame&) {});
  rules = manifest->ignore_rules();
  HostFiles newer;
  for (const auto& file : sent) newer[file.first].path = file.first;
  manifest->for_each([&](workspace::Manifest::Entry& entry) {
    const auto was = sent.find(entry.path);
    // A sparse file has no hash.
    const bool is_same = was != sent.end() &&
                         (entry.state.id.empty() ? entry.size == was->second.size &&
                                                       entry.modified_s == was->second.modified_s
                                                 : entry.state == was->second.state);
    is_same ? void(newer.erase(entry.path)) : void(newer[entry.path] = entry);
  });

  // One that the host still has is only ignored now.
  os::Beneath tree(plan.policy.workspace);
  std::erase_if(newer, [&](const auto& entry) {
    const auto status =
        entry.second.state.kind == FileState::Kind::none ? tree.status(entry.first) : std::nullopt;
    return status && !S_ISDIR(status->st_mode);
  });
  std::set<std::string> absent;
  for (const auto& [path, entry] : newer) {
    if (entry.state.kind != FileState::Kind::none) absent.insert(path);
  }
  if (absent.empty()) return newer;
  workspace::Manifest::Entry* current = nullptr;
  go_through(nullptr, [&](const protocol::Frame& frame) {
    if (frame.type == protocol::Type::tree_data)
      return current != nullptr ? blobs.add(frame.payload) : void();
    const auto entry = frame.type == protocol::Type::tree_end ? protocol::TreeEntry()
                                                              : frame.as<protocol::TreeEntry>();
    if (entry.kind == protocol::TreeEntry::Kind::hole) {
      const std::string zeros(protocol::chunk_size, '\0');
      for (std::uint64_t at = 0; current != nullptr && at < entry.hole_size; at += zeros.size())
        blobs.add(std::string_view(zeros).substr(0, entry.hole_size - at));
      return;
    }
    if (current != nullptr) {
      const std::string id = blobs.finish();
      if (std::exchange(current->state.id, id) != id) current->content.reset();
    }
    const bool is_wanted =
        entry.kind != protocol::TreeEntry::Kind::folder && absent.erase(entry.path) > 0;
    current = is_wanted ? &newer[entry.path] : nullptr;
    if (current == nullptr) return;
    current->state.kind = FileState::kind_of(entry);
    blobs.begin();
    blobs.add(entry.link_target);
  });
  for (const std::string& path : absent) newer.erase(path);
  return newer;
}

/// With today's time, so that what was built from them counts as older.
void write_into_copy(sandbox::Session& session, const std::map<std::string, FileState>& files,
                     const Blobs& blobs, const std::stop_token& stop) {
  const auto produce = [&](protocol::Outbox& outbox, protocol::TreeSender& sender) {
    for (const auto& [path, state] : files) {
      if (state.kind != FileState::Kind::none) continue;
      // Its folders go too, if that leaves them empty.
      for (std::string gone = path; !gone.empty(); gone = folder_of(gone))
        outbox.add(protocol::Removal{gone});
    }
    struct stat status {};
    os::set_modified(status, {0, UTIME_NOW});
    for (const auto& [path, state] : files) {
      if (state.kind == FileState::Kind::none) continue;
      const fs::path blob = blobs.path(state.id);
      status.st_mode = state.kind == FileState::Kind::executable ? 0755 : 0644;
      status.st_size = static_cast<off_t>(fs::file_size(blob));
      state.kind == FileState::Kind::link
          ? sender.link(path, status, host::read_file(blob, 4096))
          : sender.file(path, status, os::open_file(blob, O_RDONLY, "cannot read a change").get());
    }
  };
  sandbox::put_files(sandbox::file_runner(session), produce, stop);
}

/// The copy has work where the host now has a file above it, or a file where the host has a folder.
bool is_in_the_way(const std::map<std::string, Change>& own, const std::string& path) {
  const auto is_there = [](const auto& entry) {
    return entry.second.after.kind != FileState::Kind::none;
  };
  for (std::string above = folder_of(path); !above.empty(); above = folder_of(above)) {
    if (const auto found = own.find(above); found != own.end() && is_there(*found)) return true;
  }
  return std::any_of(own.lower_bound(path + '/'), own.lower_bound(path + '0'), is_there);
}

Applied take_in(sandbox::Session& session, Tracker::Base& base, const Store& store,
                const std::stop_token& stop) {
  const ChangeSet set = store.changes();
  std::map<std::string, Change> applied = store.applied();
  std::map<std::string, Change> own;
  for (const Change& change : store.wanted()) own[change.path] = change;
  Applied done;
  std::map<std::string, FileState> due;
  std::vector<workspace::Manifest::Entry> taken;
  // Ignored files are no changes, and are somebody's all the same.
  std::map<std::string, Change> ignored;
  for (const Found& file :
       list_copy(sandbox::file_runner(session), store.about(), base.files(), false, stop).added) {
    if (!own.contains(file.path)) ignored[file.path].after.kind = FileState::Kind::file;
  }
  git::IgnoreRules rules;
  for (auto& [path, entry] :
       newer_on_host(session.plan(), base.files(), store.blobs(), rules, stop)) {
    if (any_of(set.unknown, [&, &at = path](const std::string& top) { return is_in(at, top); })) {
      done.withheld.push_back(path);
      done.warnings.push_back(
          cat(quote(path), " is not updated: what the copy has there is not known"));
      continue;
    }
    const auto change = own.find(path);
    const auto last = applied.find(path);
    const bool was_applied = change != own.end() && last != applied.end();
    if (entry.state.kind != FileState::Kind::none &&
        (is_in_the_way(own, path) || is_in_the_way(ignored, path) || ignored.contains(path))) {
      done.conflicts.push_back(path);
      continue;
    }
    if (change == own.end() || (was_applied && last->second.after == change->second.after &&
                                entry.state != last->second.after)) {
      due[path] = entry.state;
    } else if (change->second.after != entry.state &&
               !(was_applied && last->second.after == entry.state)) {
      const auto both = merge(change->second, entry.state, applied, store.blobs(), stop);
      if (!both || !both->conflicts.empty()) done.conflicts.push_back(path);
      if (!both) continue;
      append(done.lines, both->conflicts);
      if (both->conflicts.empty()) done.merged.push_back(path);
      due[path] = both->state;
    }
    // The copy's file may be untouched, and differ all the same.
    if (change != own.end()) entry.modified_s = -1;
    applied.erase(path);
    taken.push_back(std::move(entry));
  }
  write_into_copy(session, due, store.blobs(), stop);
  base.replace(taken, rules);
  store.set_applied(applied);
  done.written = mapped(due, [](const auto& entry) { return entry.first; });
  return done;
}

}  // namespace

Applied update(sandbox::Session& session, Tracker& tracker, const Store& store,
               const std::stop_token& stop) {
  const fs::path& workspace = session.plan().policy.workspace;
  if (std::error_code gone; fs::is_empty(workspace, gone) || gone)
    throw Refusal(Code::invalid_request,
                  cat("the workspace ", quote(workspace.native()), " is empty, or no longer there"),
                  "put the checkout back there");
  tracker.look(Look::asked, stop);
  std::optional<Tracker::Base> base(std::in_place, tracker, stop);
  Applied done = take_in(session, *base, store, stop);
  base.reset();
  append(done.warnings, follow_hosts_head(session, stop));
  tracker.look(Look::asked, stop);
  return done;
}

}  // namespace cordon::changes
