#include "store/snapshot.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/host/environment.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "base/os/file_times.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "policy/facts.hpp"
#include "protocol/link.hpp"

namespace cordon::snapshot {
namespace {

namespace fs = std::filesystem;

/// It is part of each name, so no release reads another's layout.
constexpr int store_format = 2;

fs::path store_folder() {
  return host::cache_folder() / "snapshots";
}

/// Empty if that is no snapshot's name.
fs::path file_of(const std::string& name) {
  const std::string tag = name.substr(name.find(':') + 1);
  const bool is_ours = name == cat(repository, ":", tag) && !tag.empty() &&
                       tag.find_first_not_of("0123456789abcdef-") == std::string::npos;
  return is_ours ? store_folder() / tag : fs::path();
}

/// The last frame: how much room the files take, and a hash of all that comes before.
struct LastFrame {
  static constexpr protocol::Type type = protocol::Type::tree_end;
  std::uint64_t bytes = 0;
  std::string hash = std::string(40, '0');
};

/// Its time is that of the snapshot's last use, and it says when the snapshot was found whole.
fs::path note_of(const fs::path& file) {
  return cat(file, ".used");
}

/// The hash is checked after any write to the file, which its time of change shows, and once a day.
bool is_whole(const fs::path& path, int file, off_t end, const std::string& hash) {
  struct stat status {};
  ::fstat(file, &status);
  const std::string stamp = cat(status.st_ino, ' ', protocol::file_id(status).changed_ns, ' ',
                                std::time(nullptr) / 86'400);
  if (host::read_file_if_readable(note_of(path), 100) == stamp) {
    ::utimensat(AT_FDCWD, note_of(path).c_str(), nullptr, 0);
    return true;
  }
  Hasher hasher;
  os::read_pieces(file, [&](std::string_view bytes) {
    hasher.add(bytes.substr(0, std::max<off_t>(end, 0)));
    end -= std::ssize(bytes);
  });
  if (hasher.finish() != hash) return false;
  // In a cache that cannot be written, each run checks it.
  [[maybe_unused]] const auto noted = guarded([&] {
    host::replace_file(note_of(path), stamp, 0600);
    return true;
  });
  return true;
}

fs::path record_of(const std::string& purpose) {
  return store_folder() / "last" / content_hash(purpose);
}

}  // namespace

std::string name_prefix(const std::vector<ecosystems::Recipe>& recipes) {
  return cat(repository, ":", content_hash(cat(store_format, protocol::encode(recipes))), "-");
}

std::optional<Stored> find(const std::string& name) {
  if (!name.starts_with(repository)) return std::nullopt;
  Stored found{.name = name, .file = file_of(name)};
  os::Fd file(::open(found.file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string end(protocol::header_size + protocol::encode(LastFrame()).size(), '\0');
  const off_t start = ::lseek(file.get(), -std::ssize(end), SEEK_END);
  if (start < 0 || ::pread(file.get(), end.data(), end.size(), start) != std::ssize(end))
    return std::nullopt;
  try {
    std::string_view rest = end;
    const auto ending = protocol::take_frame(rest).value_or(protocol::Frame()).as<LastFrame>();
    ::lseek(file.get(), 0, SEEK_SET);
    if (!is_whole(found.file, file.get(), start, ending.hash)) return std::nullopt;
    ::lseek(file.get(), 0, SEEK_SET);
    found.bytes = ending.bytes;
    protocol::Link frames(std::move(file), {});
    found.description = frames.receive().value_or(protocol::Frame()).as<Description>();
  } catch (const protocol::Malformed&) {
    return std::nullopt;
  }
  return found;
}

Writer::Writer(std::string name, const Description& description)
    : name_(std::move(name)),
      file_(os::checked(::open(draft_.get().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                        "cannot store the snapshot")) {
  pending_.add(description);
}

void Writer::add(const protocol::TreeEntry& entry) {
  namespace inside = policy::inside;
  const std::string whole = "/" + entry.path;
  const auto is_below = [&](const char* area) {
    return whole.starts_with(cat(area, "/")) && !whole.ends_with('/');
  };
  if (!(is_below(inside::workspace) || is_below(inside::home) || is_below(inside::packages)) ||
      contains_any(whole + "/", {"/../", "/./", "//"}) || is_within(whole, "/workspace/.git") ||
      entry.kind > protocol::TreeEntry::Kind::link)
    throw protocol::Malformed("an entry came that was not asked for");
  pending_.add(entry);
  bytes_ += 4096;
  if (pending_.pending().size() > protocol::chunk_size) flush();
}

void Writer::add(std::string_view data) {
  pending_.add(protocol::Type::tree_data, data);
  bytes_ += data.size();
  if (pending_.pending().size() > protocol::chunk_size) flush();
}

void Writer::flush() {
  os::write_all(file_.get(), pending_.pending(), "cannot store the snapshot");
  hasher_.add(pending_.pending());
  pending_.consume(pending_.pending().size());
}

void Writer::commit(Bytes limit) {
  flush();
  pending_.add(LastFrame{bytes_, hasher_.finish()});
  flush();
  host::make_private_folder(store_folder());
  fs::rename(draft_.get(), file_of(name_));
  std::uint64_t total = 0;
  for (const Listed& one : list()) {
    total += one.size.count;
    if (total > limit.count && one.name != name_) remove(one.name);
  }
}

std::vector<Listed> list() {
  std::vector<std::pair<std::chrono::nanoseconds, Listed>> found;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(store_folder(), absent)) {
    const std::string name = cat(repository, ":", entry.path().filename());
    const auto status = host::status_of(file_of(name));
    if (!status) continue;
    const os::FileTime used = std::max(
        os::file_time(os::modified(*status)),
        os::file_time(os::modified(host::status_of(note_of(entry.path())).value_or(*status))));
    found.push_back({used,
                     {name,
                      {static_cast<std::uint64_t>(status->st_size)},
                      std::chrono::floor<std::chrono::seconds>(used).count()}});
  }
  std::sort(found.begin(), found.end(), [](auto& a, auto& b) { return a.first > b.first; });
  std::vector<Listed> all;
  all.reserve(found.size());
  for (auto& entry : found) all.push_back(std::move(entry.second));
  return all;
}

// A run that has opened it goes on reading it.
void remove(const std::string& name) {
  std::error_code absent;
  if (fs::remove(file_of(name), absent)) fs::remove(note_of(file_of(name)), absent);
}

Lock::Lock(const std::string& name, const std::stop_token& stop)
    : path_(cat(file_of(name), ".lock")) {
  host::make_private_folder(store_folder());
  if (host::status_of(path_)) log::info("waiting for any other fetch of the same packages");
  held_ = host::lock_file(path_, stop);
}

// At worst, two fetch the same snapshot, and the later one replaces the earlier.
Lock::~Lock() {
  ::unlink(path_.c_str());
}

void record_last_built(const std::string& purpose, const std::string& name) {
  host::ensure_file(record_of(purpose), name, 0600);
}

std::optional<Stored> last_built(const std::string& purpose) {
  const std::string name = host::read_file_if_readable(record_of(purpose), 1024).value_or("");
  auto found = find(name);
  if (!found && host::status_of(file_of(name))) throw Damaged();
  return found;
}

}  // namespace cordon::snapshot
