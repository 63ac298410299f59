#include "base/host/digest.hpp"

#include <openssl/evp.h>

#include <stdexcept>

namespace cordon::host {

Digest::Digest(Kind kind) : context_(::EVP_MD_CTX_new(), ::EVP_MD_CTX_free) {
  if (!context_ ||
      ::EVP_DigestInit_ex(context_.get(), kind == Kind::sha1 ? ::EVP_sha1() : ::EVP_sha256(),
                          nullptr) != 1)
    throw std::runtime_error("OpenSSL cannot make that hash");
}

void Digest::add(std::string_view bytes) {
  ::EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
}

std::string Digest::finish() {
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  ::EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), &size);
  return digest.substr(0, size);
}

}  // namespace cordon::host
