// Which changes go into the host's tree, and which are in conflict with it.
#include "base/text/spelling.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/access.hpp"
#include "changes/guard.hpp"
#include "changes/host_state.hpp"
#include "changes/install.hpp"
#include "changes/merge.hpp"

namespace cordon::changes {
namespace {

void withhold(std::vector<Change>& changes, Guard guard, const fs::path& workspace,
              const Blobs& blobs, const std::vector<std::string>& named, Applied& applied) {
  std::vector<std::pair<fs::path, std::string>> links;
  for (const Change& change : changes) {
    if (change.after.kind == FileState::Kind::link)
      links.emplace_back(workspace / change.path,
                         host::read_file(blobs.path(change.after.id), 4096));
  }
  // Only a link that is named gets written, so each round can add only what another name leads to.
  for (std::size_t round = 0; round < std::min<std::size_t>(named.size() + 1, 40); ++round) {
    for (const auto& [path, target] : links) guard.note_new_link(path, target);
  }
  std::erase_if(changes, [&](const Change& change) {
    std::string why = guard.why_not(workspace / change.path, change.after.kind);
    if (why.empty() && guard.is_config(workspace / change.path) && !has_item(named, change.path))
      why = "is the project's config, which is applied only when a person names its path";
    if (why.empty()) return false;
    applied.withheld.push_back(change.path);
    applied.warnings.push_back(cat(quote(change.path), " is not applied: it ", why));
    return true;
  });
}

/// Whether anything stays in the way of a new file or link, once `deleted` has gone.
bool is_blocked(os::Beneath& tree, const std::string& path, const std::set<std::string>& deleted) {
  for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    const auto status = tree.status(path.substr(0, end));
    if (!status) return false;
    if (!S_ISDIR(status->st_mode)) return !deleted.contains(path.substr(0, end));
  }
  const auto status = tree.status(path);
  if (!status || !S_ISDIR(status->st_mode)) return false;
  bool holds_more = false;
  tree.walk(
      path,
      [&](const std::string& below, bool is_folder) {
        holds_more =
            holds_more || base_name(below) == ".git" || (!is_folder && !deleted.contains(below));
        return !holds_more;
      },
      [&](const std::string&) { holds_more = true; });
  return holds_more;
}

/// Where the file system folds names, both paths of a rename such as "readme" to "README" lead to
/// one file. These are the paths of such pairs that the file does not have.
std::set<std::string> other_spellings(const std::vector<Change>& changes,
                                      const fs::path& workspace) {
  std::set<std::string> paths;
  if (!host::folds_names(workspace)) return paths;
  std::map<std::string, int> counts;
  for (const Change& change : changes) ++counts[folded(change.path)];
  os::Beneath tree(workspace);
  for (const Change& change : changes) {
    if (counts[folded(change.path)] == 1) continue;
    for (std::string path = change.path; !path.empty(); path = folder_of(path)) {
      const auto is_it = [name = composed(base_name(path))](const os::FolderEntry& entry) {
        return composed(entry.name) == name;
      };
      if (none_of(os::list_folder(tree.open_folder(folder_of(path))), is_it))
        paths.insert(change.path);
    }
  }
  return paths;
}

}  // namespace

Applied apply(const Access& access, const ApplyOptions& options,
              const std::vector<fs::path>& configs, const std::stop_token& stop) {
  if (!options.branch.empty()) return apply_as_commits(access, options, stop);
  const Current current(access, stop);
  const fs::path& workspace = current.about.workspace;
  const Store& store = access.store;
  Applied applied{.warnings = current.set.warnings};
  std::vector<Change> wanted = store.wanted();
  auto named = select(wanted, options.paths);
  if (!options.named_config) named.clear();

  if (host::real_path(workspace) != workspace) {
    throw Refusal(Code::invalid_request,
                  cat("the workspace ", quote(workspace.native()), " is no longer there"),
                  "give the diff to 'git apply' where it is now");
  }
  Destination destination(workspace, stop);
  os::Beneath tree(workspace);
  Replaceable seen;
  std::map<std::string, Change> earlier = store.applied();
  std::vector<Change> due;
  std::set<std::string> changed_on_host;
  const std::set<std::string> misspelled = other_spellings(store.wanted(), workspace);
  for (const Change& change : wanted) {
    if (stop.stop_requested()) throw Interrupted();
    FileState now = state_on_host(tree, change.path);
    if (now.kind == FileState::Kind::folder || misspelled.contains(change.path)) now = {};
    const auto last = earlier.find(change.path);
    const bool is_as_left = last != earlier.end() && now == last->second.after;
    // What the host made of a file after it was applied is the host's own business.
    const bool is_done = now == change.after ||
                         (now != change.before && last != earlier.end() && last->second == change);
    if (is_done) continue;
    if (now != change.before && !is_as_left) changed_on_host.insert(change.path);
    due.push_back(change);
    seen[change.path] = now;
  }
  withhold(due, Guard(current.about, configs), workspace, store.blobs(), named, applied);

  std::set<std::string> deleted;
  for (const Change& change : due) {
    if (change.after.kind == FileState::Kind::none) deleted.insert(change.path);
  }
  std::vector<std::string> merged;
  for (Change& change : due) {
    bool fits =
        change.after.kind == FileState::Kind::none || !is_blocked(tree, change.path, deleted);
    if (fits && changed_on_host.contains(change.path)) {
      const auto both =
          merge_with_host(change, seen[change.path], tree, earlier, store.blobs(), stop);
      fits = both && both->conflicts.empty();
      if (both) append(applied.lines, both->conflicts);
      if (both) change.after = both->state;
      if (change.after != seen[change.path]) merged.push_back(change.path);
    }
    if (fits && change.before.kind != FileState::Kind::none &&
        has_marks(change.after, store.blobs()) && !has_marks(change.before, store.blobs())) {
      fits = false;
      applied.warnings.push_back(
          cat(quote(change.path), " still has the marks of a conflict in the copy"));
    }
    if (!fits) applied.conflicts.push_back(change.path);
  }
  std::erase_if(due, [&](const Change& change) { return change.after == seen[change.path]; });
  if (applied.conflicts.empty()) {
    if (const auto saved = destination.install_over(seen, due, store.blobs()))
      applied.conflicts.push_back(*saved);
  }
  append(applied.warnings, destination.warnings());
  if (!applied.conflicts.empty()) return applied;

  for (const Change& change : due) applied.written.push_back(change.path);
  applied.merged = std::move(merged);
  for (const Change& change : wanted) {
    if (std::binary_search(applied.withheld.begin(), applied.withheld.end(), change.path)) continue;
    earlier[change.path] = change;
    if (change.after == change.before) earlier.erase(change.path);
  }
  try {
    store.set_applied(earlier);
  } catch (const std::system_error& error) {
    applied.warnings.push_back(
        cat("the changes were applied, but that could not be noted: ", error.what()));
  }
  if (store.count_untaken_refs() > 0) {
    applied.warnings.push_back(cat("the copy's commits were not applied; 'cordon apply ",
                                   store.folder().filename(), " --branch NAME' takes them"));
  }
  return applied;
}

}  // namespace cordon::changes
