#include "git/binary.hpp"

#include <sodium.h>

#include <array>
#include <bit>

namespace cordon::git {
namespace {

using Sha1State = std::array<std::uint32_t, 5>;
constexpr std::size_t sha1_block = 64;

std::string as_big_endian(std::uint64_t number, std::size_t size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
  return bytes;
}

/// FIPS 180-4, section 6.1.2.
void add_sha1_block(Sha1State& state, std::string_view block) {
  std::array<std::uint32_t, 80> words{};
  auto [a, b, c, d, e] = state;
  for (std::size_t t = 0; t < words.size(); ++t) {
    words[t] = t < 16 ? static_cast<std::uint32_t>(big_endian(block.substr(4 * t, 4)))
                      : std::rotl(words[t - 3] ^ words[t - 8] ^ words[t - 14] ^ words[t - 16], 1);
    const std::uint32_t mixed = t < 20   ? ((b & c) | (~b & d)) + 0x5a827999U
                                : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1U
                                : t < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdcU
                                         : (b ^ c ^ d) + 0xca62c1d6U;
    const std::uint32_t next = std::rotl(a, 5) + mixed + e + words[t];
    e = d;
    d = c;
    c = std::rotl(b, 30);
    b = a;
    a = next;
  }
  state = {state[0] + a, state[1] + b, state[2] + c, state[3] + d, state[4] + e};
}

}  // namespace

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes) number = (number << 8U) | byte;
  return number;
}

std::string sha1(std::string_view bytes) {
  const std::size_t whole = bytes.size() - bytes.size() % sha1_block;
  std::string tail = std::string(bytes.substr(whole)) + '\x80';
  while ((tail.size() + 8) % sha1_block != 0) tail += '\0';
  tail += as_big_endian(bytes.size() * std::uint64_t{8}, 8);

  Sha1State state{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  for (const std::string_view part : {bytes.substr(0, whole), std::string_view(tail)}) {
    for (std::size_t at = 0; at < part.size(); at += sha1_block)
      add_sha1_block(state, part.substr(at));
  }
  std::string digest;
  for (const std::uint32_t word : state) digest += as_big_endian(word, 4);
  return digest;
}

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, crypto_hash_sha256_BYTES> digest{};
  ::crypto_hash_sha256(digest.data(), reinterpret_cast<const unsigned char*>(bytes.data()),
                       bytes.size());
  return {digest.begin(), digest.end()};
}

std::string crc32(std::string_view bytes) {
  std::uint32_t sum = ~0U;
  for (const unsigned char byte : bytes) {
    sum ^= byte;
    for (int bit = 0; bit < 8; ++bit) sum = (sum >> 1U) ^ ((sum & 1U) != 0 ? 0xedb88320U : 0);
  }
  return as_big_endian(~sum, 4);
}

}  // namespace cordon::git
