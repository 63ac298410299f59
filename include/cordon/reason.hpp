// Why Cordon ran nothing, and the return type of calls that may refuse.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace cordon {

enum class Code {
  invalid_request,
  policy_invalid,
  policy_denied,
  engine_missing,
  engine_unreachable,
  engine_denied,
  image_missing,
  image_refused,
  start_failed,
  workspace_invisible,
  not_enforced,
  command_not_found,
  command_not_executable,
};

/// The spelling used in JSON, such as "engine-missing".
std::string_view to_string(Code code);

struct Reason {
  Code code = Code::start_failed;
  std::string message;
  std::string remedy;
};

/// A value, or the reason why there is none. Reading the absent side throws
/// std::bad_variant_access.
template <class T>
class [[nodiscard]] Expected {
 public:
  Expected(T value) : state_(std::move(value)) {}
  Expected(Reason reason) : state_(std::move(reason)) {}

  bool has_value() const { return state_.index() == 0; }
  explicit operator bool() const { return has_value(); }
  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &std::get<0>(state_); }
  const T* operator->() const { return &std::get<0>(state_); }
  const Reason& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Reason> state_;
};

}  // namespace cordon
