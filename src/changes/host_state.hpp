#pragma once

#include "base/os/beneath.hpp"
#include "changes/store.hpp"

namespace cordon::changes {

/// Nothing is at a path below a file or a link. What cannot be read, and a device or the like, is a
/// file that equals no other. With `blobs`, the content is kept there.
FileState state_on_host(os::Beneath& tree, const std::string& path, Blobs* blobs = nullptr);

}  // namespace cordon::changes
