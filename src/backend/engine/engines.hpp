// Finding a usable engine, and asking it things.
#pragma once

#include <stop_token>

#include "backend/engine/fact_cache.hpp"
#include "base/host/capture.hpp"
#include "base/model/refusal.hpp"
#include "policy/facts.hpp"

namespace cordon::backend {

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

host::Command engine_command(const EngineFacts& engine, const host::Argv& arguments);
host::Completed ask(const EngineFacts& engine, const host::Argv& arguments,
                    host::CaptureOptions options = {});

/// Why an engine gave no usable answer.
Refusal engine_fault(const std::string& program, const host::Completed& answer);

}  // namespace cordon::backend
