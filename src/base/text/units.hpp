// Sizes and durations as people write them.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "cordon/policy.hpp"

namespace cordon {

/// "512M", "1.5GiB", "4096". Units are powers of 1024.
std::optional<Bytes> parse_size(std::string_view text);
inline constexpr std::string_view size_example = "a size such as 512M or 4G";

/// "90s", "1h30m", "250ms", "7d"; a bare number is seconds.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);
inline constexpr std::string_view duration_example = "a duration such as 90s or 10m";

/// "2" or "0.5": digits and at most one point.
std::optional<double> parse_decimal(std::string_view text);

std::string format_size(Bytes size);
std::string format_duration(std::chrono::milliseconds duration);
/// With at most `places` decimals and no trailing zeros, whatever the locale.
std::string format_decimal(double value, int places);

/// As in "2027-01-31T09:30:00Z".
std::string in_utc(std::chrono::system_clock::time_point time);

}  // namespace cordon
