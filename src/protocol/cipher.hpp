#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace cordon::protocol {

/// ChaCha20 over one stream of bytes. It hides them from who reads a pod's log, and proves nothing
/// about who wrote them. A key serves one stream only.
class Cipher {
 public:
  static std::string new_key();
  /// Throws Malformed for a key of another size.
  explicit Cipher(std::string key);

  /// Encrypts or decrypts the next bytes.
  void apply(std::span<char> bytes);

 private:
  std::string key_;
  std::uint64_t position_ = 0;
};

}  // namespace cordon::protocol
