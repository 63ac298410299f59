// Git holds a file in memory several times over to make its patch. This writes the same binary
// patch piece by piece.
#pragma once

#include "changes/store.hpp"

namespace cordon::changes {

/// Neither side is a link, and `blobs` has each that exists.
void write_large_patch(const Change& change, const Blobs& blobs,
                       const std::function<void(std::string_view)>& write);

/// As git reads a name with any bytes in it.
std::string quoted_for_git(std::string_view path);
const char* git_mode(FileState::Kind kind);

}  // namespace cordon::changes
