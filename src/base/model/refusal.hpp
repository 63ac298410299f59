// Inside the library a refusal travels as an exception. The public calls turn it into a value.
#pragma once

#include <exception>
#include <string>
#include <utility>

#include "cordon/reason.hpp"
#include "cordon/result.hpp"

namespace cordon {

class Refusal : public std::exception {
 public:
  explicit Refusal(Reason reason) : reason_(std::move(reason)) {}
  Refusal(Code code, std::string message, std::string remedy)
      : reason_{code, std::move(message), std::move(remedy)} {}

  const Reason& reason() const { return reason_; }
  const char* what() const noexcept override { return reason_.message.c_str(); }

 private:
  Reason reason_;
};

/// The caller's stop token fired while something was being set up.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "cancelled before the start"; }
};

/// Any exception that is not a Refusal is a fault of the host, such as a full disk.
Reason reason_of(const std::exception& error);

/// The ending of a command that `error` kept from starting.
Ending ending_of(const std::exception& error);

template <class Work>
auto guarded(Work&& work) -> Expected<decltype(work())> {
  try {
    return work();
  } catch (const std::exception& error) {
    return reason_of(error);
  }
}

/// For work whose failure changes nothing for the caller, or is only noted.
template <class Work>
bool succeeds(Work&& work) {
  return guarded([&] { return (work(), true); }).has_value();
}

template <class T>
T value_or_throw(Expected<T> expected) {
  if (!expected) throw Refusal(expected.error());
  return *std::move(expected);
}

}  // namespace cordon
