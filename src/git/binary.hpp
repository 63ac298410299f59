// The numbers and checksums of git's binary files. Pure.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cordon::git {

std::uint64_t big_endian(std::string_view bytes);

/// Each as the bytes that git writes.
std::string sha1(std::string_view bytes);
std::string crc32(std::string_view bytes);

}  // namespace cordon::git
