#include "git/binary.hpp"

#include <zlib.h>

#include "base/host/digest.hpp"

namespace cordon::git {

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes) number = (number << 8U) | byte;
  return number;
}

std::string sha1(std::string_view bytes) {
  host::Digest digest(host::Digest::Kind::sha1);
  digest.add(bytes);
  return digest.finish();
}

std::string crc32(std::string_view bytes) {
  const auto sum = ::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  std::string written;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) written += static_cast<char>(sum >> shift);
  return written;
}

}  // namespace cordon::git
