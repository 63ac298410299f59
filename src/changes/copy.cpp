// Files on their way into a sandbox, and out of it.
#include <unistd.h>

#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/access.hpp"
#include "changes/guard.hpp"
#include "changes/install.hpp"
#include "protocol/copied_tree.hpp"
#include "sandbox/fetch.hpp"
#include "workspace/hiding.hpp"
#include "workspace/secrets.hpp"

namespace cordon::changes {
namespace {

constexpr std::uint64_t most_copied_files = 2'000'000;

void note_left_out(Copied& copied, const std::string& path, std::string_view why) {
  constexpr std::size_t most = 20;
  if (copied.warnings.size() < most)
    copied.warnings.push_back(cat(quote(path), " is left out: it ", why));
  if (copied.warnings.size() == most) copied.warnings.emplace_back("more may be left out");
}

[[noreturn]] void refuse_target(const fs::path& path, std::string_view why) {
  throw Refusal(Code::invalid_request, cat(quote(path.native()), " ", why), "name another place");
}

/// Where a copy goes: a real folder that exists, and the path below it. That is empty if the copy
/// fills the folder.
struct Place {
  fs::path root;
  fs::path below;
};

/// Links are followed only where the repository has no say in them.
Place place_of_copy(const About& about, const fs::path& target, const std::string& name) {
  fs::path folder = (fs::absolute(target) / "").parent_path();
  fs::path below = fs::is_directory(target) ? name : "";
  while (!fs::is_directory(folder)) {
    if (folder.filename() == ".." || (!below.empty() && git::has_entry(folder)))
      refuse_target(folder, "is not a folder");
    if (folder.filename() != ".") below = child_path(folder.filename().native(), below.native());
    folder = folder.parent_path();
  }
  const host::Route route = host::follow_links(folder);
  for (const fs::path& link : route.links) {
    if (is_within(link.native(), about.workspace.native()))
      refuse_target(link, "is a link in the workspace");
  }
  if (route.error != 0) refuse_target(folder, "is not a folder");
  if (!below.empty() && fs::is_directory(fs::symlink_status(route.end / below)))
    return {route.end / below, ""};
  return {route.end, below};
}

}  // namespace

Copied copy_in(const Access& access, const fs::path& source, const std::string& inside,
               const std::stop_token& stop) {
  const About about = access.store.about();
  const auto hidden = workspace::hide_globs({.workspace = about.workspace, .hide = about.hide});
  const workspace::Secrets secrets({.workspace = about.workspace});
  Copied copied;
  const auto is_shown = [&](const std::string& path) {
    if (stop.stop_requested()) throw Interrupted();
    const bool is_hidden =
        path != about.workspace && is_within(path, about.workspace.native()) &&
        any_covers(hidden, fs::path(path).lexically_relative(about.workspace).native());
    if (is_hidden && path == host::real_path(source)) {
      throw Refusal(Code::policy_denied, cat(quote(path), " is hidden from this sandbox"),
                    "open one that does not hide it");
    }
    // One that is named is what the operator wants there.
    const bool is_secret = is_within(path, about.workspace.native()) &&
                           path != host::real_path(source) &&
                           secrets.has(fs::path(path).lexically_relative(about.workspace));
    if (is_hidden || is_secret)
      note_left_out(copied, path,
                    is_hidden ? "is hidden" : "may be a secret, and goes in only by its own name");
    return !is_hidden && !is_secret;
  };
  const os::Fd frames = host::unnamed_file();
  try {
    append(copied.warnings, protocol::send_copy(frames.get(), source, is_shown));
  } catch (const std::runtime_error& error) {
    throw Refusal(Code::invalid_request, error.what(), "check that path");
  }
  ::lseek(frames.get(), 0, SEEK_SET);
  const std::string name = protocol::name_of_copy(source.native());
  const bool goes_below = inside.ends_with('/') && !fs::is_directory(source);
  const protocol::FileJob job{.kind = protocol::FileJob::Kind::store,
                              .path = goes_below ? inside + name : inside,
                              .name = name};
  sandbox::feed(access.run, job, Descriptor{frames.get()}, stop);
  return copied;
}

Copied copy_out(const Access& access, const std::string& inside, const fs::path& target,
                const std::stop_token& stop) {
  const About about = access.store.about();
  const std::string name = protocol::name_of_copy(inside);
  Place place = place_of_copy(about, target, name);
  const fs::path root = place.root;
  const Guard guard(about);
  os::Beneath tree(root);
  const host::TemporaryPath folder;
  Blobs blobs(folder.get());
  std::vector<Change> files;
  Copied copied;
  bool is_open = false;
  std::string skipped_folder;
  const auto end_file = [&] {
    if (std::exchange(is_open, false)) files.back().after.id = blobs.finish();
  };
  const auto begin_file = [&](const protocol::TreeEntry& entry) {
    end_file();
    const FileState::Kind kind = FileState::kind_of(entry);
    const bool is_top = entry.path == protocol::FileJob::top;
    if (is_top && kind != FileState::Kind::folder && !target.has_filename() &&
        !fs::is_directory(target))
      place.below /= name;
    const std::string path = protocol::renamed(entry.path, place.below);
    const std::string whole = path.empty() ? root : root / path;
    std::string why = kind == FileState::Kind::link ? "is a link" : guard.why_not(whole, kind);
    if (why.empty() && !is_top && guard.is_config(whole))
      why = "is a project's config, which is written only when a person names it";
    if (is_top && !why.empty()) refuse_target(whole, why);
    if (!why.empty()) {
      if (skipped_folder.empty() || !is_within(whole, skipped_folder)) {
        note_left_out(copied, whole, why);
        if (kind == FileState::Kind::folder) skipped_folder = whole;
      }
      return;
    }
    const auto there = tree.status(path);
    if (there && kind != FileState::Kind::folder && !S_ISREG(there->st_mode))
      refuse_target(whole, "is there already, and is not a regular file");
    if (path.empty()) return;
    files.emplace_back().path = path;
    files.back().after.kind = kind;
    is_open = kind != FileState::Kind::folder;
    if (is_open) blobs.begin();
  };
  const protocol::FileJob job{.kind = protocol::FileJob::Kind::send, .path = inside};
  const auto notes = sandbox::read_tree([&](const Io& io) { return access.run(job, io, stop); }, {},
                                        about.disk_limit, most_copied_files,
                                        {begin_file, [&](std::string_view bytes) {
                                           if (is_open) blobs.add(bytes);
                                         }});
  end_file();
  Destination destination(root, stop);
  destination.install(files, blobs);
  append(copied.warnings, destination.warnings());
  append(copied.warnings, notes);
  return copied;
}

void read_out(const Access& access, const std::string& inside,
              const std::function<void(std::string_view)>& on_bytes, const std::stop_token& stop) {
  const protocol::FileJob job{.kind = protocol::FileJob::Kind::send, .path = inside};
  const auto begin = [&](const protocol::TreeEntry& entry) {
    if (entry.kind == protocol::TreeEntry::Kind::file) return;
    throw Refusal(
        Code::invalid_request,
        cat(quote(inside), " is not a regular file, and only one of those can go to stdout"),
        "name a file, or copy it to a folder");
  };
  sandbox::read_tree([&](const Io& io) { return access.run(job, io, stop); }, {}, UINT64_MAX, 1,
                     {begin, on_bytes});
}

}  // namespace cordon::changes
