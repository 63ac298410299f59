#pragma once

#include "base/text/utf8.hpp"
#include "cordon/verify.hpp"

namespace cordon::verification {

inline bool keeps_all_output(const Policy& policy, const VerifyOptions& options) {
  return options.keep_all_output || policy.limits.max_output != Limits().max_output;
}

/// One budget for the output of many results, so that a long profile does not make a huge verdict.
class KeptOutput {
 public:
  explicit KeptOutput(Bytes budget) : left_(budget.count) {}

  /// Keeps the end of each stream, as far as the budget goes. The rest counts as dropped.
  void fit(Result& result) {
    for (Captured* stream : {&result.err, &result.out}) {
      const std::string text = stream->dropped == 0 ? stream->text() : stream->tail;
      if (stream->head.size() + stream->tail.size() > left_) {
        std::string end = text.substr(text.size() - std::min<std::size_t>(text.size(), left_));
        end.erase(0, unfinished_prefix(end));
        const std::uint64_t dropped = stream->bytes() - end.size();
        // Assigning would keep the memory of the old strings.
        std::string().swap(stream->head);
        end.swap(stream->tail);
        stream->dropped = dropped;
      }
      left_ -= stream->head.size() + stream->tail.size();
    }
  }

 private:
  std::uint64_t left_;
};

}  // namespace cordon::verification
