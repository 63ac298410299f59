#include "git/index.hpp"

#include <unistd.h>

#include "base/os/beneath.hpp"
#include "base/os/file_times.hpp"
#include "base/text/hash.hpp"
#include "git/binary.hpp"

namespace cordon::git {
namespace {

constexpr std::size_t sha256_size = 32;

/// Holds one block at a time, so that memory does not grow with the repository.
class IndexReader {
 public:
  struct CutShort {};

  explicit IndexReader(int fd) : fd_(fd) {}

  std::uint64_t offset() const { return offset_; }
  void skip(std::uint64_t count) { offset_ += count; }

  char byte() {
    if (offset_ - start_ >= block_.size()) {
      start_ = offset_;
      block_.resize(64U << 10U);
      const ssize_t count = ::pread(fd_, block_.data(), block_.size(), static_cast<off_t>(start_));
      if (count <= 0) throw CutShort();
      block_.resize(static_cast<std::size_t>(count));
    }
    return block_[offset_++ - start_];
  }

  std::string bytes(std::size_t count) {
    std::string taken(count, '\0');
    for (char& c : taken) c = byte();
    return taken;
  }

  std::uint32_t number(std::size_t size = 4) {
    return static_cast<std::uint32_t>(big_endian(bytes(size)));
  }

  std::uint64_t varint() {
    for (std::uint64_t value = 0;; ++value) {
      const auto next = static_cast<unsigned char>(byte());
      value = (value << 7U) | (next & 0x7fU);
      if (next < 0x80) return value;
    }
  }

 private:
  int fd_;
  std::string block_;
  std::uint64_t start_ = 0;
  std::uint64_t offset_ = 0;
};

/// `entry` holds the one before, with which version 4 shares the start of a path.
void read_index_entry(IndexReader& in, std::uint32_t version, std::size_t hash_size,
                      IndexEntry& entry) {
  entry.offset = in.offset();
  for (auto* time : {&entry.changed_s, &entry.changed_ns, &entry.modified_s, &entry.modified_ns})
    *time = in.number();
  in.skip(4);  // The device.
  entry.inode = in.number();
  entry.mode = in.number();
  in.skip(8);  // The owner and the group.
  entry.size = in.number();
  in.skip(hash_size);
  constexpr std::uint32_t has_more_flags = 0x4000;
  if ((in.number(2) & has_more_flags) != 0) in.skip(2);

  const std::uint64_t dropped = version == 4 ? in.varint() : entry.path.size();
  entry.path.resize(entry.path.size() - std::min<std::uint64_t>(dropped, entry.path.size()));
  for (char c = in.byte(); c != '\0'; c = in.byte()) entry.path += c;
  if (version != 4) in.skip((8 - (in.offset() - entry.offset) % 8) % 8);
}

std::uint32_t lower_half(auto number) {
  return static_cast<std::uint32_t>(number);
}

}  // namespace

bool IndexEntry::has_size_and_second_of(const struct stat& status) const {
  return size == lower_half(status.st_size) &&
         modified_s == lower_half(os::modified(status).tv_sec);
}

bool IndexEntry::is_untouched(const struct stat& status) const {
  return has_size_and_second_of(status) && modified_ns == os::modified(status).tv_nsec &&
         changed_s == lower_half(os::changed(status).tv_sec) &&
         changed_ns == os::changed(status).tv_nsec && inode == lower_half(status.st_ino);
}

Index::Index(const fs::path& file, const std::optional<Repository>& like)
    : file_(os::Beneath(file.parent_path()).open_regular(file.filename().native())) {
  if (file_ && ::fstat(file_.get(), &status_.emplace()) != 0) os::throw_errno("git's index");
  const auto config = like ? read_plain(like->common_dir / "config", largest_config) : std::nullopt;
  for (const Setting& setting : parse_config(config.value_or("")).settings) {
    if (setting.section == "extensions" && setting.key == "objectformat" &&
        setting.value == "sha256") {
      hash_size_ = sha256_size;
    }
  }
}

bool Index::for_each(const std::function<void(const IndexEntry&)>& visit) const {
  if (!status_) return true;
  IndexReader in(file_.get());
  try {
    if (in.bytes(4) != "DIRC") return false;
    const std::uint32_t version = in.number();
    if (version < 2 || version > 4) return false;
    IndexEntry entry;
    for (std::uint32_t left = in.number(); left > 0; --left) {
      read_index_entry(in, version, hash_size_, entry);
      visit(entry);
    }
    while (in.offset() + hash_size_ < static_cast<std::uint64_t>(status_->st_size)) {
      if (in.bytes(4) == "link") return false;  // The other entries are in a shared index.
      in.skip(in.number());
    }
    return true;
  } catch (const IndexReader::CutShort&) {
    return false;
  }
}

std::string Index::without_times_at(const std::vector<std::uint64_t>& offsets) const {
  ::lseek(file_.get(), 0, SEEK_SET);
  std::string bytes = os::read_up_to(file_.get(), 1U << 30U, "cannot read git's index");
  constexpr std::size_t both_times = 16;
  for (const std::uint64_t offset : offsets) bytes.replace(offset, both_times, both_times, '\0');
  bytes.resize(bytes.size() - std::min(hash_size_, bytes.size()));
  return bytes + (hash_size_ == sha256_size ? sha256(bytes) : sha1(bytes));
}

}  // namespace cordon::git
