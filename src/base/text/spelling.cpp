#include "base/text/spelling.hpp"

#include <utf8proc.h>

#include <cstdlib>
#include <optional>

#include "base/text/strings.hpp"

namespace cordon {
namespace {

std::optional<std::string> in_normal_form(std::string_view name, unsigned options) {
  utf8proc_uint8_t* made = nullptr;
  const auto size = ::utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &made,
      static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  if (size < 0) return std::nullopt;
  std::string text(reinterpret_cast<const char*>(made), static_cast<std::size_t>(size));
  std::free(made);
  return text;
}

}  // namespace

std::string folded(std::string_view name) {
  return in_normal_form(name, UTF8PROC_CASEFOLD | UTF8PROC_IGNORE).value_or(lowercase(name));
}

std::string composed(std::string_view name) {
  return in_normal_form(name, 0).value_or(std::string(name));
}

}  // namespace cordon
