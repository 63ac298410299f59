#include "base/text/units.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

#include "base/text/strings.hpp"

namespace cordon {
namespace {

constexpr std::string_view number_characters = "0123456789.";

/// Removes and returns the start of `text`, up to `end`.
std::string_view take(std::string_view& text, std::size_t end) {
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<double> milliseconds_in(std::string_view unit) {
  if (unit == "ms") return 1;
  if (is_one_of(unit, {"s", "sec", "second", "seconds"})) return 1e3;
  if (is_one_of(unit, {"m", "min", "minute", "minutes"})) return 60e3;
  if (is_one_of(unit, {"h", "hour", "hours"})) return 3600e3;
  if (is_one_of(unit, {"d", "day", "days"})) return 86400e3;
  return std::nullopt;
}

}  // namespace

std::optional<double> parse_decimal(std::string_view text) {
  if (text.size() > 32 || text.find_first_not_of(number_characters) != std::string_view::npos) {
    return std::nullopt;
  }
  double value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return value;
}

std::optional<Bytes> parse_size(std::string_view text) {
  text = trim(text);
  auto value = parse_decimal(take(text, text.find_first_not_of(number_characters)));
  if (!value) return std::nullopt;
  const std::string unit = lowercase(trim(text));
  if (unit.empty() || unit == "b") {
    if (*value != std::floor(*value)) return std::nullopt;
  } else {
    const auto power = std::string_view("kmgt").find(unit[0]);
    if (power == std::string_view::npos || !is_one_of(unit.substr(1), {"", "b", "i", "ib"})) {
      return std::nullopt;
    }
    *value *= std::pow(1024.0, static_cast<double>(power + 1));
  }
  constexpr double largest = 0x1p53;  // Beyond it a double no longer holds every integer.
  if (*value > largest) return std::nullopt;
  return Bytes{static_cast<std::uint64_t>(*value)};
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  text = trim(text);
  double total = 0;
  if (const auto seconds = parse_decimal(text)) {
    total = *seconds * 1e3;
  } else {
    do {
      const auto value = parse_decimal(take(text, text.find_first_not_of(number_characters)));
      const auto unit =
          milliseconds_in(lowercase(trim(take(text, text.find_first_of(number_characters)))));
      if (!value || !unit) return std::nullopt;
      total += *value * *unit;
    } while (!text.empty());
  }
  constexpr double ten_years = 3650 * 86400e3;
  if (total > ten_years) return std::nullopt;
  return std::chrono::milliseconds(std::llround(total));
}

std::string format_decimal(double value, int places) {
  std::array<char, 400> buffer{};
  const auto printed = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                     std::chars_format::fixed, places);
  std::string text(buffer.data(), printed.ptr);
  if (contains(text, ".")) {
    text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
  }
  return text;
}

std::string format_size(Bytes size) {
  constexpr std::array units{" bytes", "K", "M", "G", "T"};
  auto value = static_cast<double>(size.count);
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  return format_decimal(value, 1) + units[unit];
}

std::string format_duration(std::chrono::milliseconds duration) {
  const auto ms = duration.count();
  if (ms < 1000) return cat(ms, "ms");
  if (ms < 60'000) return format_decimal(static_cast<double>(ms) / 1e3, 1) + "s";
  const auto seconds = ms / 1000;
  const auto part = [](auto count, char unit) { return count == 0 ? "" : cat(count, unit); };
  return part(seconds / 3600, 'h') + part(seconds / 60 % 60, 'm') + part(seconds % 60, 's');
}

std::string in_utc(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  std::array<char, 64> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&seconds, &parts))};
}

}  // namespace cordon
