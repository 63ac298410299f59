#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cordon {

std::string sha256(std::string_view bytes);
/// 128 bits of the SHA-256 of `bytes`, as 32 hex digits.
std::string content_hash(std::string_view bytes);

std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace cordon
