#include "changes/tracker.hpp"

#include <algorithm>

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/host_state.hpp"
#include "git/command.hpp"
#include "store/store.hpp"

namespace cordon::changes {
namespace {

constexpr Bytes most_bytes = 1_GiB;
constexpr std::size_t most_warnings = 20;

/// Empty if one of them may have changed without showing it.
std::string stamp_of(const std::vector<Found>& files) {
  Hasher hasher;
  for (const Found& file : files) {
    if (below_git(file.path) == "index") continue;
    if (file.stamp.empty()) return "";
    hasher.add(file.path + file.stamp);
  }
  return hasher.finish();
}

/// Runs a part of a look, and returns why that failed. The other parts go on.
std::optional<std::string> problem_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  }
  return std::nullopt;
}

}  // namespace

/// One look's changes, as far as their files have come.
class Tracker::Comparison {
 public:
  Comparison(const Tracker& tracker, const Listing& listing)
      : tracker_(tracker),
        listing_(listing),
        guard_(tracker.about_),
        before_(tracker.store_.changes()) {}

  /// False for a file that may not come back.
  bool add(const Found& file) {
    const std::string why =
        guard_.why_not(tracker_.about_.workspace / file.path, FileState::Kind::file);
    if (why.empty() || tracker_.sent_.contains(file.path)) {
      files_.push_back(&file);
      return true;
    }
    refused_[file.path] = why;
    return false;
  }
  void note_unknown(const std::string& path, std::string why) { unknown_[path] = std::move(why); }
  void note_repository(const std::string& folder) {
    const auto is_in_it = [&](const Found* file) { return is_within(file->path, folder); };
    if (any_of(files_, is_in_it))
      refused_[folder + "/.git"] = "is a new repository, of which only the files come back";
  }

  std::set<std::string> moved;

  ChangeSet compare() const {
    auto unknown = unknown_;
    auto refused = refused_;
    std::map<std::string, Change> changes;
    const auto note = [&](const std::string& path, const FileState& after) {
      const auto sent = tracker_.sent_.find(path);
      const FileState before = sent == tracker_.sent_.end() ? FileState() : sent->second.state;
      if (after == before) return;
      const std::string why = guard_.why_not(tracker_.about_.workspace / path, after.kind);
      if (why.empty()) changes[path] = {path, before, after};
      if (!why.empty()) refused[path] = why;
    };
    for (const Found* file : files_) {
      const FileState* state = tracker_.kept_.state_of(file->path);
      if (state != nullptr) note(file->path, *state);
      if (state == nullptr) unknown[file->path] = tracker_.kept_.why_not(file->path);
    }
    // Half of a move would be a loss.
    const bool lacks_a_moved_file =
        any_of(moved, [&](const auto& path) { return !changes.contains(path); });
    for (const std::string& path : listing_.deleted) {
      if (lacks_a_moved_file) unknown[path] = "may have been moved to a path that is left out";
      if (!lacks_a_moved_file) note(path, {});
    }
    for (const Change& change : before_.changes) {
      const bool is_moved_away = lacks_a_moved_file && change.after.kind == FileState::Kind::none;
      for (fs::path path = change.path; !is_moved_away; path = path.parent_path()) {
        if (unknown.contains(path)) changes.emplace(change.path, change);
        if (path.empty()) break;
      }
    }
    return as_set(changes, unknown, refused);
  }

 private:
  using Reasons = std::map<std::string, std::string>;

  static ChangeSet as_set(const std::map<std::string, Change>& changes, const Reasons& unknown,
                          const Reasons& refused) {
    ChangeSet set;
    for (const auto& entry : changes) set.changes.push_back(entry.second);
    for (const auto& entry : unknown) set.unknown.push_back(entry.first);
    for (const Reasons* reasons : {&unknown, &refused}) {
      for (const auto& [path, why] : *reasons) {
        if (set.warnings.size() == most_warnings) break;
        set.warnings.push_back(cat(
            quote(path.empty() ? "." : path),
            changes.contains(path) ? " is kept as it was earlier: now it " : " is left out: it ",
            why));
      }
    }
    if (const std::size_t all = unknown.size() + refused.size(); all > most_warnings)
      set.warnings.push_back(cat(all - most_warnings, " more paths are left out"));
    return set;
  }

  const Tracker& tracker_;
  const Listing& listing_;
  Guard guard_;
  ChangeSet before_;
  std::vector<const Found*> files_;
  Reasons unknown_;
  Reasons refused_;
};

Tracker::Tracker(sandbox::Session& session, workspace::Manifest& manifest, Store store, bool lasts)
    : session_(session),
      run_(sandbox::file_runner(session)),
      manifest_(manifest),
      store_(std::move(store)),
      lasts_(lasts),
      about_(store_.about()),
      kept_(run_, store_.blobs().folder(), sent_),
      helpers_(run_, helpers_folder_.get(), sent_),
      new_files_(about_, sent_, manifest.ignore_rules(), helpers_) {}

void Tracker::note_sent(const workspace::Manifest::Entry& entry) {
  sent_[entry.path] = {entry.state, entry.size, entry.modified_s};
  if (entry.state.kind == FileState::Kind::none) sent_.erase(entry.path);
}

Tracker::Base::Base(Tracker& tracker, const std::stop_token& stop)
    : tracker_(tracker), lock_(tracker.store_.lock(stop)) {
  if (!tracker.has_read_manifest_)
    tracker.manifest_.for_each(
        [&](workspace::Manifest::Entry& entry) { tracker.note_sent(entry); });
  tracker.has_read_manifest_ = true;
}

void Tracker::Base::seek_contents(const std::vector<std::string>& paths,
                                  const std::stop_token& stop) {
  ChangeSet set{mapped(paths, [this](const std::string& path) {
    return Change{path, files().at(path).state};
  })};
  tracker_.kept_.measure_room();
  tracker_.keep_old_content(set, stop);
}

void Tracker::Base::replace(const std::vector<workspace::Manifest::Entry>& entries,
                            const git::IgnoreRules& rules) {
  tracker_.manifest_.replace(entries, rules);
  tracker_.new_files_.set_rules(rules);
  for (const workspace::Manifest::Entry& entry : entries) {
    tracker_.note_sent(entry);
    tracker_.sought_.erase(entry.path);
  }
}

// In the order of what would be missed most: small edits, small new files, commits, large files.
Tracker::Seen Tracker::look(Look kind, const std::stop_token& stop) {
  const Base base(*this, stop);
  const auto began = os::Clock::now();
  Listing listing = list_copy(run_, about_, sent_, kind == Look::routine, stop);
  std::vector<std::string> vanished;
  if (!listing.deleted.empty() && !session_.has_whole_copy()) vanished.swap(listing.deleted);
  if (fs::space(store_.folder()).available < largest_small_file) store_.release_room();
  kept_.begin(most_bytes, kind == Look::asked);
  helpers_.begin(most_bytes, false);
  Comparison comparison(*this, listing);
  for (const std::string& path : vanished)
    comparison.note_unknown(path, "may have gone with Cordon's cache, which was emptied");
  std::vector<const Found*> large;
  const auto fetch_small = [&](std::vector<const Found*> files) {
    std::erase_if(files, [&](const Found* file) { return !comparison.add(*file); });
    const auto first_large = std::partition(files.begin(), files.end(), [](const Found* file) {
      return file->size <= largest_small_file;
    });
    large.insert(large.end(), first_large, files.end());
    kept_.fetch({files.begin(), first_large}, stop);
  };
  fetch_small(mapped(listing.touched, [](const Found& file) { return &file; }));

  NewFiles::Chosen chosen;
  if (const auto problem = problem_of([&] { chosen = new_files_.choose(listing, stop); })) {
    chosen.closed = listing.closed;
    for (const Found& file : listing.added) {
      comparison.note_unknown(file.path, "could not be looked at: " + *problem);
      chosen.moved.insert(file.path);
    }
  }
  for (const std::string& folder : chosen.closed)
    comparison.note_unknown(folder, "cannot be listed to its end");
  comparison.moved = chosen.moved;
  fetch_small(chosen.files);
  if (lasts_) collect_all_commits(listing, comparison, stop);

  Seen seen{.is_watched = listing.is_watched, .effort = os::Clock::now() - began};
  std::erase_if(large, [&](const Found* file) {
    constexpr std::uint64_t takes_a_while = 16U << 20U;
    const bool waits =
        !kept_.is_at_rest(*file) && kind == Look::routine && file->size > takes_a_while;
    seen.has_more = seen.has_more || waits;
    if (waits) kept_.put_off(file->path);
    return waits;
  });
  // A sandbox that goes away now must not take the small files with it.
  const auto problem = problem_of([&] { kept_.fetch(large, stop); });
  ChangeSet set = comparison.compare();
  keep_old_content(set, stop);
  if (commits_.contains("")) commits_[""].restored = find_restored(listing, set);
  store_.set_changes(set, commits_);
  helpers_.remove_unused_blobs();
  seen.has_more = seen.has_more || problem;
  return seen;
}

void Tracker::collect_all_commits(const Listing& listing, Comparison& comparison,
                                  const std::stop_token& stop) {
  for (const auto& [folder, files] : listing.git) {
    // The files of a repository that was cloned inside come back, but not its history.
    if (!folder.empty() && !host_repository(about_, folder)) {
      comparison.note_repository(folder);
      continue;
    }
    const std::string stamp = stamp_of(files);
    if (!stamp.empty() && git_stamps_[folder] == stamp) continue;
    const auto problem = problem_of([&, &at = folder, &its = files] {
      const Commits before = commits_.contains(at) ? commits_[at] : Commits();
      Commits now = collect_commits(about_, at, its, before, kept_, helpers_, committed_, stop);
      commits_[at] = std::move(now);
      git_stamps_[at] = stamp;
    });
    if (problem)
      comparison.note_unknown(child_path(folder, ".git"),
                              "may have commits that were not kept: " + *problem);
  }
}

std::vector<Change> Tracker::find_restored(const Listing& listing, const ChangeSet& set) const {
  if (committed_.empty() || !set.unknown.empty()) return {};
  std::set<std::string_view> others;
  for (const Change& change : set.changes) others.insert(change.path);
  for (const Found& file : listing.added) others.insert(file.path);
  const Guard guard(about_);
  std::vector<Change> restored;
  for (const std::string& path : committed_) {
    const auto below = others.lower_bound(path + '/');
    const FileState* state = kept_.state_of(path);
    if (others.contains(path) || (below != others.end() && is_within(*below, path)) ||
        (sent_.contains(path) && (state == nullptr || !kept_.blobs().has(state->id))) ||
        !guard.why_not(about_.workspace / path, FileState::Kind::file).empty())
      continue;
    restored.emplace_back().path = path;
    if (sent_.contains(path)) restored.back().before = restored.back().after = *state;
  }
  return restored;
}

/// From the manifest, a checkpoint, the host's file, or git: whichever still has it.
void Tracker::keep_old_content(ChangeSet& set, const std::stop_token& stop) {
  Blobs blobs = store_.blobs();
  std::map<std::string_view, Change*> wanted;
  for (Change& change : set.changes) {
    if (change.before.kind != FileState::Kind::none && !blobs.has(change.before.id) &&
        !sought_.contains(change.path))
      wanted[change.path] = &change;
  }
  if (wanted.empty()) return;
  const auto repository = git::open_enclosing(about_.workspace);
  const auto seek = [&](const workspace::Manifest::Entry& entry, FileState& before) {
    if (entry.content) {
      blobs.begin();
      blobs.add(*entry.content);
      blobs.finish();
      return;
    }
    if (const Blobs kept(store::CheckpointFolder().contents()); kept.has(before.id)) {
      os::Beneath contents(kept.folder());
      if (state_on_host(contents, before.id, &blobs).id == before.id) return;
    }
    os::Beneath tree(about_.workspace);
    const auto status = tree.status(entry.path);
    if (status && static_cast<std::uint64_t>(status->st_size) == entry.size) {
      const std::string id = state_on_host(tree, entry.path, &blobs).id;
      // A sparse file has no hash, so its size and time must do.
      if (before.id.empty() && os::modified(*status).tv_sec == entry.modified_s)
        sent_[entry.path].state.id = before.id = id;
      if (id == before.id) return;
    }
    if (!repository) return;
    // In the index, or in the commit that the checkout was at then.
    for (const std::string& where : {std::string(), cat("HEAD@{", manifest_.sent_at(), '}')}) {
      host::Command show =
          git::command(*repository, {"cat-file", "blob", cat(where, ":./", entry.path)});
      show.cwd = about_.workspace;
      blobs.begin();
      host::capture(show, {.stop = stop, .on_out = [&](auto bytes) { blobs.add(bytes); }});
      if (blobs.finish() == before.id) return;
    }
  };
  manifest_.for_each([&](workspace::Manifest::Entry& entry) {
    const auto change = wanted.find(entry.path);
    if (change == wanted.end() ||
        (!entry.state.id.empty() && entry.state != change->second->before) ||
        entry.size > most_bytes.count || !kept_.take_room(entry.size))
      return;
    if (problem_of([&] { seek(entry, change->second->before); })) blobs.abandon();
    if (!blobs.has(change->second->before.id)) sought_.insert(entry.path);
  });
  std::erase_if(set.changes, [](const Change& change) { return change.before == change.after; });
}

}  // namespace cordon::changes
