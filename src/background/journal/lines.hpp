#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/document/value.hpp"
#include "base/text/hash.hpp"
#include "base/text/utf8.hpp"

namespace cordon::journal {

/// Turns a stream's bytes into the lines of `cordon logs --json`. Pure.
class LineRecords {
 public:
  /// A longer line comes in pieces, so that memory stays bounded.
  static constexpr std::size_t longest_line = 1U << 20U;

  explicit LineRecords(std::uint64_t position) : position_(position) {}

  /// The records that `bytes` completes, each ending with a newline.
  std::string add(std::string_view bytes) {
    partial_ += bytes;
    std::string records;
    std::string_view rest = partial_;
    for (;;) {
      std::string_view line = rest.substr(0, rest.substr(0, longest_line + 1).find('\n'));
      const bool has_newline = line.size() < rest.size();
      if (!has_newline && line.size() <= longest_line) break;
      if (!has_newline)
        line = line.substr(0, longest_line - unfinished_suffix(line.substr(0, longest_line)));
      records += record(line, has_newline);
      rest.remove_prefix(line.size() + (has_newline ? 1 : 0));
    }
    partial_.erase(0, partial_.size() - rest.size());
    return records;
  }

  /// The record of a last line that has no newline. Only for a stream that has ended.
  std::string finish() {
    return partial_.empty() ? "" : record(std::exchange(partial_, {}), false);
  }

 private:
  std::string record(std::string_view line, bool has_newline) {
    position_ += line.size() + (has_newline ? 1 : 0);
    document::Value value = document::object({{"line", line}, {"end", position_}});
    if (!has_newline) value.add("newline", false);
    if (valid_utf8(line) != line) value.add("base64", to_base64(line));
    return document::serialize(value) + '\n';
  }

  std::uint64_t position_;
  std::string partial_;
};

}  // namespace cordon::journal
