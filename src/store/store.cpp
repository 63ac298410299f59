#include "store/store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/host/environment.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "base/os/beneath.hpp"
#include "base/text/strings.hpp"
#include "protocol/messages.hpp"

namespace cordon::store {
namespace {

namespace fs = std::filesystem;

/// It is part of each key and of each hash, so no release reads another's layout.
constexpr int format = 4;
constexpr off_t hash_size = 40;
constexpr off_t offset_size = sizeof(std::uint64_t);
constexpr const char* cannot_store = "cannot write to the store";

fs::path store_folder() {
  return host::cache_folder() / "store";
}

bool is_key(std::string_view key) {
  return !key.empty() &&
         key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

/// Empty if that is no key.
fs::path path_of(const std::string& key) {
  return is_key(key) ? store_folder() / key : fs::path();
}

/// Its time is that of the entry's last use, and it says when the entry was found whole.
fs::path note_of(const fs::path& entry) {
  return cat(entry, ".used");
}

/// Null if it is absent, or if its lock shows that it is being used or evicted.
std::shared_ptr<const os::Fd> hold(const fs::path& entry, int lock = LOCK_SH) {
  auto file = std::make_shared<const os::Fd>(::open(entry.c_str(), O_RDONLY | O_CLOEXEC));
  if (::flock(file->get(), lock) != 0 && errno == EWOULDBLOCK) return nullptr;
  // Whoever had the lock may have taken it away.
  const auto named = host::status_of(entry);
  struct stat held {};
  return named && ::fstat(file->get(), &held) == 0 && held.st_ino == named->st_ino ? file : nullptr;
}

std::string bytes_at(int file, off_t start, off_t end) {
  std::string bytes(end - start, '\0');
  bytes.resize(std::max<ssize_t>(::pread(file, bytes.data(), bytes.size(), start), 0));
  return bytes;
}

/// The hash is checked after any write to the file, which its time of change shows, and once a day.
bool is_whole(const fs::path& entry, int file, off_t end, Counts counts) {
  struct stat status {};
  ::fstat(file, &status);
  const std::string stamp =
      cat(format, ' ', status.st_ino, ' ', protocol::file_id(status).changed_ns, ' ',
          std::time(nullptr) / 86'400);
  if (host::read_file_if_readable(note_of(entry), 100) == stamp) {
    if (counts == Counts::as_use) ::utimensat(AT_FDCWD, note_of(entry).c_str(), nullptr, 0);
    return true;
  }
  Hasher hasher;
  hasher.add(cat(format));
  constexpr off_t step = protocol::chunk_size;
  for (off_t at = 0; at < end; at += step) hasher.add(bytes_at(file, at, std::min(at + step, end)));
  if (hasher.finish() != bytes_at(file, end, end + hash_size)) return false;
  // In a cache that cannot be written, each run checks it.
  if (counts == Counts::as_use) succeeds([&] { host::replace_file(note_of(entry), stamp, 0600); });
  return true;
}

/// An entry that is a folder holds its `files`, and this in `about`.
struct About {
  std::string description;
  std::uint64_t size = 0;
  std::string stamp;  ///< Of the files' names, sizes, modes and times.
};

About measure(const fs::path& files) {
  About about;
  std::uint64_t sum = 0;
  os::Beneath tree(files);
  tree.walk("", [&](const std::string& path, bool is_folder) {
    const auto status = tree.status(path);
    if (status) about.size += static_cast<std::uint64_t>(status->st_blocks) * 512;
    if (status && !is_folder)
      sum += short_hash(cat(path, ' ', status->st_size, ' ', status->st_mode, ' ',
                            os::file_time(os::modified(*status)).count()));
    return true;
  });
  about.stamp = cat(sum);
  return about;
}

std::optional<About> about_of(const fs::path& entry) {
  const auto bytes = host::read_file_if_readable(entry / "about", 1U << 20U);
  std::optional<About> about;
  if (bytes) succeeds([&] { about = protocol::decode<About>(*bytes); });
  return about;
}

/// Puts the draft in its place, and evicts.
Entry enter(const fs::path& draft, const std::string& key, Bytes limit) {
  Entry entry{.path = path_of(key), .held = hold(draft)};
  host::make_private_folder(store_folder());
  std::error_code error;
  fs::rename(draft, entry.path, error);
  // Another run may have been quicker, with the same content.
  if (error == std::errc::directory_not_empty) {
    entry.held = hold(entry.path);
  } else if (error) {
    throw std::system_error(error, cannot_store);
  }
  const CheckpointFolder checkpoints;
  std::string needed;
  for (const auto& sandbox : fs::directory_iterator(checkpoints.sandboxes(), error))
    needed += host::read_file_if_readable(sandbox.path() / CheckpointFolder::needed, 1U << 20U)
                  .value_or("");
  std::uint64_t total = checkpoints.size().now;
  std::uint64_t shared = 0;
  for (const Listed& one : list()) {
    const bool is_shared = one.key.starts_with(shared_kind);
    if (is_shared) shared += one.size.count;
    const bool is_past_share = is_shared && shared > room_for_shared(limit);
    if (!is_past_share) total += one.size.count;
    if ((is_past_share || total > limit.count) && !contains(needed, one.key))
      remove_if_unused(one.key);
  }
  return entry;
}

}  // namespace

std::string key_of(std::string_view kind, std::string_view inputs) {
  return cat(kind, "-", content_hash(cat(format, inputs)));
}

std::string forked_kind_of(std::string_view id_of_files) {
  return cat(forked_kind, '-', id_of_files);
}

std::optional<Entry> find(const std::string& key, Counts counts) {
  Entry entry{.path = path_of(key), .held = hold(path_of(key))};
  const int file = entry.held ? entry.held->get() : -1;
  if (struct stat status{}; ::fstat(file, &status) == 0 && S_ISDIR(status.st_mode)) {
    const auto about = about_of(entry.path);
    if (!about || !host::status_of(entry.path / "files")) return std::nullopt;
    if (counts == Counts::as_use) ::futimens(file, nullptr);
    return Entry{entry.path / "files", about->description, entry.held};
  }
  const off_t end = ::lseek(file, 0, SEEK_END) - hash_size;
  if (end < offset_size || !is_whole(entry.path, file, end, counts)) return std::nullopt;
  const auto start = protocol::decode<off_t>(bytes_at(file, end - offset_size, end));
  if (start < 0 || start > end - offset_size) return std::nullopt;
  entry.description = bytes_at(file, start, end - offset_size);
  ::lseek(file, 0, SEEK_SET);
  return entry;
}

bool has(const std::string& key) {
  return host::status_of(path_of(key)).has_value();
}

void remove(const std::string& key) {
  // Half of a folder must never be found.
  const host::TemporaryPath removed;
  if (::rename(path_of(key).c_str(), removed.get().c_str()) == 0)
    ::unlink(note_of(path_of(key)).c_str());
}

void remove_if_unused(const std::string& key) {
  if (const auto unused = hold(path_of(key), LOCK_EX | LOCK_NB)) remove(key);
}

bool take_out(const std::string& key, const fs::path& draft) {
  const auto unused = hold(path_of(key), LOCK_EX | LOCK_NB);
  return unused && ::rename(path_of(key).c_str(), draft.c_str()) == 0;
}

Writer::Writer()
    : file_(os::checked(::open(draft_.get().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                        cannot_store)) {
  hasher_.add(cat(format));
}

void Writer::write(std::string_view bytes) {
  os::write_all(file_.get(), bytes, cannot_store);
  hasher_.add(bytes);
  size_ += bytes.size();
}

protocol::Outbox& Writer::frames() {
  if (pending_.pending().size() > protocol::chunk_size)
    write(std::exchange(pending_, {}).pending());
  return pending_;
}

Entry Writer::commit(const std::string& key, std::string description, Bytes limit) {
  pending_.add(protocol::TreeEnd{});
  write(pending_.pending());
  write(description + protocol::encode(size_));
  write(hasher_.finish());
  Entry entry = enter(draft_.get(), key, limit);
  entry.description = std::move(description);
  return entry;
}

Entry put(const std::string& key, const std::string& description, Bytes limit) {
  const auto there = find(key);
  return there && there->description == description ? *there
                                                    : Writer().commit(key, description, limit);
}

Entry folder(const std::string& key, const Fill& fill, Bytes limit) {
  if (auto entry = find(key)) return *std::move(entry);
  remove(key);
  return folder_from(host::TemporaryPath().get(), key, fill, limit);
}

Entry folder_from(const fs::path& draft, const std::string& key, const Fill& fill, Bytes limit) {
  fs::create_directories(draft / "files");
  // The sandbox's user may be another than the caller.
  fs::permissions(draft / "files", fs::perms(0755));
  const std::string description = fill(draft / "files");
  About about = measure(draft / "files");
  about.description = description;
  host::replace_file(draft / "about", protocol::encode(about), 0600);
  const Entry entry = enter(draft, key, limit);
  return {entry.path / "files", description, entry.held};
}

bool remove_if_damaged(const fs::path& files) {
  const auto about = about_of(files.parent_path());
  const auto now = guarded([&] { return measure(files); });
  if (about && now && now->stamp == about->stamp) return false;
  remove(files.parent_path().filename().native());
  return true;
}

std::vector<Listed> list() {
  std::vector<Listed> all;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(store_folder(), absent)) {
    const std::string key = entry.path().filename();
    const auto status = is_key(key) ? host::status_of(entry) : std::nullopt;
    if (!status) continue;
    const struct stat note = host::status_of(note_of(entry)).value_or(*status);
    all.push_back(
        {key,
         {S_ISDIR(status->st_mode) ? about_of(entry).value_or(About()).size : status->st_size},
         std::max(os::file_time(os::modified(*status)), os::file_time(os::modified(note)))});
  }
  std::sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.last_used > b.last_used; });
  return all;
}

CheckpointFolder::Size CheckpointFolder::size() const {
  Size found;
  succeeds([&] {
    found = protocol::decode<Size>(host::read_file_if_readable(top / "size", 100).value_or(""));
  });
  return found;
}

void CheckpointFolder::change_size(const std::function<void(Size&)>& change) const {
  const os::Fd lock = host::lock_file(top / "size.lock", {});
  Size changed = size();
  change(changed);
  host::replace_file(top / "size", protocol::encode(changed), 0600);
}

Lock::Lock(const std::string& key, const std::stop_token& stop, Waiting waiting)
    : path_(cat(path_of(key), ".lock")) {
  host::make_private_folder(store_folder());
  if (waiting == Waiting::for_a_fetch && host::status_of(path_))
    log::info("waiting for any other fetch of the same packages");
  held_ = host::lock_file(path_, stop);
}

// At worst, two make the same entry, and the later one replaces the earlier.
Lock::~Lock() {
  ::unlink(path_.c_str());
}

}  // namespace cordon::store
