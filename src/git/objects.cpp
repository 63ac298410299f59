#include "git/objects.hpp"

#include "base/host/files.hpp"
#include "base/host/write_record.hpp"
#include "base/text/strings.hpp"

namespace cordon::git {
namespace {

constexpr std::size_t most_alternates = 64;

/// Like real_path(), but follows no link that a command can have made.
std::optional<fs::path> resolve_without_planted_links(const fs::path& path) {
  const host::Route route = host::follow_links(path);
  if (route.error != 0 || any_of(route.links, host::was_writable)) return std::nullopt;
  return route.end;
}

bool is_object_folder(const fs::path& folder) {
  std::error_code ignored;
  return folder.filename() == "objects" && fs::is_directory(folder, ignored) &&
         fs::is_regular_file(folder.parent_path() / "HEAD", ignored) &&
         fs::is_directory(folder.parent_path() / "refs", ignored);
}

void add_alternates(Alternates& found, const fs::path& own, const fs::path& borrower) {
  const fs::path file = borrower / "info/alternates";
  if (!host::status_of(file)) return;
  const auto text = read_plain(file, 64U << 10U);
  if (!text) return found.refused.push_back(file);
  const bool is_planted = host::was_writable(file);
  for (const std::string_view line : split(*text, '\n')) {
    if (line.starts_with('#')) continue;
    const auto folder = is_planted ? std::nullopt : resolve_without_planted_links(borrower / line);
    if (!folder || !is_object_folder(*folder) || found.folders.size() == most_alternates) {
      found.refused.emplace_back(line);
    } else if (*folder != own && !has_item(found.folders, *folder)) {
      found.folders.push_back(*folder);
      add_alternates(found, own, *folder);
    }
  }
}

}  // namespace

Alternates find_alternates(const Repository& repository) {
  Alternates found;
  const fs::path own = repository.common_dir / "objects";
  add_alternates(found, own, own);
  return found;
}

bool holds_objects(std::string_view path) {
  const auto is_hex = [](std::string_view name) {
    return name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  };
  const auto names = split(path, '/');
  if (names.empty() || names.size() > 2) return false;
  if (names[0] != "pack") return names[0].size() == 2 && is_hex(names[0]) && is_hex(names.back());
  return names.size() == 1 || path.ends_with(".pack") || path.ends_with(".idx") ||
         path.ends_with(".promisor");
}

}  // namespace cordon::git
