#include "base/text/utf8.hpp"

#include <boost/locale/encoding_utf.hpp>

#include <stdexcept>

#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon {
namespace {

constexpr std::string_view replacement = "\xEF\xBF\xBD";

unsigned byte_at(std::string_view text, std::size_t index) {
  return static_cast<unsigned char>(text[index]);
}

bool is_continuation(unsigned byte) {
  return (byte & 0xC0U) == 0x80;
}

std::size_t announced_length(unsigned lead) {
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  return lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
}

char32_t code_point(std::string_view character) {
  if (character.size() == 1) return byte_at(character, 0);
  char32_t point = byte_at(character, 0) & (0xFFU >> (character.size() + 1));
  for (std::size_t i = 1; i < character.size(); ++i) {
    point = (point << 6U) | (byte_at(character, i) & 0x3FU);
  }
  return point;
}

bool steers_display(char32_t point) {
  return point < 0x20 || (point >= 0x7F && point < 0xA0) || (point >= 0x2028 && point <= 0x202E) ||
         (point >= 0x2066 && point <= 0x2069) || point == 0xFFFE || point == 0xFFFF;
}

}  // namespace

std::size_t character_length(std::string_view text) {
  if (text.empty()) return 0;
  const std::size_t length = announced_length(byte_at(text, 0));
  if (length < 2) return length;
  if (length > text.size()) return 0;
  for (std::size_t i = 1; i < length; ++i) {
    if (!is_continuation(byte_at(text, i))) return 0;
  }
  constexpr char32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const char32_t point = code_point(text.substr(0, length));
  const bool surrogate = point >= 0xD800 && point <= 0xDFFF;
  return point < smallest[length] || point > 0x10FFFF || surrogate ? 0 : length;
}

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::size_t length = character_length(bytes);
    text += length == 0 ? replacement : bytes.substr(0, length);
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

std::size_t unfinished_suffix(std::string_view bytes) {
  for (std::size_t back = 1; back <= 3 && back <= bytes.size(); ++back) {
    const unsigned byte = byte_at(bytes, bytes.size() - back);
    if (!is_continuation(byte)) return announced_length(byte) > back ? back : 0;
  }
  return 0;
}

std::size_t unfinished_prefix(std::string_view bytes) {
  std::size_t count = 0;
  while (count < 3 && count < bytes.size() && is_continuation(byte_at(bytes, count))) ++count;
  return count;
}

std::string last_characters(std::string_view bytes, std::size_t count) {
  // One spare character, so that a cut inside a character never reaches the answer.
  const std::size_t window = std::min(bytes.size(), 4 * (count + 1));
  const std::string text = valid_utf8(bytes.substr(bytes.size() - window));
  std::size_t start = text.size();
  while (start > 0 && count > 0) {
    if (!is_continuation(byte_at(text, --start))) --count;
  }
  return text.substr(start);
}

std::string printable(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = character_length(bytes);
    const std::string_view character = bytes.substr(0, std::max<std::size_t>(length, 1));
    if (character == "\n") {
      text += "\\n";
    } else if (length == 0 || (character != "\t" && steers_display(code_point(character)))) {
      for (const char byte : character) text += "\\x" + to_hex({&byte, 1});
    } else {
      text += character;
    }
    bytes.remove_prefix(character.size());
  }
  // CI runners read this marker as a command anywhere in a line.
  return replace_all(replace_all(text, "##[", "##\\x5b"), "##vso[", "##vso\\x5b");
}

std::string quote(std::string_view value) {
  constexpr std::size_t longest = 200;
  if (value.size() <= longest) return cat("'", value, "'");
  value = value.substr(0, longest);
  value.remove_suffix(unfinished_suffix(value));
  return cat("'", value, "...'");
}

std::string without_password(std::string_view address) {
  const auto at = address.rfind('@');
  const auto scheme = address.find("://");
  const std::string shown =
      at == std::string_view::npos
          ? std::string(address)
          : cat(address.substr(0, scheme < at ? scheme + 3 : 0), "***", address.substr(at));
  const auto query = shown.find('?');
  return query == std::string::npos ? shown : shown.substr(0, query) + "?***";
}

std::string shell_word(std::string_view value) {
  const bool plain = !value.empty() && all_of(value, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           contains("_-+=:,./@%", std::string_view(&c, 1));
  });
  return plain ? std::string(value) : cat("'", replace_all(value, "'", "'\\''"), "'");
}

std::string shell_words(const std::vector<std::string>& words) {
  return join(mapped(words, shell_word), " ");
}

std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::string decode_text_file(std::string_view bytes) {
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF"))
    return std::string(without_bom(bytes));
  const std::size_t high = bytes.starts_with('\xFE') ? 0 : 1;
  std::u16string units;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2)
    units += static_cast<char16_t>(static_cast<unsigned char>(bytes[at + high]) << 8U |
                                   static_cast<unsigned char>(bytes[at + 1 - high]));
  // It leaves out half a character.
  return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace cordon
