#include "store/cache.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/host/environment.hpp"
#include "base/text/strings.hpp"

namespace cordon::cache {
namespace {

namespace fs = std::filesystem;

/// It is part of each name, so no release reads another's layout.
constexpr int store_format = 2;
constexpr off_t hash_size = 40;
constexpr off_t offset_size = sizeof(std::uint64_t);

fs::path store_folder() {
  return host::cache_folder() / "caches";
}

fs::path file_of(const std::string& key) {
  return store_folder() / content_hash(cat(store_format, key));
}

std::string bytes_at(int file, off_t start, off_t end) {
  std::string bytes(end - start, '\0');
  bytes.resize(std::max<ssize_t>(::pread(file, bytes.data(), bytes.size(), start), 0));
  return bytes;
}

}  // namespace

std::optional<Stored> find(const std::string& key) {
  os::Fd file(::open(file_of(key).c_str(), O_RDONLY | O_CLOEXEC));
  const off_t end = ::lseek(file.get(), 0, SEEK_END) - hash_size;
  if (end < offset_size) return std::nullopt;
  Hasher hasher;
  constexpr off_t step = protocol::chunk_size;
  for (off_t at = 0; at < end; at += step)
    hasher.add(bytes_at(file.get(), at, std::min(at + step, end)));
  if (hasher.finish() != bytes_at(file.get(), end, end + hash_size)) return std::nullopt;
  const auto start = protocol::decode<off_t>(bytes_at(file.get(), end - offset_size, end));
  if (start < 0 || start > end - offset_size) return std::nullopt;
  ::futimens(file.get(), nullptr);
  ::lseek(file.get(), 0, SEEK_SET);
  return Stored{protocol::decode<Description>(bytes_at(file.get(), start, end - offset_size)),
                std::move(file)};
}

void remove(const std::string& key) {
  ::unlink(file_of(key).c_str());
}

Writer::Writer()
    : file_(os::checked(::open(draft_.get().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                        "cannot store the cache")) {}

void Writer::write(std::string_view bytes) {
  os::write_all(file_.get(), bytes, "cannot store the cache");
  hasher_.add(bytes);
  size_ += bytes.size();
}

protocol::Outbox& Writer::frames() {
  if (pending_.pending().size() > protocol::chunk_size)
    write(std::exchange(pending_, {}).pending());
  return pending_;
}

void Writer::commit(const std::string& key, const Description& description, Bytes limit) {
  pending_.add(protocol::TreeEnd{});
  write(pending_.pending());
  write(protocol::encode(description) + protocol::encode(size_));
  write(hasher_.finish());
  if (size_ > limit.count) throw std::runtime_error("it is larger than the operator's cache_limit");
  host::make_private_folder(store_folder());
  fs::rename(draft_.get(), file_of(key));

  std::multimap<fs::file_time_type, fs::path, std::greater<>> by_use;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(store_folder())) {
    if (entry.path() != file_of(key)) by_use.emplace(entry.last_write_time(gone), entry.path());
  }
  std::uint64_t total = size_;
  for (const auto& entry : by_use) {
    const std::uint64_t size = fs::file_size(entry.second, gone);
    if (!gone && (total += size) > limit.count) fs::remove(entry.second, gone);
  }
}

}  // namespace cordon::cache
