// Answers from the engine, kept between runs because asking costs more than a run may add. They
// are only a guess: attestation still decides, and a failed start asks again.
#pragma once

#include <optional>
#include <string>

#include "protocol/codec.hpp"

namespace cordon::backend {

enum class Freshness { cached, probed };

std::optional<std::string> recall_bytes(const std::string& key);
void remember_bytes(const std::string& key, const std::string& bytes);
void forget(const std::string& key);

template <class Facts>
std::optional<Facts> recall(const std::string& key) {
  try {
    if (const auto bytes = recall_bytes(key)) return protocol::decode<Facts>(*bytes);
  } catch (const protocol::Malformed&) {
    forget(key);
  }
  return std::nullopt;
}

template <class Facts>
void remember(const std::string& key, const Facts& facts) {
  remember_bytes(key, protocol::encode(facts));
}

}  // namespace cordon::backend
