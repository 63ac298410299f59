#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace cordon {

std::string sha256(std::string_view bytes);
std::string sha512(std::string_view bytes);
/// 128 bits of the SHA-256 of `bytes`, as 32 hex digits.
std::string content_hash(std::string_view bytes);

/// SipHash with a fixed key, for tables.
std::uint64_t short_hash(std::string_view bytes);

/// BLAKE2b, for content that comes in pieces.
class Hasher {
 public:
  Hasher();
  ~Hasher();
  void add(std::string_view bytes);
  /// As 40 hex digits. It then starts anew.
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace cordon
