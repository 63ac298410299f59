// Keeps secrets out of what a server answers. Pure.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon::gateway {

/// Each byte of a value becomes a '*', so no length changes. It knows a value as it is, and inside
/// JSON, a URL or base64.
class Mask {
 public:
  void add(std::string_view value);
  bool empty() const { return spellings_.empty(); }

  std::string whole(std::string_view text) const;
  /// For a stream. An end that could be the start of a value comes with a later piece.
  std::string next(std::string_view piece, bool is_last);

 private:
  std::size_t doubtful_end(std::string_view text) const;

  std::vector<std::string> spellings_;
  std::size_t longest_ = 0;
  std::string recent_;    ///< The end of the stream so far, as it came.
  std::size_t held_ = 0;  ///< How much of that has not been passed on.
};

}  // namespace cordon::gateway
