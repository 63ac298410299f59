#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cordon::journal {

/// Turns a stream's bytes into the lines of `cordon logs --json`. Pure.
class LineRecords {
 public:
  /// A longer line comes in pieces, so that memory stays bounded.
  static constexpr std::size_t longest_line = 1U << 20U;

  explicit LineRecords(std::uint64_t position) : position_(position) {}

  /// The records that `bytes` completes, each ending with a newline.
  std::string add(std::string_view bytes);
  /// The record of a last line that has no newline. Only for a stream that has ended.
  std::string finish();

 private:
  std::string record(std::string_view line, bool has_newline);

  std::uint64_t position_;
  std::string partial_;
};

}  // namespace cordon::journal
