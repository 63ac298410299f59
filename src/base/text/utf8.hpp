// Making arbitrary bytes safe to show.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon {

/// The length of the valid character that starts `text`, or 0.
std::size_t character_length(std::string_view text);

/// Each byte that is not part of a valid character becomes U+FFFD.
std::string valid_utf8(std::string_view bytes);

/// How many bytes at the end start a character that is not complete.
std::size_t unfinished_suffix(std::string_view bytes);

/// How many bytes at the start finish a character that began earlier.
std::size_t unfinished_prefix(std::string_view bytes);

/// The last `count` characters, as valid UTF-8.
std::string last_characters(std::string_view bytes, std::size_t count);

/// One line that cannot steer a terminal or a CI log: control characters, bidirectional overrides
/// and invalid bytes are written as escapes.
std::string printable(std::string_view bytes);

/// In single quotes, and shortened if it is long: a user's value inside a message.
std::string quote(std::string_view value);

/// For an address that was refused: without all that stands before its last "@", but the scheme,
/// and without a query.
std::string without_password(std::string_view address);

/// As one word for a POSIX shell.
std::string shell_word(std::string_view value);
std::string shell_words(const std::vector<std::string>& words);

std::string_view without_bom(std::string_view text);

/// A text file's content as UTF-8: a byte order mark is removed, and UTF-16 is converted.
std::string decode_text_file(std::string_view bytes);

}  // namespace cordon
