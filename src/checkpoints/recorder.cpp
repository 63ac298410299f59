#include "checkpoints/recorder.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/text/glob.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "sandbox/fetch.hpp"

namespace cordon::checkpoints {
namespace {

namespace inside = policy::inside;

constexpr std::size_t most_files = 4'000'000;
/// For a checkpoint that nobody asked for, and that delays a close.
constexpr Bytes most_new_bytes = 512_MiB;

/// All that tells two checkpoints of one sandbox apart, but for times and what was deleted of an
/// image.
std::string written_files(const Checkpoint& checkpoint) {
  Hasher hasher;
  for (const File& file : checkpoint.files) {
    if (file.is_in_copy() || (file.is_written && file.kind != File::Kind::folder))
      hasher.add(cat(file.path, '\0', file.mode, ' ', file.content, file.link_target, '\0'));
  }
  return hasher.finish();
}

bool by_path(const File& one, const File& other) {
  return one.path < other.path;
}

}  // namespace

bool is_state_of_git(std::string_view path) {
  if (path.starts_with('/') || !workspace::has_component(path, ".git")) return false;
  const std::string_view below = changes::below_git(path);
  return !is_within(below, "objects") && !is_within(below, "lfs");
}

/// One checkpoint, while it is made.
class Recorder::Draft {
 public:
  Draft(Recorder& recorder, Contents& contents, std::stop_token stop)
      : recorder_(recorder), contents_(contents), stop_(std::move(stop)) {}

  Checkpoint make(Extent extent) && {
    list(extent);
    std::uint64_t size = 0;
    for (const File* file : lacking(extent)) size += file->size;
    if (extent == Extent::written && size > std::min(most_new_bytes.count, contents_.room() / 2))
      extent = Extent::work;
    if (extent == Extent::work) keep_only_work();
    fetch(extent);
    note_originals();
    made_.summary.has_all_written = extent != Extent::work;
    made_.summary.is_whole =
        extent == Extent::whole || (last_.summary.is_whole && lacking(Extent::whole).empty());
    return std::move(made_);
  }

 private:
  void warn(const std::string& path, const char* problem) {
    if (made_.summary.warnings.size() < 20)
      made_.summary.warnings.push_back(cat(quote(path), problem));
  }

  void list(Extent extent) {
    // Never beside a look for changes, so that the times of the two say which is newer.
    const changes::Tracker::Base base(recorder_.tracker_, stop_);
    made_.summary.made_ms = std::chrono::ceil<std::chrono::milliseconds>(
                                std::chrono::system_clock::now().time_since_epoch())
                                .count();
    const workspace::Manifest& manifest = *recorder_.session_.manifest();
    made_.setting = {manifest.ignore_rules(), manifest.borrowed(),
                     recorder_.session_.borrowed_bytes()};
    protocol::FileJob job{.kind = protocol::FileJob::Kind::list_all};
    if (extent == Extent::work) {
      job.left_out = mapped(made_.setting.borrowed, Glob::literal);
    } else {
      job.folders = {"/tmp", inside::home, plan_.setup.packages, plan_.policy.root ? "/" : ""};
      std::erase_if(job.folders,
                    [this](const auto& top) { return top.empty() || plan_.binds.contains(top); });
    }
    const auto closed = sandbox::read_frames(
        [&](const Io& io) { return run_(job, io, stop_); }, {},
        [&](const protocol::Frame& frame) {
          if (made_.files.size() == most_files)
            throw Refusal(Code::invalid_request,
                          cat("a checkpoint holds at most ", most_files, " files"), "delete some");
          add({frame.as<protocol::Item>()});
        });
    for (const std::string& folder : closed)
      warn(folder, " cannot be listed, so its files are left out");
    std::sort(made_.files.begin(), made_.files.end(), by_path);
    // A folder that is renamed meanwhile can be listed twice.
    const auto same = [](const File& one, const File& other) { return one.path == other.path; };
    made_.files.erase(std::unique(made_.files.begin(), made_.files.end(), same), made_.files.end());
  }

  void add(File file) {
    if (!file.is_written && is_state_of_git(file.path))
      file.is_written = true, file.stamp = "given";
    const File* earlier = file.kind == File::Kind::file ? last_.find(file.path) : nullptr;
    const bool is_same =
        earlier != nullptr && earlier->is_written == file.is_written &&
        earlier->size == file.size && earlier->modified_s == file.modified_s &&
        earlier->modified_ns == file.modified_ns &&
        (!file.is_written || (!file.stamp.empty() && earlier->stamp == file.stamp));
    file.content = is_same ? earlier->content : "";
    // Each sandbox gets its own settings and certificates.
    if (file.modified_s == 0 && plan_.setup.home_files.contains(file.path)) file.is_written = false;
    made_.files.push_back(std::move(file));
  }

  std::vector<File*> lacking(Extent extent) {
    std::vector<File*> files;
    for (File& file : made_.files) {
      if (file.kind != File::Kind::file || !file.content.empty()) continue;
      const bool is_of_tree =
          file.is_in_copy() || is_within(file.path, inside::packages) ||
          (is_within(file.path, inside::home) && !plan_.setup.home_files.contains(file.path));
      if (file.is_written || (extent == Extent::whole && is_of_tree)) files.push_back(&file);
    }
    return files;
  }

  void keep_only_work() {
    std::unordered_set<std::string> work;
    const auto add_with_folders = [&](std::string path) {
      while (!path.empty() && work.insert(path).second) path = folder_of(path);
    };
    const changes::Tracker::Base base(recorder_.tracker_, stop_);
    for (const auto& sent : base.files()) add_with_folders(sent.first);
    for (const changes::Change& change : recorder_.store_.changes().changes)
      add_with_folders(change.path);
    const auto is_work = [&](const File& file) {
      return work.contains(file.path) ||
             (file.is_in_copy() && workspace::has_component(file.path, ".git"));
    };
    std::erase_if(made_.files, [&](const File& file) { return !is_work(file); });
    std::vector<File> others;
    std::copy_if(
        last_.files.begin(), last_.files.end(), std::back_inserter(others), [&](const File& file) {
          const File* folder = made_.find(folder_of(file.path));
          return !is_work(file) && (folder == nullptr || folder->kind == File::Kind::folder);
        });
    append(made_.files, others);
    std::sort(made_.files.begin(), made_.files.end(), by_path);
  }

  void fetch(Extent extent) {
    std::map<std::string, File*> wanted;
    std::string asked;
    for (File* file : lacking(extent)) {
      wanted[file->path] = file;
      asked += cat(file->path, '\0');
    }
    if (wanted.empty()) return;
    File* current = nullptr;
    const auto begin = [&](const protocol::TreeEntry& entry) {
      if (current != nullptr) current->content = contents_.finish();
      const auto found =
          entry.kind == protocol::TreeEntry::Kind::file ? wanted.find(entry.path) : wanted.end();
      current = found == wanted.end() ? nullptr : found->second;
      if (current == nullptr) return;
      current->size = 0;
      wanted.erase(found);
    };
    const auto take = [&](std::string_view bytes) {
      if (current != nullptr) current->size += bytes.size(), contents_.add(bytes);
    };
    const protocol::FileJob job{.kind = protocol::FileJob::Kind::send_listed,
                                .max_bytes = UINT64_MAX};
    sandbox::read_tree([&](const Io& io) { return run_(job, io, stop_); }, std::move(asked),
                       UINT64_MAX, most_files, {begin, take});
    begin({});
    std::set<std::string> absent;
    for (const auto& [path, file] : wanted) {
      absent.insert(path);
      if ((file->mode & S_IRUSR) == 0) warn(path, " cannot be read, so it is left out");
    }
    std::erase_if(made_.files, [&](const File& file) { return absent.contains(file.path); });
  }

  void note_originals() {
    changes::Tracker::Base base(recorder_.tracker_, stop_);
    std::vector<std::string> paths;
    for (const auto& sent : base.files()) {
      const File* file = made_.find(sent.first);
      if (file == nullptr || file->is_written || sent.second.modified_s < 0)
        paths.push_back(sent.first);
    }
    std::sort(paths.begin(), paths.end());
    std::vector<std::string> sought = paths;
    std::erase_if(sought, [&](const std::string& path) {
      return contents_.has(base.files().at(path).state.id);
    });
    base.seek_contents(sought, stop_);
    const changes::Blobs blobs = recorder_.store_.blobs();
    const auto keep = [&](const std::string& id) {
      if (!contents_.has(id) && blobs.has(id)) contents_.keep_file(blobs.path(id));
    };
    for (const std::string& path : paths) {
      const changes::Sent& sent = base.files().at(path);
      made_.originals.push_back({path, sent.state, sent.size});
      keep(sent.state.id);
    }
    made_.applied = recorder_.store_.applied();
    for (const auto& entry : made_.applied) keep(entry.second.after.id);
  }

  Recorder& recorder_;
  Contents& contents_;
  std::stop_token stop_;
  const policy::Plan& plan_ = recorder_.session_.plan();
  const Checkpoint& last_ = recorder_.last_;
  sandbox::FileRunner run_ = sandbox::file_runner(recorder_.session_);
  Checkpoint made_;
};

void Recorder::save(Checkpoint checkpoint, const std::string& name, Contents& contents) {
  std::vector<std::string> names{Names::latest};
  if (!name.empty()) names.push_back(name);
  names_.save(names, checkpoint, contents);
  names_.note_needs(needs_);
  last_ = std::move(checkpoint);
}

void Recorder::begin_with(Checkpoint checkpoint) {
  const std::lock_guard lock(mutex_);
  Contents contents;
  save(std::move(checkpoint), "", contents);
}

Summary Recorder::record(Extent extent, const std::string& name, const std::stop_token& stop,
                         const Checkpoint* unless_like) {
  const std::lock_guard lock(mutex_);
  const Bytes limit = session_.plan().policy.snapshot_limit;
  const bool is_tight = store::CheckpointFolder().size().now > limit.count / 2;
  Names::sweep(is_tight && !name.empty() ? Names::Sweep::now : Names::Sweep::if_worth_it);
  Contents contents(limit);
  if (!names_.has(Names::latest)) last_ = {};  // Somebody has emptied the cache.
  Checkpoint made = Draft(*this, contents, stop).make(extent);
  const bool is_known =
      unless_like != nullptr && written_files(made) == written_files(*unless_like);
  save(std::move(made), is_known ? "" : name, contents);
  return last_.summary;
}

}  // namespace cordon::checkpoints
