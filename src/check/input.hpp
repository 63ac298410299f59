#pragma once

#include "cordon/check.hpp"
#include "posix/fd.hpp"

namespace cordon::checking {

/// The input of all checks, which each reads from its start. A stream is kept on disk for that.
class Input {
 public:
  /// Refuses more than 256 MiB.
  Input(const decltype(CheckOptions::input)& given, const std::stop_token& stop);

  decltype(Io::input) from_the_start() const;

 private:
  void spool(int from, const std::stop_token& stop);

  decltype(Io::input) input_;
  posix::Fd spooled_;
  off_t start_ = 0;
};

}  // namespace cordon::checking
