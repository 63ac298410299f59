// Which folders a sandboxed command has ever been able to write. A file in one of them may be that
// command's work, so it must not decide what a later sandbox is shown.
#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace cordon::host {

/// What stays read-only in a writable folder.
enum class Spared { nothing, dot_git };

/// Call before the command starts. The record follows the folder through a rename.
void record_writable(const std::filesystem::path& real_path, Spared spared);

/// The folder that holds `path` must be a real path.
bool was_writable(const std::filesystem::path& path);

/// Links that a command may remove from a writable folder, and their targets, both relative to it.
using Links = std::set<std::pair<std::string, std::string>>;
void record_links(const std::filesystem::path& real_path, const Links& links);
Links recorded_links(const std::filesystem::path& real_path);

}  // namespace cordon::host
