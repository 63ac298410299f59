#include "workspace/shared_copy.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/host/log.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"
#include "protocol/tree_receiver.hpp"
#include "workspace/scratch.hpp"
#include "workspace/workspace.hpp"

namespace cordon::workspace {
namespace {

/// As much as 500 small files. Below that an overlay gains less than it costs.
constexpr std::uint64_t worth_sharing = 32U << 20U;
constexpr std::uint64_t worth_updating = 8U << 20U;
constexpr const char* names_file = "snapshot-names";
constexpr const char* rest_file = "snapshot-rest";
constexpr const char* folders_file = "folders";
constexpr const char* cannot_share = "cannot write a shared copy";

/// Adds to `weight`, and stops once that is worth sharing.
void weigh(const fs::path& folder, bool with_packages, std::uint64_t& weight) {
  if (std::error_code error; weight >= worth_sharing || !fs::is_directory(folder, error)) return;
  os::Beneath tree(folder);
  const auto add = [&](const std::string& path, bool /*is_folder*/) {
    if (weight >= worth_sharing ||
        (!with_packages && base_name(path) == policy::inside::package_folder))
      return false;
    const auto status = tree.status(path);
    if (status) weight += weight_of(static_cast<std::uint64_t>(status->st_blocks) * 512);
    return true;
  };
  tree.walk("", add, [](const std::string& /*closed*/) {});
}

bool is_a_large_project(const policy::Plan& plan) {
  // A temporary checkout is never seen again.
  if (plan.mode() != Mode::scratch || !plan.additions.host_path.empty()) return false;
  std::uint64_t weight = 0;
  const auto repository = git::open_root(plan.policy.workspace);
  constexpr std::uint64_t usual_entry_size = 80;
  if (const auto index = repository ? host::status_of(repository->git_dir / "index") : std::nullopt)
    weight = weight_of(0) * (static_cast<std::uint64_t>(index->st_size) / usual_entry_size);
  weigh(repository ? repository->common_dir / "objects" : plan.policy.workspace, false, weight);
  return weight >= worth_sharing;
}

bool has_many_packages(const policy::Plan& plan) {
  // A layer's size counts a block for each file, which is a sixteenth of a small file's weight.
  std::uint64_t weight = plan.additions.packages ? 16 * plan.additions.packages->bytes() : 0;
  for (const policy::Borrowed& borrowed : plan.additions.borrowed)
    weigh(fs::path(borrowed.project) / borrowed.path, true, weight);
  return weight >= worth_sharing;
}

/// All that decides the content, but for the state of the host's files.
std::string identity_of(const policy::Plan& plan, const GivenTree* given, bool has_own_files) {
  if (given != nullptr) return given->id + protocol::encode(plan.copy_owner.value());
  std::string all =
      cat(int{plan.mode() == Mode::scratch}, protocol::encode(plan.copy_owner.value()),
          protocol::encode(plan.policy.hide), protocol::encode(plan.additions.borrowed),
          has_own_files ? plan.policy.workspace : "", '\0');
  if (plan.additions.packages) all += SnapshotSender(plan).stamp();
  return all;
}

/// Writes tree frames into the folders that stand for the volumes. None leaves its folder.
class Unpacker {
 public:
  explicit Unpacker(const fs::path& folder)
      : workspace_(made_folder(folder / policy::shared::workspace),
                   protocol::TreeReceiver::Folders::are_kept),
        packages_(made_folder(folder / policy::shared::packages)),
        names_(os::open_file(folder / names_file, O_WRONLY | O_CREAT | O_APPEND, cannot_share)),
        rest_(os::open_file(folder / rest_file, O_WRONLY | O_CREAT | O_APPEND, cannot_share)) {}

  void take_all(protocol::Outbox& outbox, bool is_of_snapshot) {
    std::string_view frames = outbox.pending();
    while (const auto frame = protocol::take_frame(frames)) take(*frame, is_of_snapshot);
    outbox.consume(outbox.pending().size());
    protocol::drain_to(names_.get(), pending_names_)();
    protocol::drain_to(rest_.get(), pending_rest_)();
  }

  void finish() {
    workspace_.finish();
    packages_.finish();
  }

 private:
  static fs::path made_folder(const fs::path& path) {
    fs::create_directory(path);
    fs::permissions(path, fs::perms(0755));
    return path;
  }

  void take(const protocol::Frame& frame, bool is_of_snapshot) {
    if (frame.type == protocol::Type::removal)
      return workspace_.remove(frame.as<protocol::Removal>().path);
    if (frame.type == protocol::Type::tree_data)
      return current_ != nullptr ? current_->write(frame.payload)
                                 : pending_rest_.add(frame.type, frame.payload);
    auto entry = frame.as<protocol::TreeEntry>();
    if (entry.kind == protocol::TreeEntry::Kind::hole) return current_->begin(entry);
    const std::string packages = cat(policy::inside::packages, '/');
    current_ = entry.path.starts_with(packages) ? &packages_
               : entry.path.starts_with('/')    ? nullptr
                                                : &workspace_;
    if (current_ == nullptr) return pending_rest_.add(entry);
    if (current_ == &packages_) entry.path.erase(0, packages.size());
    if (current_ == &workspace_ && is_of_snapshot) pending_names_.add(entry);
    current_->begin(entry);
    current_->set_mode(entry.mode & 0777U);
  }

  protocol::TreeReceiver workspace_;
  protocol::TreeReceiver packages_;
  protocol::TreeReceiver* current_ = &workspace_;
  os::Fd names_;
  os::Fd rest_;
  protocol::Outbox pending_names_;
  protocol::Outbox pending_rest_;
};

/// Only their owner can write to files through an overlay. Also notes the folders.
void hand_over(const fs::path& folder, User owner) {
  os::Beneath tree(folder);
  std::string folders;
  const auto give = [&](const std::string& path, bool is_folder) {
    const auto place = tree.locate(path);
    if (::fchownat(place.folder, place.name.c_str(), owner.uid, owner.gid, AT_SYMLINK_NOFOLLOW) !=
        0)
      os::throw_errno(cannot_share);
    if (is_folder) folders += cat(path, '\0');
    return true;
  };
  for (const char* volume : {policy::shared::workspace, policy::shared::packages}) {
    give(volume, true);
    tree.walk(volume, give, [](const std::string&) { os::throw_errno(cannot_share); });
    for (const char* options : {policy::shared::options, policy::shared::rootless_options})
      host::ensure_link(folder / cat(volume, ',', options), volume);
  }
  host::replace_file(folder / folders_file, folders, 0600);
}

/// `folder` is empty, or holds an earlier state of the same copy.
SharedCopy::About fill(const fs::path& folder, const policy::Plan& plan, const ScratchCopy& copy,
                       const GivenTree* given, bool has_own_files, const std::stop_token& stop) {
  const bool is_new = fs::is_empty(folder);
  Unpacker unpacker(folder);
  protocol::Outbox outbox;
  bool is_of_snapshot = given == nullptr;
  SharedCopy::About about{.has_own_files = has_own_files};
  const auto drain = [&] {
    if (stop.stop_requested()) throw Interrupted();
    unpacker.take_all(outbox, is_of_snapshot);
  };
  if (given != nullptr) {
    protocol::TreeSender sender(outbox, drain);
    given->send(sender);
  } else if (plan.additions.packages) {
    about.weight = plan.additions.packages->bytes();
    if (is_new) SnapshotSender(plan).send(copy.list(), outbox, drain);
  }
  drain();
  is_of_snapshot = false;
  const auto weights = copy.list().update_shared(folder, has_own_files, outbox, drain);
  about.weight += weights.shared;
  about.weight_left_out = weights.left_out;
  unpacker.finish();
  hand_over(folder, plan.copy_owner.value());
  // By the disk's own clock. That was the last write.
  about.made_ns = os::file_time(os::changed(host::status_of(folder).value())).count();
  return about;
}

std::shared_ptr<const SharedCopy> find_whole(const std::string& note_key, Bytes limit) {
  const auto noted = store::find(note_key);
  if (!noted) return nullptr;
  auto note = protocol::decode<SharedCopy::Note>(noted->description);
  auto entry = store::find(note.key);
  if (!entry) return nullptr;
  // A crash can leave files empty.
  if (std::exchange(note.boot_id, os::boot_id()) != os::boot_id()) {
    if (store::remove_if_damaged(entry->path)) return nullptr;
    store::put(note_key, protocol::encode(note), limit);
  }
  auto found = std::make_shared<const SharedCopy>(note_key, note, *std::move(entry), limit);
  return found->is_whole() ? found : nullptr;
}

}  // namespace

SharedCopy::SharedCopy(std::string note_key, Note note, store::Entry entry, Bytes limit)
    : note_key_(std::move(note_key)),
      note_(std::move(note)),
      entry_(std::move(entry)),
      about_(protocol::decode<About>(entry_.description)),
      limit_(limit) {}

std::shared_ptr<const SharedCopy> SharedCopy::for_plan(
    const policy::Plan& plan, const GivenTree* given,
    const std::function<const ScratchCopy&()>& list, const std::stop_token& stop) try {
  if (!plan.copy_owner) return nullptr;
  const bool has_own_files = given == nullptr && is_a_large_project(plan);
  const std::string note_key =
      store::key_of(given != nullptr ? store::forked_kind_of(given->id) : store::shared_kind,
                    identity_of(plan, given, has_own_files));
  const Bytes limit = plan.policy.snapshot_limit;
  auto found = find_whole(note_key, limit);
  const auto is_large = [&] {
    return given != nullptr ? given->weight >= worth_sharing
                            : has_own_files || has_many_packages(plan);
  };
  if (found ? found->note_.drift == 0 : !is_large()) return found;

  found.reset();
  const std::uint64_t bytes =
      given != nullptr ? given->bytes
                       : (has_own_files ? list().list().bytes() : 0) + list().borrowed_bytes();
  if (bytes > store::room_for_shared(limit)) return nullptr;
  const store::Lock lock(note_key, stop, store::Lock::Waiting::silent);
  found = find_whole(note_key, limit);
  if (found && found->note_.drift == 0) return found;
  const std::string earlier = found ? found->note_.key : "";
  // One that a sandbox has cannot be changed, and a whole new one takes long.
  const bool must_be_unused = found && !found->is_worth_renewing();
  found.reset();
  host::TemporaryPath::sweep();  // A kill leaves the draft behind.
  const host::TemporaryPath draft;
  if (!store::take_out(earlier, draft.get()) && must_be_unused) return find_whole(note_key, limit);
  for (const store::Listed& other : store::list()) {
    if (other.key.starts_with(note_key + '-')) store::remove_if_unused(other.key);
  }
  const Note note{cat(note_key, '-', host::new_id()), os::boot_id()};
  log::progress("storing a copy for this run and later ones");
  store::Entry entry = store::folder_from(
      draft.get(), note.key,
      [&](const fs::path& folder) {
        return protocol::encode(fill(folder, plan, list(), given, has_own_files, stop));
      },
      limit);
  log::progress("");
  store::put(note_key, protocol::encode(note), limit);
  return std::make_shared<const SharedCopy>(note_key, note, std::move(entry), limit);
} catch (const std::system_error& error) {
  log::progress("");
  log::debug(cat("no copy is shared: ", error.what()));
  return nullptr;
}

bool SharedCopy::is_worth_renewing() const {
  return note_.drift >= about_.weight / 4;
}

fs::path SharedCopy::snapshot_names() const {
  return folder() / names_file;
}

fs::path SharedCopy::snapshot_rest() const {
  return folder() / rest_file;
}

bool SharedCopy::is_whole() const {
  const auto is_unchanged = [this](const std::optional<struct stat>& status) {
    return status && os::file_time(os::changed(*status)).count() <= about_.made_ns;
  };
  bool whole = false;
  succeeds([&] {
    os::Beneath tree(folder());
    const std::string folders = host::read_file(folder() / folders_file, 1U << 30U);
    whole = is_unchanged(tree.status("")) && all_of(split(folders, '\0'), [&](auto path) {
              return is_unchanged(tree.status(path));
            });
  });
  return whole;
}

void SharedCopy::note_sent(std::uint64_t weight) const {
  Note note = note_;
  note.drift = weight - std::min(weight, about_.weight_left_out);
  if (note.drift < worth_updating || note.drift < 2 * note_.drift) return;
  succeeds([&] {
    const auto noted = store::find(note_key_);
    if (noted && protocol::decode<Note>(noted->description).key == note.key)
      store::put(note_key_, protocol::encode(note), limit_);
  });
}

}  // namespace cordon::workspace
