#include "changes/listing.hpp"

#include <unordered_set>

#include "base/text/glob.hpp"
#include "base/text/strings.hpp"
#include "git/objects.hpp"
#include "protocol/copied_tree.hpp"

namespace cordon::changes {
namespace {

constexpr std::size_t most_new_files = 2'000'000;
constexpr std::size_t most_new_name_bytes = 256U << 20U;

/// Where "/.git/" is in "/" + path.
std::size_t place_of_git(std::string_view path) {
  return contains(path, ".git") ? cat('/', path, '/').find("/.git/") : std::string::npos;
}

bool tells_of_commits(const Found& found) {
  const std::string_view path = below_git(found.path);
  if (path.starts_with("objects/")) return !found.was_sent && git::holds_objects(path.substr(8));
  if (path.starts_with("lfs/objects/") ||
      (path.starts_with("worktrees/") && path.ends_with("/HEAD")))
    return !found.was_sent && !contains(path, "/logs/");
  return !path.ends_with(".lock") && !path.starts_with("refs/remotes/") &&
         (path.starts_with("refs/") || path.starts_with("reftable/") ||
          is_one_of(path, {"HEAD", "packed-refs", "logs/refs/stash", "index"}));
}

}  // namespace

std::string_view below_git(std::string_view path) {
  path.remove_prefix(std::min(place_of_git(path) + 5, path.size()));
  // A linked worktree with a reftable has two folders. Only the shared one has branches.
  return path.starts_with("common/") ? path.substr(7) : path;
}

Listing list_copy(const sandbox::FileRunner& run, const About& about, const SentFiles& sent,
                  bool watches, const std::stop_token& stop) {
  protocol::FileJob job{.kind = protocol::FileJob::Kind::list, .watches = watches};
  if (!about.owns_package_folders)
    job.left_out.push_back(cat("**/", policy::inside::package_folder));
  for (const std::string& path : about.borrowed) job.left_out.push_back(Glob::literal(path));
  Listing listing;
  std::unordered_set<std::string_view> still_there;
  std::size_t new_files = 0;
  std::size_t name_bytes = 0;
  bool is_cut_short = false;
  const auto take = [&](const protocol::Frame& frame) {
    auto found = frame.as<Found>();
    if (!protocol::is_plain_path(found.path) && !(found.is_unreadable && found.path.empty()))
      throw protocol::Malformed("an entry came that was not asked for");
    if (const auto was = sent.find(found.path); was != sent.end() && !found.is_unreadable) {
      const bool may_differ = found.is_touched || found.size != was->second.size ||
                              found.modified_s != was->second.modified_s;
      if (still_there.insert(was->first).second && may_differ)
        listing.touched.push_back(std::move(found));
      return;
    }
    const auto git = place_of_git(found.path);
    if (git != std::string::npos && !found.is_unreadable && !tells_of_commits(found)) return;
    if (++new_files > most_new_files || (name_bytes += found.path.size()) > most_new_name_bytes) {
      is_cut_short = true;
    } else if (found.is_unreadable) {
      listing.closed.push_back(found.path);
    } else if (git != std::string::npos) {
      listing.git[found.path.substr(0, git == 0 ? 0 : git - 1)].push_back(std::move(found));
    } else {
      listing.added.push_back(std::move(found));
    }
  };
  listing.is_watched =
      sandbox::read_frames([&](const Io& io) { return run(job, io, stop); }, {}, take).empty();
  for (const auto& entry : sent) {
    const auto hides_it = [&](const std::string& folder) { return is_in(entry.first, folder); };
    if (!still_there.contains(entry.first) && none_of(listing.closed, hides_it))
      listing.deleted.push_back(entry.first);
  }
  if (is_cut_short) listing.closed.emplace_back();
  return listing;
}

}  // namespace cordon::changes
