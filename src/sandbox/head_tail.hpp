#pragma once

#include <string>
#include <string_view>

#include "base/text/utf8.hpp"
#include "cordon/result.hpp"

namespace cordon::sandbox {

/// Keeps at most `limit` bytes of a stream: half from its start and half from its end.
class HeadTail {
 public:
  explicit HeadTail(Bytes limit)
      : head_limit_(limit.count / 2), tail_limit_(limit.count - head_limit_) {}

  void add(std::string_view bytes) {
    total_ += bytes.size();
    const std::string_view for_head = bytes.substr(0, head_limit_ - head_.size());
    head_ += for_head;
    bytes.remove_prefix(for_head.size());
    if (bytes.size() >= tail_limit_) {
      tail_ = bytes.substr(bytes.size() - tail_limit_);
      return;
    }
    tail_ += bytes;
    if (tail_.size() > 2 * tail_limit_) tail_.erase(0, tail_.size() - tail_limit_);
  }

  /// A character that a cut would split counts as dropped.
  Captured finish() && {
    if (total_ <= head_limit_ + tail_limit_) return {.head = std::move(head_) + tail_};
    tail_.erase(0, tail_.size() - tail_limit_);
    tail_.erase(0, unfinished_prefix(tail_));
    head_.resize(head_.size() - unfinished_suffix(head_));
    const std::uint64_t dropped = total_ - head_.size() - tail_.size();
    return {std::move(head_), std::move(tail_), dropped};
  }

 private:
  std::size_t head_limit_;
  std::size_t tail_limit_;
  std::string head_;
  std::string tail_;  ///< Up to twice its limit, so that trimming it is rare.
  std::uint64_t total_ = 0;
};

}  // namespace cordon::sandbox
