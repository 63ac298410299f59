#include "changes/store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/model/refusal.hpp"
#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"

namespace cordon::changes {
namespace {

constexpr std::string_view first_line = "cordon changes 1\n";
constexpr const char* cannot_keep = "cannot store the changes";

template <class Record>
Record load(const fs::path& file) {
  if (!host::status_of(file)) return {};
  const std::string bytes = host::read_file(file, SIZE_MAX / 2);
  try {
    if (!bytes.starts_with(first_line)) throw protocol::Malformed("its format is unknown");
    return protocol::decode<Record>(std::string_view(bytes).substr(first_line.size()));
  } catch (const protocol::Malformed& error) {
    throw Refusal(Code::invalid_request, cat(file, ": ", error.what()),
                  "read it with the release that wrote it, or remove its folder");
  }
}

template <class Record>
void save(const fs::path& file, const Record& record) {
  host::replace_file(file, cat(first_line, protocol::encode(record)), 0600);
}

}  // namespace

bool Blobs::has(const std::string& id) const {
  return !id.empty() && host::status_of(path(id));
}

void Blobs::begin() {
  fs::create_directories(folder_);
  hasher_.finish();
  draft_ = os::open_file(path("draft"), O_WRONLY | O_CREAT | O_TRUNC, cannot_keep);
}

void Blobs::add(std::string_view bytes) {
  os::write_all(draft_.get(), bytes, cannot_keep);
  hasher_.add(bytes);
}

std::string Blobs::finish() {
  draft_.reset();
  std::string id = hasher_.finish();
  if (!has(id)) fs::rename(path("draft"), path(id));
  return id;
}

void Blobs::abandon() {
  draft_.reset();
  ::unlink(path("draft").c_str());
}

void Blobs::remove_all_but(const std::set<std::string>& kept) const {
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder_, absent)) {
    if (!kept.contains(entry.path().filename())) fs::remove(entry.path());
  }
}

void Store::create(const About& about) const {
  host::make_private_folder(folder_.parent_path());
  save(host::make_private_folder(folder_) / "about", about);
}

bool Store::exists() const {
  const auto status = host::status_of(folder_ / "about");
  return status && status->st_uid == ::geteuid();
}

About Store::about() const {
  return load<About>(folder_ / "about");
}

Origin Store::origin() const {
  if (host::status_of(folder_ / "origin")) return load<Origin>(folder_ / "origin");
  return {.policy = {.workspace = about().workspace,
                     .mode = about().is_copy ? Mode::scratch : Mode::read_only,
                     .hide = about().hide}};
}

void Store::set_origin(const Origin& origin) const {
  save(folder_ / "origin", origin);
}

ChangeSet Store::changes() const {
  return load<ChangeSet>(folder_ / "changes");
}

AllCommits Store::commits() const {
  return load<AllCommits>(folder_ / "commits");
}

Taken Store::taken() const {
  return load<Taken>(folder_ / "taken");
}

void Store::set_taken(const Taken& taken) const {
  save(folder_ / "taken", taken);
}

void Store::set_changes(const ChangeSet& set, const AllCommits& all) const {
  save(folder_ / "changes", set);
  if (all != commits()) save(folder_ / "commits", all);
  std::set<std::string> needed;
  for (const auto& repository : all) {
    for (const auto& object : repository.second.objects) needed.insert(object.second);
    for (const Change& change : repository.second.restored) needed.insert(change.after.id);
  }
  for (const Change& change : set.changes) needed.insert({change.before.id, change.after.id});
  for (const auto& entry : applied())
    needed.insert({entry.second.before.id, entry.second.after.id});
  blobs().remove_all_but(needed);
}

std::map<std::string, Change> Store::applied() const {
  auto all = load<std::map<std::string, Change>>(folder_ / "applied");
  if (all.empty()) return all;
  // A restore can go back to before an update. What was applied since then held the host's own
  // work.
  for (const Change& change : changes().changes) {
    if (const auto last = all.find(change.path);
        last != all.end() && last->second.before != change.before)
      all.erase(last);
  }
  return all;
}

void Store::set_applied(const std::map<std::string, Change>& applied) const {
  save(folder_ / "applied", applied);
}

std::vector<Change> Store::wanted() const {
  const ChangeSet set = changes();
  std::map<std::string, Change> all = applied();
  std::erase_if(all, [&](const auto& entry) {
    return any_of(set.unknown, [&](const std::string& path) { return is_in(entry.first, path); });
  });
  for (auto& entry : all) entry.second.after = entry.second.before;
  for (const Change& change : set.changes) all[change.path] = change;
  return mapped(all, [](const auto& entry) { return entry.second; });
}

std::vector<std::string> Store::taken_back() const {
  std::vector<std::string> paths;
  for (const Change& change : wanted()) {
    if (change.before == change.after) paths.push_back(change.path);
  }
  return paths;
}

std::size_t Store::count_unapplied() const {
  const std::array done{applied(), taken().changes};
  const std::vector<Change> all = wanted();
  return std::count_if(all.begin(), all.end(), [&](const Change& change) {
    return none_of(done, [&](const auto& by_path) {
      return by_path.contains(change.path) && by_path.at(change.path) == change;
    });
  });
}

std::size_t Store::count_untaken_refs() const {
  const std::vector<std::string> tips = taken().tips;
  std::size_t count = 0;
  for (const auto& repository : commits()) {
    for (const auto& ref : repository.second.refs) count += !has_item(tips, ref.second) ? 1 : 0;
  }
  return count;
}

void Store::reserve_room() const {
  const os::Fd file(::open((folder_ / "room").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  os::reserve_space(file.get(), 256U << 10U);
}

void Store::release_room() const {
  ::unlink((folder_ / "room").c_str());
}

}  // namespace cordon::changes
