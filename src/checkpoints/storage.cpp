#include "checkpoints/storage.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <unordered_set>

#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "base/text/utf8.hpp"
#include "policy/facts.hpp"

namespace cordon::checkpoints {
namespace {

constexpr const char* cannot_keep = "cannot store the checkpoint";
/// In a sandbox's folder: the path of its store of changes.
constexpr const char* owner_name = "owner";

/// Empty if another holds it, and `how` does not wait.
os::Fd lock_contents(int how) {
  const store::CheckpointFolder folder;
  host::make_private_folder(folder.top.parent_path());
  host::make_private_folder(folder.top);
  os::Fd lock = os::open_file(host::make_private_folder(folder.contents()), O_RDONLY, cannot_keep);
  while (::flock(lock.get(), how) != 0) {
    if (errno != EINTR) return {};
  }
  return lock;
}

Refusal damaged(std::string_view cause) {
  return {Code::start_failed, cat("the checkpoint is damaged: ", cause),
          "use another; 'cordon diff' still shows the changes that were kept"};
}

std::string read_part(const std::string& id) {
  return host::read_file(store::CheckpointFolder().contents() / id, SIZE_MAX / 2);
}

/// Removes the folders of sandboxes that have gone, and returns the others' heads.
std::vector<fs::path> heads_in_use() {
  std::vector<fs::path> heads;
  std::error_code absent;
  for (const auto& sandbox :
       fs::directory_iterator(store::CheckpointFolder().sandboxes(), absent)) {
    const auto owner = host::read_file_if_readable(sandbox.path() / owner_name, 4096);
    if (owner && !host::status_of(*owner) && errno == ENOENT) host::remove_tree(sandbox);
    for (const auto& head : fs::directory_iterator(sandbox.path() / "heads", absent))
      heads.push_back(head);
  }
  return heads;
}

void note_contents_of(Head head, std::unordered_set<std::string>& named) {
  named.insert({head.originals, head.setting, head.applied});
  std::erase_if(head.pages, [&](const std::string& page) { return !named.insert(page).second; });
  const Checkpoint checkpoint = parse(head, read_part);
  for (const File& file : checkpoint.files) named.insert(file.content);
  for (const Original& original : checkpoint.originals) named.insert(original.state.id);
  for (const auto& entry : checkpoint.applied) named.insert(entry.second.after.id);
}

}  // namespace

Contents::Contents(Bytes limit)
    : lock_(lock_contents(LOCK_SH)),
      limit_(limit),
      others_(store::CheckpointFolder().size().now),
      draft_path_(folder_ / cat("draft-", host::new_id())) {}

Contents::~Contents() {
  if (draft_) ::unlink(draft_path_.c_str());
  if (added_ > 0)
    succeeds([this] {
      store::CheckpointFolder().change_size([this](auto& size) { size.now += added_; });
    });
}

void Contents::read(const std::string& id,
                    const std::function<void(std::string_view)>& take) const {
  const os::Fd file(is_hash(id) ? ::open(path(id).c_str(), O_RDONLY | O_CLOEXEC) : -1);
  if (!file) throw damaged("a part of it is missing from the cache");
  Hasher hasher;
  os::read_pieces(file.get(), [&](std::string_view bytes) {
    hasher.add(bytes);
    take(bytes);
  });
  if (hasher.finish() == id) return;
  ::unlink(path(id).c_str());
  throw damaged("a part of it has changed on the disk");
}

void Contents::write_buffer() {
  if (size_ > room()) {
    throw Refusal(
        Code::policy_denied,
        cat("the checkpoints would take more than the store's limit of ", format_size(limit_)),
        "remove some with 'cordon checkpoint --remove' or 'cordon close --discard', or raise "
        "snapshot_limit");
  }
  if (!draft_) draft_ = os::open_file(draft_path_, O_WRONLY | O_CREAT | O_TRUNC, cannot_keep);
  os::write_all(draft_.get(), buffer_, cannot_keep);
  buffer_.clear();
}

// Most contents are small and are there already, so they wait in memory until their hash is known.
void Contents::add(std::string_view bytes) {
  hasher_.add(bytes);
  size_ += bytes.size();
  buffer_ += bytes;
  if (buffer_.size() > (8U << 20U)) write_buffer();
}

std::string Contents::finish() {
  std::string id = hasher_.finish();
  // A crash of the machine can leave a file without its content.
  const auto there = host::status_of(path(id));
  if (there && std::cmp_equal(there->st_size, size_)) {
    if (draft_) ::unlink(draft_path_.c_str());
  } else {
    write_buffer();
    fs::rename(draft_path_, path(id));
    added_ += size_;
  }
  draft_.reset();
  buffer_.clear();
  size_ = 0;
  return id;
}

std::string Contents::keep(std::string_view bytes) {
  add(bytes);
  return finish();
}

std::string Contents::keep_file(const fs::path& file) {
  os::read_pieces(os::open_file(file, O_RDONLY, cannot_keep).get(),
                  [this](std::string_view bytes) { add(bytes); });
  return finish();
}

Names::Names(const changes::Store& store)
    : owner_(store.folder()),
      folder_(store::CheckpointFolder().sandboxes() / store.folder().filename()) {}

Head Names::head(const std::string& name) const {
  const auto bytes = contains(name, "/")
                         ? std::nullopt
                         : host::read_file_if_readable(heads() / name, SIZE_MAX / 2);
  if (!bytes) {
    const auto others = names();
    throw Refusal(Code::invalid_request, cat("the sandbox has no checkpoint ", quote(name)),
                  others.empty() ? "make one first" : "name one of: " + join(others, ", "));
  }
  try {
    return parse_head(*bytes);
  } catch (const protocol::Malformed& error) {
    throw damaged(error.what());
  }
}

std::vector<std::pair<std::string, Summary>> Names::list() const {
  std::vector<std::pair<std::string, Summary>> all;
  std::error_code absent;
  for (const auto& file : fs::directory_iterator(heads(), absent)) {
    const std::string name = file.path().filename();
    if (name.starts_with('.')) continue;
    const auto head = guarded([&] { return parse_head(host::read_file(file, SIZE_MAX / 2)); });
    all.emplace_back(name, head ? head->summary : Summary{.warnings = {"it is damaged"}});
  }
  std::sort(all.begin(), all.end(),
            [](const auto& a, const auto& b) { return a.second.made_ms < b.second.made_ms; });
  return all;
}

std::vector<std::string> Names::names() const {
  return mapped(list(), [](const auto& one) { return one.first; });
}

Checkpoint Names::load(const std::string& name, const Contents& contents) const {
  try {
    return parse(head(name), [&](const std::string& id) {
      std::string part;
      contents.read(id, [&](std::string_view bytes) { part += bytes; });
      return part;
    });
  } catch (const protocol::Malformed& error) {
    throw damaged(error.what());
  }
}

void Names::create() const {
  fs::create_directories(heads());
  host::ensure_file(folder_ / owner_name, owner_.native(), 0600);
}

void Names::save(const std::vector<std::string>& names, const Checkpoint& checkpoint,
                 Contents& contents) const {
  const std::string head =
      serialize(checkpoint, [&](std::string_view part) { return contents.keep(part); });
  create();
  for (const std::string& name : names) {
    host::replace_file(folder_ / "draft", head, 0600);
    fs::rename(folder_ / "draft", heads() / name);
  }
}

void Names::note_needs(const std::vector<std::string>& keys) const {
  host::ensure_file(folder_ / store::CheckpointFolder::needed, join(keys, "\n") + '\n', 0600);
}

void Names::copy_from(const Names& other) const {
  create();
  for (const std::string& name : other.names())
    fs::copy_file(other.heads() / name, heads() / name, fs::copy_options::skip_existing);
}

bool is_given(const File& file) {
  const bool is_of_tree = file.is_in_copy() ||
                          is_within(folder_of(file.path), policy::inside::packages) ||
                          is_within(folder_of(file.path), policy::inside::home);
  return is_of_tree &&
         (file.kind == File::Kind::folder ||
          (!file.is_written && (file.kind == File::Kind::link || !file.content.empty())));
}

std::string id_of_given_files(const Checkpoint& checkpoint) {
  Hasher all;
  for (const File& file : checkpoint.files) {
    if (!is_given(file)) continue;
    // A folder that was written gets its time in the second step.
    all.add(cat(file.path, '\0', file.mode, ' ', file.is_written ? 0 : file.modified_s, ' ',
                file.is_written ? 0 : file.modified_ns, ' ', file.content, file.link_target, '\0'));
  }
  return all.finish();
}

void Names::sweep(Sweep when) {
  const store::CheckpointFolder folder;
  if (!host::status_of(folder.top)) return;
  const os::Fd lock = lock_contents(LOCK_EX | LOCK_NB);
  const std::vector<fs::path> heads = heads_in_use();
  const auto size = folder.size();
  const bool has_grown = size.now > size.at_last_sweep + (256_MiB).count;
  if (!lock || (when == Sweep::if_worth_it && !has_grown && !heads.empty())) return;
  std::unordered_set<std::string> named;
  std::vector<store::Listed> copies = store::list();
  std::erase_if(copies, [](auto& one) { return !one.key.starts_with(store::forked_kind); });
  for (const fs::path& path : heads) {
    succeeds([&] {
      const Head head = parse_head(host::read_file(path, SIZE_MAX / 2));
      note_contents_of(head, named);
      if (copies.empty() || !head.summary.is_whole) return;
      const std::string kind = store::forked_kind_of(id_of_given_files(parse(head, read_part)));
      std::erase_if(copies, [&](auto& one) { return one.key.starts_with(kind); });
    });
  }
  std::uint64_t left = 0;
  for (const auto& content : fs::directory_iterator(folder.contents()))
    named.contains(content.path().filename()) ? void(left += content.file_size())
                                              : void(fs::remove(content));
  folder.change_size([&](auto& changed) { changed = {left, left}; });
  for (const store::Listed& copy : copies) store::remove_if_unused(copy.key);
}

}  // namespace cordon::checkpoints
