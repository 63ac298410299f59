#include "base/host/write_record.hpp"

#include <system_error>

#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/os/file_times.hpp"
#include "base/text/strings.hpp"

namespace cordon::host {
namespace {

/// The time of birth tells a new folder from a deleted one that had the same inode.
std::optional<fs::path> record_name(const fs::path& path, std::string_view kind) {
  const auto status = status_of(path);
  if (!status) return std::nullopt;
  return cat("written/", status->st_ino, "-", os::birth_time(path).value_or(os::FileTime()).count(),
             ".", kind);
}

void write_record(const fs::path& path, std::string_view kind, std::string_view content) {
  const auto name = record_name(path, kind);
  if (!name) return;
  try {
    ensure_file(make_private_folder(state_folder()) / *name, content, 0600);
  } catch (const std::system_error&) {
    // CI jobs often run under a uid whose home is missing or read-only.
    ensure_file(cache_folder() / *name, content, 0600);
  }
}

std::optional<std::string> read_record(const fs::path& path, std::string_view kind) {
  constexpr std::size_t limit = 64U << 20U;
  const auto name = record_name(path, kind);
  if (!name) return std::nullopt;
  auto content = read_file_if_readable(state_folder() / *name, limit);
  return content ? content : read_file_if_readable(cache_folder() / *name, limit);
}

}  // namespace

void record_writable(const fs::path& real_path, Spared spared) {
  write_record(real_path, spared == Spared::dot_git ? "except-git" : "all", "");
}

bool was_writable(const fs::path& path) {
  if (is_within(path.native(), cache_folder().native())) return false;  // Every sandbox covers it.
  for (fs::path place = path;; place = place.parent_path()) {
    const bool in_its_git = is_within(path.native(), (place / ".git").native());
    if (read_record(place, "all") || (!in_its_git && read_record(place, "except-git"))) return true;
    if (!place.has_relative_path()) return false;
  }
}

void record_links(const fs::path& real_path, const Links& links) {
  std::string text;
  // The slash keeps a field that names the folder itself from being empty.
  for (const auto& [link, target] : links) text += cat(link, '\0', '/', target, '\0');
  write_record(real_path, "links", text);
}

Links recorded_links(const fs::path& real_path) {
  const std::string text = read_record(real_path, "links").value_or("");
  const auto fields = split(text, '\0');
  Links links;
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2)
    links.emplace(fields[i], fields[i + 1].substr(1));
  return links;
}

}  // namespace cordon::host
