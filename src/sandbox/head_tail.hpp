#pragma once

#include <string>
#include <string_view>

#include "cordon/result.hpp"

namespace cordon::sandbox {

/// Keeps at most `limit` bytes of a stream: half from its start and half from its end.
class HeadTail {
 public:
  explicit HeadTail(Bytes limit);

  void add(std::string_view bytes);
  /// A character that a cut would split counts as dropped.
  Captured finish() &&;

 private:
  std::size_t head_limit_;
  std::size_t tail_limit_;
  std::string head_;
  std::string tail_;  ///< Up to twice its limit, so that trimming it is rare.
  std::uint64_t total_ = 0;
};

}  // namespace cordon::sandbox
