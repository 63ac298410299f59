#include "changes/fetcher.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/text/glob.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "git/objects.hpp"
#include "protocol/copied_tree.hpp"
#include "sandbox/fetch.hpp"

namespace cordon::changes {
namespace {

constexpr const char* no_room = "does not fit on the disk of Cordon's state folder";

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

void Fetcher::begin(Bytes limit, bool rereads) {
  earlier_ = std::exchange(known_, {});
  problems_.clear();
  limit_ = limit;
  below_limit_ = limit.count;
  rereads_ = rereads;
  measure_room();
}

void Fetcher::measure_room() {
  constexpr std::uint64_t for_the_lists = 64U << 10U;
  std::error_code error;
  fs::create_directories(blobs_.folder(), error);
  const std::uint64_t free = fs::space(blobs_.folder(), error).available;
  room_ = error ? 0 : free - std::min(free, for_the_lists);
}

bool Fetcher::take_room(std::uint64_t size) {
  constexpr std::uint64_t block = 4096;
  constexpr std::uint64_t for_its_line = 512;
  const std::uint64_t needed = (size + block - 1) / block * block + for_its_line;
  if (needed > room_) return false;
  room_ -= needed;
  return true;
}

bool Fetcher::is_at_rest(const Found& file) {
  const auto earlier = earlier_.find(file.path);
  known_.emplace(file.path, Known{file.stamp, std::nullopt});
  return !file.stamp.empty() && earlier != earlier_.end() && earlier->second.stamp == file.stamp;
}

void Fetcher::fetch(std::vector<const Found*> files, const std::stop_token& stop) {
  std::sort(files.begin(), files.end(), [](const Found* a, const Found* b) {
    return std::tie(a->size, a->path) < std::tie(b->size, b->path);
  });
  std::map<std::string, const Found*> wanted;
  std::uint64_t size = 0;
  for (const Found* file : files) {
    if (state_of(file->path) != nullptr) continue;
    std::optional<FileState> state = is_at_rest(*file) ? earlier_[file->path].state : std::nullopt;
    const auto sent = sent_.find(file->path);
    const bool is_as_sent = sent != sent_.end() && sent->second.state == state;
    if (state && !is_as_sent && !blobs_.has(state->id)) state.reset();
    if (!is_as_sent && file->size > below_limit_) {
      problems_[file->path] = cat("is past the limit of ", format_size(limit_));
      continue;
    }
    if (!is_as_sent) below_limit_ -= file->size;
    known_[file->path].state = state;
    if (state && (!rereads_ || file->size > largest_small_file)) continue;
    if (take_room(file->size)) {
      wanted[file->path] = file;
      size += file->size;
    } else {
      problems_[file->path] = no_room;
    }
  }
  if (!wanted.empty()) receive(wanted, size, stop);
}

void Fetcher::receive(const std::map<std::string, const Found*>& wanted, std::uint64_t size,
                      const std::stop_token& stop) {
  std::string asked;
  for (const auto& entry : wanted) asked += cat(entry.first, '\0');
  std::optional<std::pair<std::string, FileState>> current;
  // Something else can fill the disk meanwhile. The next file may still fit.
  const auto store = [&](const std::function<void()>& work) {
    try {
      if (current) work();
    } catch (const std::system_error&) {
      blobs_.abandon();
      problems_[std::exchange(current, std::nullopt)->first] = no_room;
    }
  };
  const auto end_file = [&] {
    store([&] { known_[current->first].state = FileState{current->second.kind, blobs_.finish()}; });
    current.reset();
  };
  const auto begin_file = [&](const protocol::TreeEntry& entry) {
    end_file();
    if (entry.kind == protocol::TreeEntry::Kind::folder) return;
    if (!wanted.contains(entry.path))
      throw protocol::Malformed("an entry came that was not asked for");
    current.emplace(entry.path, FileState{FileState::kind_of(entry)});
    store([&] {
      blobs_.begin();
      blobs_.add(entry.link_target);
    });
  };
  // A file may have grown since it was listed.
  const protocol::FileJob job{
      .kind = protocol::FileJob::Kind::send_listed,
      .max_bytes = size + std::min<std::uint64_t>(below_limit_, 64U << 20U)};
  sandbox::read_tree([&](const Io& io) { return run_(job, io, stop); }, std::move(asked),
                     job.max_bytes, wanted.size(), {begin_file, [&](std::string_view bytes) {
                                                      store([&] { blobs_.add(bytes); });
                                                    }});
  end_file();
}

const FileState* Fetcher::state_of(const std::string& path) const {
  const auto found = known_.find(path);
  return found != known_.end() && found->second.state ? &*found->second.state : nullptr;
}

std::string Fetcher::why_not(const std::string& path) const {
  const auto found = problems_.find(path);
  return found != problems_.end() ? found->second : "cannot be read";
}

void Fetcher::remove_unused_blobs() const {
  std::set<std::string> used;
  for (const auto& entry : known_) used.insert(entry.second.state.value_or(FileState()).id);
  blobs_.remove_all_but(used);
}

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
