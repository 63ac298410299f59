// Finding a usable engine, and asking it things.
#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "base/host/capture.hpp"
#include "base/model/refusal.hpp"
#include "policy/facts.hpp"
#include "policy/plan.hpp"
#include "protocol/codec.hpp"

namespace cordon::backend {

// Answers from the engine, kept between runs because asking costs more than a run may add. They
// are only a guess: attestation still decides, and a failed start asks again.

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

using policy::EngineFacts;

/// The names that `choice` stands for, in order of preference.
std::vector<std::string> engine_candidates(const std::string& choice);

/// Asks one engine about itself. Refuses with engine-missing, -unreachable or -denied.
EngineFacts probe_engine(const std::string& name, const std::stop_token& stop);

/// The first usable engine for the operator's `choice`.
EngineFacts find_engine(const std::string& choice, Freshness freshness,
                        const std::stop_token& stop);
void remember_engine(const std::string& choice, const EngineFacts& engine);
void forget_engine(const std::string& choice);

/// Differs whenever the same client would reach another daemon or store.
std::string engine_key(const std::string& program);

/// Differs whenever an image has been added, named or removed. Empty if only the engine can tell.
std::string stamp_of_images(const EngineFacts& engine);

host::Command engine_command(const EngineFacts& engine, const host::Argv& arguments);
host::Completed ask(const EngineFacts& engine, const host::Argv& arguments,
                    host::CaptureOptions options = {});

/// Why an engine gave no usable answer.
Refusal engine_fault(const std::string& program, const host::Completed& answer);

/// Whether a container that was started earlier is what a plan would give now.
/// As Backend::shape(). Each entry can be shown to the user, and holds no variable's value.
std::vector<std::string> container_shape(policy::Plan plan, const policy::HostFacts& host,
                                         const policy::EngineFacts& engine);

}  // namespace cordon::backend
