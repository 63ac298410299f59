#include "checkpoints/restore.hpp"

#include <set>

#include "base/text/strings.hpp"
#include "checkpoints/recorder.hpp"
#include "sandbox/file_work.hpp"

namespace cordon::checkpoints {
namespace {

using changes::FileState;

/// The top of the root folder is "/", and that of the copy is "".
std::string above(const std::string& path) {
  return path.rfind('/') == 0 ? "/" : folder_of(path);
}

File file_of(const changes::Change& change, const changes::Blobs& blobs, Contents& contents,
             const timespec& time) {
  File file{
      {.path = change.path,
       .mode = static_cast<std::uint16_t>(change.after.kind == FileState::Kind::file ? 0644 : 0755),
       .size = fs::file_size(blobs.path(change.after.id)),
       .modified_s = time.tv_sec,
       .is_written = true}};
  if (change.after.kind == FileState::Kind::link) {
    file.kind = File::Kind::link;
    file.link_target = host::read_file(blobs.path(change.after.id), 4096);
  } else {
    file.content = contents.keep_file(blobs.path(change.after.id));
  }
  return file;
}

}  // namespace

Restoration::Restoration(const changes::Store& source, const std::string& name) {
  const Names names(source);
  if (name != Names::latest || names.has(name)) checkpoint_ = names.load(name, contents_);
}

void Restoration::require_contents() const {
  for (const File& file : checkpoint_.files) {
    if (!file.content.empty() && !contents_.has(file.content)) contents_.read(file.content, {});
  }
}

/// Takes back what was a change when it was recorded, and has been none since.
void Restoration::undo_all_but(const changes::ChangeSet& set, std::map<std::string, File>& files) {
  std::set<std::string> changed;
  for (const changes::Change& change : set.changes) changed.insert(change.path);
  const auto is_undone = [&](const std::string& path) {
    const auto holds_it = [&](const std::string& top) { return is_in(path, top); };
    return !changed.contains(path) && none_of(set.unknown, holds_it) &&
           none_of(checkpoint_.setting.borrowed, holds_it);
  };
  std::vector<std::string> added;
  for (const auto& [path, file] : files) {
    if (file.is_in_copy() && file.is_written && file.kind != File::Kind::folder &&
        is_undone(path) && !workspace::has_component(path, ".git") &&
        !workspace::has_component(path, policy::inside::package_folder))
      added.push_back(path);
  }
  // A warning may be about a file that is there, and may not come back.
  const auto ignored = git::ignored_among(added, checkpoint_.setting.rules, {});
  for (const std::string& path : added) {
    if (!ignored.contains(path) && set.warnings.empty()) files.erase(path);
  }
  const changes::Blobs kept(store::CheckpointFolder().contents());
  std::erase_if(checkpoint_.originals, [&](const Original& original) {
    if (!is_undone(original.path)) return false;
    const File* recorded = checkpoint_.find(original.path);
    if (recorded != nullptr && recorded->content == original.state.id) {
      files[original.path] = *recorded;
    } else if (kept.has(original.state.id)) {
      changes::Change back;
      back.path = original.path;
      back.after = original.state;
      files[original.path] = file_of(back, kept, contents_, {std::time(nullptr), 0});
    } else {
      files.erase(original.path);
      return true;
    }
    return false;
  });
}

void Restoration::add_kept_changes(const changes::Store& source) {
  const os::Fd lock = source.lock({});
  const changes::Blobs blobs = source.blobs();
  checkpoint_.applied = source.applied();
  for (const auto& entry : checkpoint_.applied) {
    if (blobs.has(entry.second.after.id)) contents_.keep_file(blobs.path(entry.second.after.id));
  }
  const auto status = host::status_of(source.folder() / "changes");
  if (!status ||
      os::file_time(os::modified(*status)) < std::chrono::milliseconds(checkpoint_.summary.made_ms))
    return;

  std::map<std::string, File> files;
  for (File& file : checkpoint_.files) files[file.path] = file;
  std::set<std::string> known;
  for (const Original& original : checkpoint_.originals) known.insert(original.path);
  const changes::ChangeSet set = source.changes();
  undo_all_but(set, files);
  for (const changes::Change& change : set.changes) {
    const bool has_before = blobs.has(change.before.id);
    if (change.before.kind != FileState::Kind::none && !known.contains(change.path))
      checkpoint_.originals.push_back(
          {change.path, change.before,
           has_before ? fs::file_size(blobs.path(change.before.id)) : 0});
    if (has_before) contents_.keep_file(blobs.path(change.before.id));
    const auto there = files.find(change.path);
    if (change.after.kind == FileState::Kind::none) {
      if (there != files.end() && there->second.kind != File::Kind::folder) files.erase(there);
    } else if (there == files.end() || !there->second.is_written ||
               there->second.content != change.after.id ||
               ((there->second.mode & S_IXUSR) != 0) !=
                   (change.after.kind == FileState::Kind::executable)) {
      files.erase(files.lower_bound(change.path + '/'), files.lower_bound(change.path + '0'));
      files[change.path] = file_of(change, blobs, contents_, os::modified(*status));
    }
  }
  checkpoint_.files = mapped(files, [](const auto& entry) { return entry.second; });
}

void Restoration::send(const File& file, protocol::TreeSender& sender) const {
  struct stat status {};
  status.st_mode = file.mode;
  os::set_modified(status, {file.modified_s, file.modified_ns});
  if (file.kind == File::Kind::folder) return sender.folder(file.path, status);
  if (file.kind == File::Kind::link) return sender.link(file.path, status, file.link_target);
  sender.file(file.path, status, "");
  contents_.read(file.content, [&](std::string_view bytes) { sender.more(bytes); });
}

std::shared_ptr<const workspace::GivenTree> Restoration::given_tree() const {
  if (!checkpoint_.summary.is_whole) return nullptr;
  const Setting& setting = checkpoint_.setting;
  workspace::GivenTree tree{.borrowed = setting.borrowed,
                            .rules = setting.rules,
                            .borrowed_bytes = setting.borrowed_bytes};
  for (const File& file : checkpoint_.files) {
    if (!is_given(file)) continue;
    tree.bytes += file.size;
    tree.weight += workspace::weight_of(file.size);
  }
  tree.id = id_of_given_files(checkpoint_);
  tree.send = [this](protocol::TreeSender& sender) {
    for (const File& file : checkpoint_.files) {
      if (is_given(file)) send(file, sender);
    }
  };
  return std::make_shared<const workspace::GivenTree>(std::move(tree));
}

/// Whether all goes from it that the checkpoint does not have. In the project's own folders that
/// would be the host's newer files, so there only what the sandbox deleted goes.
bool Restoration::is_emptied(const File& folder, const workspace::Manifest& manifest) const {
  if (folder.kind != File::Kind::folder || !folder.is_written) return false;
  return !folder.is_in_copy() || is_state_of_git(folder.path) ||
         any_of(manifest.borrowed(),
                [&](const std::string& top) { return is_within(folder.path, top); });
}

void Restoration::send_written(const sandbox::Session& session, protocol::Outbox& outbox,
                               protocol::TreeSender& sender) const {
  std::set<std::string> opened;  // They may be closed to writing.
  std::map<std::string, std::vector<std::string>> kept;
  for (const File& file : checkpoint_.files) {
    if (file.is_written) opened.insert(above(file.path));
    if (is_emptied(file, *session.manifest())) kept[file.path];
    if (const auto folder = kept.find(above(file.path)); folder != kept.end() && file.path != "/")
      folder->second.push_back(
          cat(base_name(file.path), file.kind == File::Kind::folder ? "/" : ""));
  }
  for (const File& file : checkpoint_.files) {
    if (!file.is_written && !opened.contains(file.path)) continue;
    if (session.plan().policy.root) outbox.add(protocol::Ownership{file.uid, file.gid, file.mode});
    send(file, sender);
    const auto names = kept.find(file.path);
    for (bool goes_on = names != kept.end(); goes_on;) {
      std::vector<std::string>& rest = names->second;
      const auto part = rest.end() - std::min<std::ptrdiff_t>(std::ssize(rest), 4096);
      goes_on = part != rest.begin();
      outbox.add(protocol::Removal{file.path, std::vector(part, rest.end()), goes_on});
      rest.erase(part, rest.end());
    }
  }
  for (const Original& original : checkpoint_.originals) {
    for (std::string path = original.path; !path.empty() && checkpoint_.find(path) == nullptr;
         path = folder_of(path))
      outbox.add(protocol::Removal{path});
  }
}

void Restoration::replace_originals(workspace::Manifest& manifest) const {
  std::vector<workspace::Manifest::Entry> entries;
  // The host may have got a file since where the sandbox had made one.
  if (!checkpoint_.summary.is_whole) {
    manifest.for_each([&](workspace::Manifest::Entry& entry) {
      for (std::string path = entry.path; !path.empty(); path = folder_of(path)) {
        const File* file = checkpoint_.find(path);
        if (file != nullptr && file->is_written &&
            (path == entry.path || file->kind != File::Kind::folder))
          return entries.push_back({entry.path});
      }
    });
  }
  for (const Original& original : checkpoint_.originals)
    entries.push_back({original.path, original.state, original.size, -1});
  manifest.replace(entries, manifest.ignore_rules());
}

void Restoration::put_back(sandbox::Session& session, const std::stop_token& stop) const {
  // In the queue, whose input has a faster way.
  const auto run = [&](const protocol::FileJob& job, const Io& io, const std::stop_token& token) {
    return session.run({.argv = {"files"}}, io, token,
                       {.longest = sandbox::longest_file_work, .files = job});
  };
  sandbox::put_files(
      run, [&](auto& outbox, auto& sender) { send_written(session, outbox, sender); }, stop);
  replace_originals(*session.manifest());
}

void Restoration::note_applied(const changes::Store& store) const {
  changes::Blobs blobs = store.blobs();
  for (const auto& entry : checkpoint_.applied) {
    for (const std::string& id : {entry.second.before.id, entry.second.after.id}) {
      if (!contents_.has(id)) continue;
      blobs.begin();
      contents_.read(id, [&](std::string_view bytes) { blobs.add(bytes); });
      blobs.finish();
    }
  }
  store.set_applied(checkpoint_.applied);
}

}  // namespace cordon::checkpoints
