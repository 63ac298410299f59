#include "changes/fetcher.hpp"

#include <algorithm>

#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "sandbox/fetch.hpp"

namespace cordon::changes {
namespace {

constexpr const char* no_room = "does not fit on the disk of Cordon's state folder";

}  // namespace

void Fetcher::begin(Bytes limit, bool rereads) {
  earlier_ = std::exchange(known_, {});
  problems_.clear();
  limit_ = limit;
  below_limit_ = limit.count;
  rereads_ = rereads;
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

}  // namespace cordon::changes
