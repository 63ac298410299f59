#pragma once

#include "base/os/fd.hpp"
#include "cordon/check.hpp"

namespace cordon::checking {

/// The input of all checks, which each reads from its start. All but a file is stored for that.
class Input {
 public:
  /// Refuses more than 256 MiB.
  Input(const Stdin& given, const std::stop_token& stop);

  Stdin from_the_start() const;

 private:
  void start_spool();
  void spool(int from, const std::stop_token& stop);

  int fd_ = -1;
  os::Fd spooled_;
  off_t start_ = 0;
};

}  // namespace cordon::checking
