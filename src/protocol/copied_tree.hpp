// One file or folder on its way into or out of a sandbox, as cp(1) would copy it.
#pragma once

#include <filesystem>

#include "protocol/tree_sender.hpp"

namespace cordon::protocol {

/// Writes tree frames whose paths start with FileJob::top. A link at `source` itself is followed.
/// `is_wanted` gets real paths. Returns notes on devices and the like.
/// Throws if something cannot be read.
std::vector<std::string> send_copy(int fd, const std::filesystem::path& source,
                                   const std::function<bool(const std::string&)>& is_wanted);

/// What a copy of `source` is called inside a folder. Empty for "folder/.", which means its
/// content.
std::string name_of_copy(std::string_view source);

/// The path of one of those frames, with `name` for its start. Throws Malformed.
std::string renamed(const std::string& path, const std::string& name);

/// No name in it is empty, "." or "..".
bool is_plain_path(std::string_view path);

}  // namespace cordon::protocol
