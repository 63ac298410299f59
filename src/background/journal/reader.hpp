#pragma once

#include "background/journal/entry.hpp"

namespace cordon::journal {

enum class Waking { by_events, by_polling };

/// read_journal(). It polls by itself where the system has no events to spare.
std::optional<Result> read(const Entry& entry, const ReadOptions& options,
                           const std::function<bool(std::string_view)>& on_bytes,
                           const std::stop_token& stop, Waking waking = Waking::by_events);

}  // namespace cordon::journal
