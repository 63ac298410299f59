#include "protocol/cipher.hpp"

#include <sodium.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/os/fd.hpp"
#include "protocol/codec.hpp"

namespace cordon::protocol {

std::string Cipher::new_key() {
  std::string key(crypto_stream_chacha20_KEYBYTES, '\0');
  if (::getentropy(key.data(), key.size()) != 0) os::throw_errno("getentropy");
  return key;
}

Cipher::Cipher(std::string key) : key_(std::move(key)) {
  if (key_.size() != crypto_stream_chacha20_KEYBYTES || ::sodium_init() < 0)
    throw Malformed("the channel's key cannot be used");
}

void Cipher::apply(std::span<char> bytes) {
  constexpr std::size_t block_size = 64;
  const auto run = [this](std::span<char> blocks) {
    const std::array<unsigned char, crypto_stream_chacha20_NONCEBYTES> nonce{};
    auto* data = reinterpret_cast<unsigned char*>(blocks.data());
    ::crypto_stream_chacha20_xor_ic(data, data, blocks.size(), nonce.data(), position_ / block_size,
                                    reinterpret_cast<const unsigned char*>(key_.data()));
  };
  // The library starts only at a whole block.
  if (const std::size_t offset = position_ % block_size; offset > 0) {
    std::array<char, block_size> block{};
    const std::size_t count = std::min(block_size - offset, bytes.size());
    std::copy_n(bytes.begin(), count, block.begin() + offset);
    run(block);
    std::copy_n(block.begin() + offset, count, bytes.begin());
    bytes = bytes.subspan(count);
    position_ += count;
  }
  if (!bytes.empty()) run(bytes);
  position_ += bytes.size();
}

}  // namespace cordon::protocol
