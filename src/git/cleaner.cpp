#include "git/cleaner.hpp"

#include "base/host/files.hpp"
#include "base/model/refusal.hpp"
#include "base/os/beneath.hpp"
#include "base/text/strings.hpp"
#include "git/binary.hpp"
#include "git/command.hpp"

namespace cordon::git {
namespace {

constexpr std::size_t largest_record = 64U << 20U;

bool is_git_folder(const fs::path& folder) {
  return folder.filename() == ".git" ||
         (has_entry(folder / "HEAD") &&
          (has_entry(folder / "objects") || has_entry(folder / "commondir")));
}

/// A reftable has its refs first and its compressed reflog last, with a footer that says where each
/// starts. This cuts off the reflog.
std::optional<std::string> reftable_without_log(const std::string& table) {
  if (!table.starts_with("REFT") || table.size() < 5) return std::nullopt;
  const std::size_t header = table[4] == 1 ? 24 : 28;
  const std::size_t footer = header + 5 * 8 + 4;
  if (table.size() < header + footer) return std::nullopt;
  const std::string kept_footer = table.substr(table.size() - footer, header + 3 * 8);
  const std::uint64_t log_start =
      table[header] == 'g' ? header : big_endian(table.substr(table.size() - 20, 8));
  if (log_start == 0) return std::nullopt;
  const std::string new_footer = kept_footer + std::string(2 * 8, '\0');
  return table.substr(0, log_start) + new_footer + crc32(new_footer);
}

/// True also if git cannot say.
bool reflog_may_hold_a_secret(const fs::path& git_dir, const std::stop_token& stop) {
  const auto repository = open_git_folder(git_dir, git_dir);
  if (!repository) return true;
  bool found = false;
  try {
    for_each_record(
        command(*repository,
                {"log", "-z", "--walk-reflogs", "--all", "--no-show-signature", "--format=%gs"}),
        stop, [&](std::string_view message) { found = found || clean_record(message); });
  } catch (const Refusal&) {
    return true;
  }
  return found;
}

}  // namespace

bool Cleaner::is_of_interest(std::string_view path) {
  return is_one_of(base_name(path), {"config", "config.worktree", "HEAD"});
}

void Cleaner::consider(const fs::path& file, Placement placement) {
  if (!is_of_interest(file.native()) || !is_git_folder(file.parent_path())) return;
  int budget = 100;  // Includes can form a cycle.
  if (file.filename() != "HEAD") return add_config(file, placement, budget);
  if (seen_.insert(file).second) add_records(file.parent_path());
}

void Cleaner::add_config(const fs::path& file, Placement placement, int& budget) {
  const auto real = host::real_path(file);
  if (!real || !within_any(*real, areas_) || --budget < 0) return;
  const auto text = read_plain(*real, largest_config);
  if (!text) return;
  Config config = parse_config(*text);
  if (text->size() > largest_config) config = {.is_whole = false};
  if (auto cleaned = clean_config(config, placement)) replacements_[*real] = std::move(*cleaned);
  for (const Setting& setting : config.settings) {
    if (is_include(setting))
      add_config(file.parent_path() / setting.value.value_or(""), Placement::in_place, budget);
  }
}

void Cleaner::add_records(const fs::path& git_dir) {
  os::Beneath files(git_dir);
  files.walk("", [&](const std::string& path, bool is_folder) {
    if (stop_.stop_requested()) throw Interrupted();
    if (is_folder) {
      if (path == "reftable") add_reftables(git_dir);
      return is_within(path, "logs") || is_within(path, "lfs/logs") ||
             is_one_of(path, {"lfs", "remotes", "branches"});
    }
    if (is_one_of(path, {"index", "packed-refs", "config", "config.worktree"}) ||
        path.starts_with("sharedindex.")) {
      return false;
    }
    const auto text = files.read(path, largest_record);
    // What add_config() makes of an included file stands, whichever comes first.
    if (auto cleaned = clean_record(text.value_or("")))
      replacements_.emplace(git_dir / path, std::move(*cleaned));
    return false;
  });
}

void Cleaner::add_reftables(const fs::path& git_dir) {
  if (!reflog_may_hold_a_secret(git_dir, stop_)) return;
  os::Beneath files(git_dir);
  files.walk("reftable", [&](const std::string& path, bool) {
    if (auto table = reftable_without_log(files.read(path, 1U << 30U).value_or("")))
      replacements_[git_dir / path] = std::move(*table);
    return false;
  });
}

}  // namespace cordon::git
