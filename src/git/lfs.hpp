// Git LFS, without its program: git has a pointer where the work tree has the content.
#pragma once

#include <stop_token>

#include "git/repository.hpp"

namespace cordon::git {

inline constexpr std::size_t largest_pointer = 1024;

/// Whether `pointer` is one, and stands for the very bytes of that regular file.
bool points_to(std::string_view pointer, const fs::path& file);

/// Stores the content of `file` under the name that it has itself computed.
void add_lfs_object(const Repository& repository, const fs::path& file);

/// Replaces each pointer that was checked out in `made` with the content that `source` has for it.
/// Throws a Refusal if that was never fetched, and the file is no pointer in the work tree either.
void fill_in_pointers(const Repository& source, const Repository& made,
                      const std::stop_token& stop);

}  // namespace cordon::git
