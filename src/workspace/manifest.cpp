#include "workspace/manifest.hpp"

#include <unistd.h>

#include "base/text/strings.hpp"
#include "policy/facts.hpp"
#include "protocol/copied_tree.hpp"
#include "protocol/frame.hpp"

namespace cordon::workspace {
namespace {

constexpr std::size_t largest_kept_file = 1U << 20U;
constexpr std::size_t most_kept_bytes = 16U << 20U;

}  // namespace

bool has_component(std::string_view path, std::string_view name) {
  return contains(path, name) && contains(cat('/', path, '/'), cat('/', name, '/'));
}

FileState::Kind FileState::kind_of(const protocol::TreeEntry& entry) {
  if (entry.kind == protocol::TreeEntry::Kind::link) return Kind::link;
  if (entry.kind == protocol::TreeEntry::Kind::folder) return Kind::folder;
  return (entry.mode & S_IXUSR) != 0 ? Kind::executable : Kind::file;
}

Manifest::Manifest(std::vector<std::string> borrowed, git::IgnoreRules rules)
    : borrowed_(std::move(borrowed)), rules_(std::move(rules)), file_(host::unnamed_file()) {}

bool Manifest::is_borrowed(std::string_view path) const {
  return any_of(borrowed_, [&](const std::string& folder) { return is_within(path, folder); });
}

bool Manifest::is_of_project(std::string_view path) const {
  return !path.starts_with('/') && !has_component(path, ".git") && !is_borrowed(path);
}

void Manifest::note_snapshot(std::string_view frames) {
  while (const auto frame = protocol::take_frame(frames)) {
    if (frame->type != protocol::Type::tree_entry) continue;
    const std::string path = frame->as<protocol::TreeEntry>().path;
    if (!path.empty() && !path.starts_with('/') &&
        !has_component(folder_of(path), policy::inside::package_folder))
      from_snapshot_.insert(path);
  }
}

void Manifest::note_copy(std::string_view frames) {
  while (const auto frame = protocol::take_frame(frames)) {
    if (frame->type == protocol::Type::tree_entry) begin(frame->as<protocol::TreeEntry>());
    if (frame->type == protocol::Type::tree_data) add(frame->payload);
  }
}

void Manifest::begin(const protocol::TreeEntry& entry) {
  if (entry.kind == protocol::TreeEntry::Kind::hole) {
    has_holes_ = true;
    if (current_) current_->size += entry.hole_size;
    return;
  }
  end_entry();
  from_snapshot_.erase(entry.path);
  if (entry.kind == protocol::TreeEntry::Kind::folder || !is_of_project(entry.path)) return;
  owns_package_folders_ =
      owns_package_folders_ || has_component(entry.path, policy::inside::package_folder);
  has_holes_ = false;
  current_ = {entry.path, {FileState::kind_of(entry)}, 0, entry.modified_s, ""};
  add(entry.link_target);
}

void Manifest::add(std::string_view bytes) {
  if (!current_) return;
  hasher_.add(bytes);
  current_->size += bytes.size();
  if (current_->size > largest_kept_file) current_->content.reset();
  if (current_->content) current_->content->append(bytes);
}

void Manifest::end_entry() {
  if (!current_) return;
  Entry entry = *std::exchange(current_, std::nullopt);
  entry.state.id = hasher_.finish();
  if (has_holes_) entry.state.id.clear();
  if (entry.content && entry.state.kind != FileState::Kind::link &&
      base_name(entry.path) == ".gitignore")
    rules_.files[child_path(rules_.prefix, entry.path)] = *entry.content;
  if (has_holes_ || kept_bytes_ + entry.size > most_kept_bytes) entry.content.reset();
  if (entry.content) kept_bytes_ += entry.size;
  pending_.add(entry);
  if (pending_.pending().size() > protocol::chunk_size) protocol::drain_to(file_.get(), pending_)();
}

void Manifest::finish() {
  end_entry();
  protocol::drain_to(file_.get(), pending_)();
  for (const std::string& path : std::exchange(from_snapshot_, {})) {
    if (!is_borrowed(path)) borrowed_.push_back(path);
  }
}

void Manifest::replace(const std::vector<Entry>& entries, git::IgnoreRules rules) {
  rules_ = std::move(rules);
  ::lseek(file_.get(), 0, SEEK_END);
  for (const Entry& entry : entries) {
    pending_.add(entry);
    protocol::drain_to(file_.get(), pending_)();
  }
}

void Manifest::for_each(const std::function<void(Entry&)>& visit) const {
  ::lseek(file_.get(), 0, SEEK_SET);
  protocol::Link stored(os::duplicate(file_.get()), {});
  while (const auto frame = stored.receive()) {
    auto entry = frame->as<Entry>();
    visit(entry);
  }
}

}  // namespace cordon::workspace
