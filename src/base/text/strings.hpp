// Small string operations. Header-only, so that the supervisor can use them too.
#pragma once

#include <algorithm>
#include <charconv>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace cordon {

/// Joins strings, characters, numbers and paths.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string joined;
  const auto add = [&joined]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
      joined += std::to_string(part);
    } else if constexpr (requires { part.native(); }) {
      joined += part.native();
    } else {
      joined += part;
    }
  };
  (add(parts), ...);
  return joined;
}

/// "1 check", "2 checks"
inline std::string counted(std::size_t count, std::string_view noun) {
  return cat(count, " ", noun, count == 1 ? "" : "s");
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(), [&](auto part) { return contains(text, part); });
}

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

inline bool has_control_character(std::string_view text) {
  return std::any_of(text.begin(), text.end(),
                     [](unsigned char c) { return c < 0x20 || c == 0x7f; });
}

inline std::string_view trim(std::string_view text) {
  constexpr std::string_view blank = " \t\r\n\v\f";
  text.remove_prefix(std::min(text.find_first_not_of(blank), text.size()));
  return text.substr(0, text.find_last_not_of(blank) + 1);
}

inline std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

inline std::string uppercase(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return upper;
}

/// The one of `words` that `text` is in any letter case, or else `text`.
inline std::string as_fixed_word(std::string_view text,
                                 std::initializer_list<std::string_view> words) {
  return is_one_of(lowercase(text), words) ? lowercase(text) : std::string(text);
}

/// The pieces that are not empty. They point into `text`.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    if (end > 0) pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

template <class Range>
std::string join(const Range& pieces, std::string_view separator) {
  std::string joined;
  bool first = true;
  for (const auto& piece : pieces) {
    if (!first) joined += separator;
    joined += piece;
    first = false;
  }
  return joined;
}

inline std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    replaced.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return replaced.append(text);
}

inline std::string with_unix_line_ends(std::string_view text) {
  return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

/// The whole of `text` as a number.
template <class Number>
std::optional<Number> to_number(std::string_view text, int base = 10) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value, base);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return value;
}

/// Whether the normalised `path` is `folder` or lies below it.
inline bool is_within(std::string_view path, std::string_view folder) {
  if (!path.starts_with(folder)) return false;
  return path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/';
}

/// The same, where an empty folder stands for the root of a tree.
inline bool is_in(std::string_view path, std::string_view folder) {
  return folder.empty() || is_within(path, folder);
}

/// Empty for a path without a folder.
inline std::string folder_of(std::string_view path) {
  return std::string(path.substr(0, contains(path, "/") ? path.rfind('/') : 0));
}

/// `name` below `folder`, where an empty folder stands for the root of a tree.
inline std::string child_path(std::string_view folder, std::string_view name) {
  return folder.empty() || name.empty() ? cat(folder, name) : cat(folder, '/', name);
}

inline std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

template <class Range, class Item>
bool has_item(const Range& items, const Item& wanted) {
  return std::find(std::begin(items), std::end(items), wanted) != std::end(items);
}

template <class Range, class Holds>
bool any_of(const Range& items, const Holds& holds) {
  return std::any_of(std::begin(items), std::end(items), holds);
}

template <class Range, class Holds>
bool all_of(const Range& items, const Holds& holds) {
  return std::all_of(std::begin(items), std::end(items), holds);
}

template <class Range, class Holds>
bool none_of(const Range& items, const Holds& holds) {
  return !any_of(items, holds);
}

/// What `convert`, which may be a pointer to a member, makes of each item.
template <class Range, class Convert>
auto mapped(const Range& items, const Convert& convert) {
  std::vector<std::decay_t<decltype(std::invoke(convert, *std::begin(items)))>> all;
  all.reserve(std::size(items));
  for (const auto& item : items) all.push_back(std::invoke(convert, item));
  return all;
}

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace cordon
