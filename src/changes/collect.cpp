// Finding out what changed: the supervisor lists the copy, and the host fetches what may differ
// from its manifest. No program in the sandbox is asked.
#include <unordered_map>

#include "changes/access.hpp"
#include "changes/guard.hpp"
#include "changes/host_state.hpp"
#include "git/command.hpp"
#include "protocol/copied_tree.hpp"
#include "sandbox/fetch.hpp"
#include "text/strings.hpp"
#include "text/units.hpp"
#include "text/utf8.hpp"

namespace cordon::changes {
namespace {

using protocol::FileJob;
using workspace::Manifest;

constexpr Bytes most_bytes = 1_GiB;
constexpr std::size_t most_new_files = 2'000'000;
constexpr std::size_t most_new_name_bytes = 256U << 20U;
constexpr std::size_t most_warnings = 20;

class Collector {
 public:
  Collector(sandbox::Session& session, const Manifest& manifest, const Store& store,
            std::stop_token stop)
      : run_(sandbox::file_runner(session)),
        manifest_(manifest),
        about_(store.about()),
        blobs_(store.blobs()),
        stop_(std::move(stop)) {}

  ChangeSet run() {
    manifest_.for_each([this](Manifest::Entry& entry) {
      sent_[entry.path] = {entry.size, entry.modified_s};
    });
    list();
    choose_new_files();
    fetch();
    compare();
    for (const std::string& path : unfetched_) {
      set_.unknown.push_back(path);
      warn(path, cat("cannot be read, or is past the limit of ", format_size(most_bytes)));
    }
    if (warning_count_ > most_warnings)
      set_.warnings.push_back(cat(warning_count_ - most_warnings, " more paths are left out"));
    std::sort(set_.changes.begin(), set_.changes.end(),
              [](const Change& a, const Change& b) { return a.path < b.path; });
    return std::move(set_);
  }

 private:
  struct Sent {
    std::uint64_t size = 0;
    std::int64_t modified_s = 0;
    bool was_found = false;
  };

  sandbox::Runner runner(FileJob job) const {
    return [this, job = std::move(job)](const Io& io) { return run_(job, io, stop_); };
  }

  void warn(const std::string& path, const std::string& why) {
    if (++warning_count_ <= most_warnings)
      set_.warnings.push_back(cat(quote(path.empty() ? "." : path), " is left out: it ", why));
  }

  void list() {
    FileJob job{.kind = FileJob::Kind::list, .left_out = {"**/.git"}};
    if (!about_.owns_node_modules) job.left_out.emplace_back("**/node_modules");
    for (const std::string& path : about_.borrowed) job.left_out.push_back(Glob::literal(path));
    std::size_t name_bytes = 0;
    sandbox::read_frames(runner(job), {}, [&](const protocol::Frame& frame) {
      auto found = frame.as<protocol::Found>();
      if (!protocol::is_plain_path(found.path) && !(found.is_unreadable && found.path.empty()))
        throw protocol::Malformed("an entry came that was not asked for");
      const auto sent = sent_.find(found.path);
      if (sent != sent_.end() && !found.is_unreadable) {
        sent->second.was_found = true;
        if (found.is_touched || found.size != sent->second.size ||
            found.modified_s != sent->second.modified_s)
          unfetched_.insert(found.path);
        return;
      }
      name_bytes += found.path.size();
      if (new_.size() + closed_.size() == most_new_files || name_bytes > most_new_name_bytes) {
        throw Refusal(Code::invalid_request, "the copy has more than 2 million new files",
                      "delete its build outputs");
      }
      (found.is_unreadable ? closed_ : new_).push_back(std::move(found.path));
    });
  }

  void choose_new_files() {
    std::vector<std::string> asked = new_;
    for (const std::string& path : closed_) asked.push_back(child_path(path, "x"));
    const auto ignored = git::ignored_among(asked, manifest_.ignore_rules(), stop_);
    for (const std::string& path : closed_) {
      set_.unknown.push_back(path);
      if (!ignored.contains(child_path(path, "x"))) warn(path, "cannot be listed");
    }
    for (const std::string& path : new_) {
      if (!ignored.contains(path) && may_come_back(path, FileState::Kind::file))
        unfetched_.insert(path);
    }
  }

  bool may_come_back(const std::string& path, FileState::Kind kind) {
    const std::string why = guard_.why_not(about_.workspace / path, kind);
    if (!why.empty()) warn(path, why);
    return why.empty();
  }

  void fetch() {
    if (unfetched_.empty()) return;
    std::string asked;
    for (const std::string& path : unfetched_) asked += cat(path, '\0');
    FileState* current = nullptr;
    const auto end_file = [&] {
      if (current != nullptr) std::exchange(current, nullptr)->id = blobs_.finish();
    };
    const auto begin_file = [&](const protocol::TreeEntry& entry) {
      end_file();
      if (entry.kind == protocol::TreeEntry::Kind::folder) return;
      if (unfetched_.erase(entry.path) == 0)
        throw protocol::Malformed("an entry came that was not asked for");
      current = &(fetched_[entry.path] = {FileState::kind_of(entry)});
      blobs_.begin();
      blobs_.add(entry.link_target);
    };
    sandbox::read_tree(runner({.kind = FileJob::Kind::send_listed, .max_bytes = most_bytes.count}),
                       std::move(asked), most_bytes.count, unfetched_.size(),
                       {begin_file, [&](std::string_view bytes) { blobs_.add(bytes); }});
    end_file();
  }

  bool is_unknown(const std::string& path) const {
    return std::any_of(closed_.begin(), closed_.end(), [&](const std::string& folder) {
      return folder.empty() || is_within(path, folder);
    });
  }

  void compare() {
    manifest_.for_each([this](Manifest::Entry& entry) {
      const auto fetched = fetched_.extract(entry.path);
      const bool is_deleted = !sent_.at(entry.path).was_found && !is_unknown(entry.path);
      if (!fetched && !is_deleted) return;
      const FileState after = fetched ? fetched.mapped() : FileState();
      if (after == entry.state || !may_come_back(entry.path, after.kind)) return;
      keep_old_content(entry);
      if (after != entry.state) set_.changes.push_back({entry.path, entry.state, after});
    });
    for (const auto& [path, state] : fetched_) {
      if (may_come_back(path, state.kind)) set_.changes.push_back({path, FileState(), state});
    }
  }

  /// From the manifest, or the host's file, or git's index: whichever still has it.
  void keep_old_content(Manifest::Entry& entry) {
    if (blobs_.has(entry.state.id) || entry.size > most_bytes.count) return;
    if (entry.content) {
      blobs_.begin();
      blobs_.add(*entry.content);
      blobs_.finish();
      return;
    }
    if (!host::status_of(about_.workspace)) return;
    os::Beneath tree(about_.workspace);
    const auto status = tree.status(entry.path);
    if (status && static_cast<std::uint64_t>(status->st_size) == entry.size) {
      const std::string id = state_on_host(tree, entry.path, &blobs_).id;
      // A sparse file has no hash, so its size and time must do.
      if (entry.state.id.empty() && os::modified(*status).tv_sec == entry.modified_s)
        entry.state.id = id;
      if (id == entry.state.id) return;
    }
    if (!repository_) return;
    host::Command show = git::command(*repository_, {"cat-file", "blob", ":./" + entry.path});
    show.cwd = about_.workspace;
    blobs_.begin();
    host::capture(show, {.stop = stop_, .on_out = [this](auto bytes) { blobs_.add(bytes); }});
    blobs_.finish();
  }

  sandbox::FileRunner run_;
  const Manifest& manifest_;
  About about_;
  Blobs blobs_;
  std::stop_token stop_;
  Guard guard_{about_};
  std::optional<git::Repository> repository_ = git::open_enclosing(about_.workspace);
  std::unordered_map<std::string, Sent> sent_;
  std::vector<std::string> new_;
  std::vector<std::string> closed_;
  std::set<std::string> unfetched_;
  std::map<std::string, FileState> fetched_;
  ChangeSet set_;
  std::size_t warning_count_ = 0;
};

}  // namespace

void collect(sandbox::Session& session, const Store& store, const std::stop_token& stop) {
  if (session.manifest() == nullptr) return;
  const os::Fd lock = store.lock(stop);
  store.set_changes(Collector(session, *session.manifest(), store, stop).run());
}

}  // namespace cordon::changes
