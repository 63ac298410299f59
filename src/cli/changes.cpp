#include "cli/changes.hpp"

#include "background/client.hpp"
#include "cli/background.hpp"
#include "cli/style.hpp"

namespace cordon::cli {

std::string stat_of(const Diff& diff, std::size_t most) {
  std::vector<std::vector<std::string>> rows;
  std::uint64_t added = 0;
  std::uint64_t deleted = 0;
  for (const FileChange& file : diff.files) {
    added += file.added_lines;
    deleted += file.deleted_lines;
    if (rows.size() == most) continue;
    rows.push_back(
        {cat("  ", to_string(file.kind)), file.path,
         file.is_binary ? "binary" : cat("+", file.added_lines, " -", file.deleted_lines)});
  }
  return cat(
      table(rows),
      rows.size() < diff.files.size() ? cat("  and ", diff.files.size() - most, " more\n") : "",
      counted(diff.files.size(), "file"), " changed, +", added, " -", deleted, '\n');
}

std::vector<std::string> read_paths(const Arguments& arguments) {
  namespace fs = std::filesystem;
  const fs::path workspace =
      background::access_to(read_id(arguments, SIZE_MAX)).store.about().workspace;
  const auto& operands = arguments.operands(SIZE_MAX);
  std::vector<std::string> paths(operands.begin() + 1, operands.end());
  append(paths, arguments.command().value_or(std::vector<std::string>()));
  const fs::path here = host::real_path(".").value_or(workspace);
  const fs::path start = is_within(here.native(), workspace.native()) ? here : workspace;
  for (std::string& path : paths) {
    if (path.empty()) usage_error("a PATH is empty");
    path = (start / path).lexically_normal().lexically_relative(workspace);
  }
  return paths;
}

}  // namespace cordon::cli
