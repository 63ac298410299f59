#include "supervisor/matching_files.hpp"

#include <unistd.h>

#include "base/os/beneath.hpp"
#include "base/text/glob.hpp"
#include "base/text/strings.hpp"
#include "protocol/tree_sender.hpp"

namespace cordon::supervisor {
namespace {

class MatchingFiles {
 public:
  MatchingFiles(const std::string& root, const protocol::Fetch& fetch)
      : left_(fetch), tree_(root) {}

  void send() {
    os::Beneath::Unreadable unreadable;
    if (left_.is_for_snapshot)
      unreadable = [this](const std::string& path) { note(path, "cannot be listed"); };
    tree_.walk(
        "", [this](const std::string& path, bool is_folder) { return visit(path, is_folder); },
        unreadable);
    for (std::size_t i = 0; i < globs_.size() && !left_.is_for_snapshot; ++i) {
      if (!matched_[i]) note(cat("nothing matches '", left_.patterns[i], "'"));
    }
    sender_.finish(end_);
  }

 private:
  void note(const std::string& text) {
    constexpr std::size_t most_notes = 20;
    if (end_.notes.size() < most_notes) end_.notes.push_back(text.substr(0, 4096));
  }
  void note(const std::string& path, const char* problem) { note(cat("'", path, "' ", problem)); }

  bool visit(const std::string& path, bool is_folder) {
    // On the host, git would take it for a repository's and obey its config.
    if (left_.is_for_snapshot ? any_covers(left_out_, path) : base_name(path) == ".git")
      return false;
    bool is_wanted = false;
    bool leads_on = false;
    for (std::size_t i = 0; i < globs_.size(); ++i) {
      if (globs_[i].covers(path)) matched_[i] = is_wanted = true;
      leads_on = leads_on || (is_folder && (is_wanted || globs_[i].reaches_into(path)));
    }
    if (!is_wanted) return leads_on;
    const auto status = left_.is_for_snapshot ? tree_.status(path) : std::nullopt;
    if (status && S_ISDIR(status->st_mode)) {
      sender_.folder(path, *status);
    } else if (status && S_ISLNK(status->st_mode)) {
      sender_.link(path, *status, tree_.link_target(path).value_or("."));
    } else if (!is_folder && (!status || S_ISREG(status->st_mode))) {
      send_file(path);
    }
    return leads_on;
  }

  void send_file(const std::string& path) {
    const os::Fd file = tree_.open_regular(path);
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0)
      return note(path, "is not a readable regular file");
    const auto size = static_cast<std::uint64_t>(status.st_size);
    if (left_.max_files == 0 || size > left_.max_bytes) return note(path, "is past the limit");
    --left_.max_files;
    left_.max_bytes -= size;
    sender_.file(path, status, file.get());
  }

  protocol::Fetch left_;
  os::Beneath tree_;
  std::vector<Glob> globs_ = anchored_globs(left_.patterns);
  std::vector<Glob> left_out_ = anchored_globs(left_.left_out);
  std::vector<bool> matched_ = std::vector<bool>(globs_.size());
  protocol::TreeEnd end_;
  protocol::Outbox outbox_;
  protocol::TreeSender sender_{outbox_, protocol::drain_to(STDOUT_FILENO, outbox_)};
};

}  // namespace

void write_matching_files(const std::string& workspace, const protocol::Fetch& fetch) {
  MatchingFiles(fetch.is_for_snapshot ? "/" : workspace, fetch).send();
}

}  // namespace cordon::supervisor
